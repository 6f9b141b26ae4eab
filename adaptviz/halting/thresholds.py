"""Rules that need no gate, so they can be replayed on any model. The answer is the last y_n."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from adaptviz.halting.rule import Carry, Rule


def _carry(y: Tensor, gate: Tensor, signal: Tensor, stop: Tensor) -> Carry:
    return {"answer": y, "gate": gate.sigmoid(), "p": (~stop).to(y.dtype), "signal": signal, "stop": stop}


@dataclass(frozen=True, kw_only=True)
class Fixed(Rule):
    """Stops at `steps`, or runs them all."""

    name = "fixed"
    label = "Fixed"
    steps: int | None = None

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        y = logits.softmax(-1)
        return _carry(y, gate, y.amax(-1), torch.full_like(gate, n) >= min(self.steps or last, last))


@dataclass(frozen=True, kw_only=True)
class Confidence(Rule):
    """Stops once the leading answer's probability reaches `threshold`."""

    name = "confidence"
    label = "Confidence"
    threshold: float = 0.9

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        y = logits.softmax(-1)
        return _carry(y, gate, y.amax(-1), y.amax(-1) >= self.threshold)


@dataclass(frozen=True, kw_only=True)
class Entropy(Rule):
    """Stops once the entropy, as a share of the largest possible, falls to `threshold`."""

    name = "entropy"
    label = "Entropy"
    threshold: float = 0.1

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        y = logits.softmax(-1)
        entropy = torch.special.entr(y).sum(-1) / math.log(y.shape[-1])
        return _carry(y, gate, entropy, entropy <= self.threshold)


@dataclass(frozen=True, kw_only=True)
class Patience(Rule):
    """Stops once `threshold` steps in a row have given the same answer."""

    name = "patience"
    label = "Patience"
    threshold: int = 2

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        y, run = logits.softmax(-1), torch.ones_like(gate)
        if n > 1:
            run = run + carry["signal"] * (carry["answer"].argmax(-1) == y.argmax(-1))
        return _carry(y, gate, run, run >= self.threshold)


def oracle_steps(logits: Tensor, labels: Tensor) -> Tensor:
    """The first step from which y_n stays right, or N if the last is wrong. It needs the labels."""
    right = logits.argmax(-1) == labels[:, None]
    return logits.shape[1] + 1 - right.flip(1).cumprod(1).sum(1).clamp(min=1)
