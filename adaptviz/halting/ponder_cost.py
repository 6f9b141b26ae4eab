"""What DACT and ACT share: a price on every step, and an answer that mixes the steps."""

from dataclasses import dataclass, replace
from typing import Self

from adaptviz.halting.rule import Rule


@dataclass(frozen=True, kw_only=True, repr=False)
class PricedRule(Rule):
    mixes = True
    penalty = "cost"
    training_only = ("cost",)
    cost: float = 0.01
    """τ, the weight of the ponder cost in the loss."""

    @property
    def ponder_cost(self) -> float:
        return self.cost

    def ramped(self, progress: float) -> Self:
        """The cost comes in over the first quarter of a run, when there are answers to stop on."""
        return replace(self, cost=self.cost * min(1, 4 * progress))
