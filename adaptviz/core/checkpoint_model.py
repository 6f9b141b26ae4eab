"""A model whose network comes from a checkpoint."""

from typing import Any, Generic

from torch import nn

from adaptviz.core.checkpoint import Card, Network
from adaptviz.core.checkpoint import restore as restore
from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.model import Model
from adaptviz.halting import rule_from_json
from adaptviz.halting.loop import State, Step


class CheckpointModel(Model, Generic[Network]):
    """`network` has `max_steps` and `step`. A subclass gives `start`."""

    card: Card

    def __init__(self, card: Card, network: Network) -> None:
        steps: Any = network.max_steps
        super().__init__(
            name=card.name, rule=rule_from_json(card.rule), max_steps=steps, answers=card.answers
        )
        self.card, self.network = card, network

    def step(self, state: State, n: int) -> tuple[State, Step]:
        return self.network.step(state, n)  # type: ignore[operator, no-any-return]

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        arrays = super().arrays(perception, wording, outputs)
        if not self.own_rule.needs_gates:  # the network has a gate, but nothing trained it
            arrays.pop("gate_logits", None)
        return arrays

    def networks(self) -> list[nn.Module]:
        return [self.network]

    def details(self) -> dict[str, Any]:
        return super().details() | {
            "gated": self.card.config.get("memory_gate", False),
            "curves": [stage.get("curve", []) for stage in self.card.training[-1:]],
        }
