"""Differentiable Adaptive Computation Time (Eyzaguirre and Soto, 2020, arXiv 2004.12770).

    p_0 = 1    p_n = h_n · p_(n−1)                            h_n: go on
    a_0 = 0    a_n = y_n · p_(n−1) + a_(n−1) · (1 − p_(n−1))    Y = a_N

p_n is how much a later step may still matter.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.chart import Chart
from adaptviz.errors import InputError
from adaptviz.halting.charts import dact_bounds, dact_formula, dact_gate
from adaptviz.halting.losses import label_log_probabilities, per_position
from adaptviz.halting.rule import PricedRule, Rule
from adaptviz.halting.stepping import Carry


@dataclass(frozen=True, kw_only=True, repr=False)
class DACT(PricedRule):
    """Stops once no later step can change the answer. `tight` never stops later than `published`."""

    name, label, color, symbol = "dact", "DACT", "#1F83C9", "circle"
    explanation = "Stops once no later step could change the answer."
    gate_meaning = "continue"
    bound: Literal["published", "tight"] = "published"

    def __post_init__(self) -> None:
        self._check_numbers("cost")
        if self.bound not in ("published", "tight"):
            raise InputError(f"The bound is 'published' or 'tight', not {self.bound!r}.")

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        y, h = logits.softmax(-1), gate.sigmoid()
        before = carry.get("p", torch.ones_like(h))
        a = y if n == 1 else torch.lerp(carry["answer"], y, before[:, None])
        p, d = h * before, last - n
        best, second = a.topk(2).values.unbind(-1)
        w = (1 - p) ** d  # at least this share of a_n survives to a_N
        lower = w * best
        upper = second + p * d if self.bound == "published" else w * second + (1 - w)
        return {"answer": a, "gate": h, "p": p, "lower": lower, "upper": upper, "stop": lower >= upper}

    def log_weights(self, gates: Tensor) -> Tensor:
        """The log of each y_n's share in Y: p_(n−1) · Π (1 − p_j) for j from n to N − 1."""
        log_p = F.logsigmoid(gates[:, :-1]).cumsum(1)
        # 1 − p_n = Σ p_(j−1) · (1 − h_j), a sum that stays exact when p_n rounds to 1.
        log_rest = (F.pad(log_p, (1, 0))[:, :-1] + F.logsigmoid(-gates[:, :-1])).logcumsumexp(1)
        return F.pad(log_p, (1, 0)) + F.pad(log_rest.flip(1).cumsum(1).flip(1), (0, 1))

    @per_position
    def loss(self, logits: Tensor, gates: Tensor, labels: Tensor) -> Tensor:
        """−log Y[label] + τ · Σ p_n"""
        log_y = (self.log_weights(gates) + label_log_probabilities(logits, labels)).logsumexp(1)
        return -log_y + self.cost * F.logsigmoid(gates).cumsum(1).exp().sum(1)

    def variants(self) -> dict[str, Rule]:
        if self.bound == "published":
            return {"Tight bound": replace(self, bound="tight")}
        return {"Published bound": replace(self, bound="published")}

    def charts(self, curves: Mapping[str, Tensor]) -> list[Chart]:
        return [
            dact_gate(curves, self.color),
            dact_bounds(curves, self.color, self.bound),
        ]

    answer_formula = staticmethod(dact_formula)
