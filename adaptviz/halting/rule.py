"""What a halting rule is, and how one is replayed on recorded steps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

Carry = dict[str, Tensor]
"""What a rule knows after a step, one row an example. Its entries are the curves to draw.

`answer` [batch, classes] is what the rule would say now, `stop` [batch] whether it stops here,
`gate` the gate as the rule reads it, and `p` the rule's own p_n.
"""


class Halting(NamedTuple):
    """A rule's verdict on a batch of recorded steps."""

    steps: Tensor
    """[batch]: where it stops, from 1"""
    probabilities: Tensor
    """[batch, classes]: the answer as it stands there"""
    curves: Carry
    """[batch, N, ...]: the carry after every step, also after the stop"""


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """Says where to stop and what the answer is. Gates are always given as logits."""

    name: ClassVar[str]
    label: ClassVar[str]
    needs_gates: ClassVar[bool] = True

    @abstractmethod
    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        """Take in step `n` of `last`: logits [batch, classes] and gate [batch].

        At step 1 the carry holds only `key`, a whole number for each example that seeds its draws.
        Where no keys are given they are the row numbers.
        """

    def loss(self, logits: Tensor, gates: Tensor, labels: Tensor) -> Tensor:
        """Each example's loss [batch], from logits [batch, N, classes] and gates [batch, N]."""
        return step_losses(logits, labels)[:, -1]

    def replay(self, logits: Tensor, gates: Tensor | None = None, keys: Tensor | None = None) -> Halting:
        """Apply the rule to logits [batch, N, classes] and gates [batch, N]."""
        batch, last = logits.shape[:2]
        gates = logits.new_zeros(batch, last) if gates is None else gates
        carry, history = first_carry(batch, keys, logits.device), []
        for n in range(1, last + 1):
            carry = self.advance(carry, logits[:, n - 1], gates[:, n - 1], n, last)
            history.append(carry)
        curves = {name: torch.stack([step[name] for step in history], 1) for name in carry}
        steps = first_stop(curves["stop"])
        return Halting(steps, curves["answer"][torch.arange(batch), steps - 1], curves)


def first_stop(stop: Tensor) -> Tensor:
    """The first step at which `stop` [batch, N] holds, from 1. Every rule stops at N."""
    return (~stop[:, :-1]).cumprod(1).sum(1) + 1


def first_carry(batch: int, keys: Tensor | None, device: torch.device) -> Carry:
    return {"key": torch.arange(batch, device=device) if keys is None else keys.to(device)}


def label_log_probabilities(logits: Tensor, labels: Tensor) -> Tensor:
    """log y_n[label], [batch, N]."""
    return logits.log_softmax(-1).take_along_dim(labels[:, None, None], -1)[..., 0]


def step_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy at every step, [batch, N]."""
    return -label_log_probabilities(logits, labels)
