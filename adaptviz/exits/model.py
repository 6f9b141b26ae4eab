"""A frozen network as a model: an adapter walks it, and exits and gates sit on its blocks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from adaptviz.core.checkpoint import Card
from adaptviz.core.model import Input, Model
from adaptviz.errors import InputError
from adaptviz.exits.fitting import Exits
from adaptviz.exits.gates import Gates
from adaptviz.halting import rule_from_json
from adaptviz.halting.loop import State, Step, record


class Adapter(ABC):
    """How to walk one kind of network. Its state is a dictionary, whose tensors have a row an example."""

    steps: int

    @abstractmethod
    def block(self, state: State, n: int) -> tuple[State, Step]:
        """Run block `n`, from 1. If `state.get("look")`, also give its `word_attention` or `image_attention`."""

    @abstractmethod
    def features(self, state: State) -> Tensor:
        """What an exit reads, [batch, width]."""

    @abstractmethod
    def finish(self, state: State) -> Tensor:
        """The network's own logits, from the state after its last block."""

    def head(self, guess: Tensor) -> Tensor:
        """Logits from an exit's guess, where that is a state for a frozen head to read."""
        return guess


def first_and_mean(hidden: Tensor, mask: Tensor | None = None) -> Tensor:
    """[batch, 2 × width] of [batch, tokens, width]: the first token, and the mean of those where `mask` is set."""
    if mask is None:
        return torch.cat([hidden[:, 0], hidden.mean(1)], 1)
    shares = (mask / mask.sum(1, keepdim=True)).to(hidden.dtype)
    return torch.cat([hidden[:, 0], (shares[:, None] @ hidden)[:, 0]], 1)


def record_features(adapter: Adapter, state: State) -> tuple[list[Tensor], State]:
    """What each exit reads of a batch, and the state after the last block."""
    features = []
    for n in range(1, adapter.steps):
        state, _ = adapter.block(state, n)
        features.append(adapter.features(state))
    return features, adapter.block(state, adapter.steps)[0]


class ExitModel(Model):
    """A step is a block and its exit. The last step is the network's own output.

    A subclass gives `adapter` and `start`.
    """

    def __init__(self, card: Card, exits: Exits, gates: Gates | None) -> None:
        super().__init__(
            name=card.name, rule=rule_from_json(card.rule), max_steps=len(exits) + 1, answers=card.answers
        )
        self.card, self.exits, self.gates = card, exits, gates

    @property
    @abstractmethod
    def adapter(self) -> Adapter:
        """It may load the network when it is first needed."""

    def step(self, state: State, n: int) -> tuple[State, Step]:
        adapter = self.adapter
        state, maps = adapter.block(state, n)
        last = n == self.max_steps
        logits = adapter.finish(state) if last else adapter.head(self.exits[n - 1](adapter.features(state)))
        outputs = {"logits": logits / self.exits.temperature[n - 1], **maps}
        if self.gates is not None:
            outputs["gate_logits"] = self.gates(outputs["logits"], n)
        return state, outputs

    @torch.inference_mode()
    def run(self, batch: Sequence[Input]) -> Step:
        """Only a recording looks at attention, so that really stopping does not pay for it."""
        perceptions, wordings = zip(*batch, strict=True)
        return record(self, self.start(perceptions, wordings) | self.looking(batch))

    def looking(self, batch: Sequence[Input]) -> dict[str, Any]:
        """What a recording's state holds besides."""
        return {"look": True}


def exit_weights(exits: Exits, gates: Gates | None) -> dict[str, Tensor]:
    """For a checkpoint."""
    return exits.state_dict(prefix="exits.") | (gates.state_dict(prefix="gates.") if gates else {})


def restore_exits(weights: Mapping[str, Tensor]) -> tuple[Exits, Gates | None]:
    """From `exit_weights`. Other entries are left alone."""
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise InputError("These weights have values that are not finite.")
    exits, gates = Exits.restored(_under("exits.", weights)), None
    if found := _under("gates.", weights):
        gates = Gates(len(exits) + 1).requires_grad_(False)
        gates.load_state_dict(found)
    return exits, gates


def _under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Any]:
    return {name.removeprefix(prefix): weight for name, weight in weights.items() if name.startswith(prefix)}
