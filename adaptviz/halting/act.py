"""Adaptive Computation Time (Graves, 2016, arXiv 1603.08983).

Stop at the first n with h_1 + … + h_n ≥ 1 − ε. Earlier steps weigh h_n, and that one weighs the
remainder R = 1 − (h_1 + … + h_(n−1)). The answer is the softmax of the weighted logits.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.chart import Chart
from adaptviz.errors import InputError
from adaptviz.halting.charts import act_formula, act_sum, act_weights
from adaptviz.halting.losses import per_position
from adaptviz.halting.rule import PricedRule
from adaptviz.halting.stepping import Carry


@dataclass(frozen=True, kw_only=True, repr=False)
class ACT(PricedRule):
    """Stops once its gates add up to 1 − `epsilon`."""

    name, label, color, symbol = "act", "ACT", "#D55E00", "x"
    explanation = "Stops once its gates have added up to one."
    gate_meaning = "halt"
    epsilon: float = 0.01

    def __post_init__(self) -> None:
        self._check_numbers("cost", "epsilon")
        if not 0 <= self.epsilon < 1:
            raise InputError(f"ACT's epsilon is at least 0 and below 1, not {self.epsilon:g}.")

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        h = gate.sigmoid()
        before, mixed = carry.get("sum", torch.zeros_like(h)), carry.get("mixed", torch.zeros_like(logits))
        remainder = (1 - before) * (before < 1 - self.epsilon)
        stop = (before + h >= 1 - self.epsilon) | (n == last)
        p = torch.where(stop, remainder, h)
        return {
            "answer": (mixed + remainder[:, None] * logits).softmax(-1),
            "mixed": mixed + p[:, None] * logits,
            "gate": h,
            "p": p,
            "sum": before + h,
            "stop": stop,
        }

    def weights(self, gates: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's weight [batch, N], and the ponder cost steps + R [batch]."""
        h = gates[:, :-1].sigmoid()
        going = h.cumsum(1) < 1 - self.epsilon
        remainder, earlier = 1 - (h * going).sum(1), going.sum(1)
        weights = F.pad(h * going, (0, 1)).scatter(1, earlier[:, None], remainder[:, None])
        return weights, earlier + 1 + remainder

    @per_position
    def loss(self, logits: Tensor, gates: Tensor, labels: Tensor) -> Tensor:
        """cross-entropy + τ · (steps + R)"""
        weights, ponder = self.weights(gates)
        mixed = (weights[..., None] * logits).sum(1)
        return F.cross_entropy(mixed, labels, reduction="none") + self.cost * ponder

    def charts(self, curves: Mapping[str, Tensor]) -> list[Chart]:
        return [
            act_weights(curves, self.color),
            act_sum(curves, self.color, 1 - self.epsilon),
        ]

    answer_formula = staticmethod(act_formula)
