"""A model whose network comes from a checkpoint."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from adaptviz.core.checkpoint import Card
from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.halting import rule_from_json
from adaptviz.halting.loop import State, Step

Network = TypeVar("Network", bound=nn.Module)


class CheckpointModel(Model, Generic[Network]):
    """`network` has `max_steps` and `step`. A subclass gives `start`."""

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

    def details(self) -> dict[str, Any]:
        return super().details() | {
            "gated": self.card.config.get("memory_gate", False),
            "curves": [stage.get("curve", []) for stage in self.card.training[-1:]],
        }


def restore(architecture: Callable[..., Network], card: Card, weights: dict[str, Tensor]) -> Network:
    """The frozen network that a card describes, or a refusal that says how the weights fail to fit."""
    if "words" in card.config and len(card.vocabulary) != len(weights["embedding.weight"]):
        raise InputError(
            f"The vocabulary has {len(card.vocabulary)} entries with padding, but the embedding has {len(weights['embedding.weight'])}."
        )
    if len(card.answers) != card.config.get("answers", len(card.answers)):
        raise InputError(
            f"There are {len(card.answers)} answers, but the network has {card.config['answers']} outputs."
        )
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        network = architecture(**card.config)
    wanted = {key: w.shape for key, w in network.state_dict().items()}
    if wrong := wanted.items() ^ {key: w.shape for key, w in weights.items()}.items():
        raise InputError(f"The weights do not fit the {card.architecture} architecture at {min(wrong)[0]}.")
    if not all(w.isfinite().all() for w in weights.values()):
        raise InputError("These weights have values that are not finite.")
    network.load_state_dict(weights)
    return network.eval().requires_grad_(False)
