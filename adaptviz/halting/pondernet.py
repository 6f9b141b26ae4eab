"""PonderNet (Banino, Balaguer and Blundell, 2021, arXiv 2107.05407).

    p_n = λ_n · Π (1 − λ_j) for j < n      λ_n: stop, given not yet      λ_N = 1

p_n is the chance of stopping at step n. The answer is y_n of the step where it stops.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.chart import Chart
from adaptviz.errors import InputError
from adaptviz.halting.charts import pondernet_gate, pondernet_prior
from adaptviz.halting.losses import per_position, step_losses
from adaptviz.halting.rule import Rule
from adaptviz.halting.stepping import Carry


@dataclass(frozen=True, kw_only=True, repr=False)
class PonderNet(Rule):
    """Stops by a seeded coin at each step, or at the median of p."""

    name, label, color, symbol = "pondernet", "PonderNet", "#009E73", "triangle-up"
    explanation = "Flips a coin at each step, weighted by its gate."
    gate_meaning = "hazard"
    needs_all_classes = False
    penalty = "beta"
    training_only = ("prior", "beta")
    prior: float = 0.2
    beta: float = 0.01
    decide: Literal["draw", "median"] = "draw"
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_numbers("prior", "beta", "seed")
        if not 0 < self.prior < 1 or self.decide not in ("draw", "median"):
            raise InputError("The prior lies between 0 and 1, and decide is 'draw' or 'median'.")

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        lam = gate.sigmoid() if n < last else torch.ones_like(gate)
        before, coin = carry.get("left", torch.ones_like(lam)), _coins(self.seed, carry["key"], n)
        left = before * (1 - lam)
        return {
            "answer": logits.softmax(-1),
            "gate": lam,
            "p": before * lam,
            "left": left,
            "coin": coin,
            "key": carry["key"],
            "stop": coin < lam if self.decide == "draw" else left <= 0.5,
        }

    def log_weights(self, gates: Tensor) -> Tensor:
        """log p_n, [batch, N]."""
        return F.pad(F.logsigmoid(gates[:, :-1]), (0, 1)) + F.pad(
            F.logsigmoid(-gates[:, :-1]).cumsum(1), (1, 0)
        )

    def log_prior(self, last: int) -> Tensor:
        """The geometric distribution with parameter λ_p, cut at N and renormalised."""
        return (torch.arange(last) * math.log1p(-self.prior)).log_softmax(0)

    @per_position
    def loss(self, logits: Tensor, gates: Tensor, labels: Tensor) -> Tensor:
        """Σ p_n · CE(y_n) + β · KL(p ‖ prior), for each example on its own"""
        log_p = self.log_weights(gates)
        surprise = log_p - self.log_prior(gates.shape[1]).to(log_p)
        return (log_p.exp() * (step_losses(logits, labels) + self.beta * surprise)).sum(1)

    @property
    def random(self) -> bool:
        return self.decide == "draw"

    def variants(self) -> dict[str, Rule]:
        return {"Median of p": replace(self, decide="median")}

    def charts(self, curves: Mapping[str, Tensor]) -> list[Chart]:
        prior = self.log_prior(len(curves["p"])).exp().tolist()
        return [
            pondernet_gate(curves, self.color, coins=self.random),
            pondernet_prior(curves, self.color, self.prior, prior),
        ]


def _coins(seed: int, keys: Tensor, n: int) -> Tensor:
    """Uniform numbers that depend on the seed, the key and the step, and never on the batch."""
    x = keys.cpu().numpy().astype(np.uint64)
    for part in (seed % 2**64, n):  # SplitMix64's mixing function
        x = x + np.uint64(part) + np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
        x ^= x >> 31
    return torch.from_numpy((x >> 40).astype(np.float32) / 2**24).to(keys.device)
