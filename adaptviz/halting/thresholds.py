"""Rules that need no gate, so they can be replayed on any model. The answer is the last y_n."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from adaptviz.halting.rule import Carry, Rule


@dataclass(frozen=True, kw_only=True)
class Threshold(Rule):
    """Watches one number, and stops when it passes `threshold`."""

    needs_gates = False
    threshold: float

    @abstractmethod
    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        """The number to watch, [batch]."""

    def fires(self, signal: Tensor) -> Tensor:
        return signal >= self.threshold

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        y = logits.softmax(-1)
        signal = self.signal(carry, y)
        stop = self.fires(signal) | (n == last)
        return {"answer": y, "gate": gate.sigmoid(), "p": (~stop).to(y.dtype), "signal": signal, "stop": stop}


@dataclass(frozen=True, kw_only=True)
class Fixed(Threshold):
    """Stops after `threshold` steps, or runs them all."""

    name = "fixed"
    label = "Fixed"
    threshold: float = 10**6

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        return carry.get("signal", y.new_zeros(len(y))) + 1


@dataclass(frozen=True, kw_only=True)
class Confidence(Threshold):
    """Stops once the leading answer's probability reaches `threshold`."""

    name = "confidence"
    label = "Confidence"
    threshold: float = 0.9

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        return y.amax(-1)


@dataclass(frozen=True, kw_only=True)
class Entropy(Threshold):
    """Stops once the entropy, as a share of the largest possible, falls to `threshold`."""

    name = "entropy"
    label = "Entropy"
    threshold: float = 0.1

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        entropy: Tensor = torch.special.entr(y).sum(-1) / math.log(y.shape[-1])
        return entropy

    def fires(self, signal: Tensor) -> Tensor:
        return signal <= self.threshold


@dataclass(frozen=True, kw_only=True)
class Patience(Threshold):
    """Stops once `threshold` steps in a row have given the same answer."""

    name = "patience"
    label = "Patience"
    threshold: float = 2

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        if "signal" not in carry:
            return y.new_ones(len(y))
        return 1 + carry["signal"] * (carry["answer"].argmax(-1) == y.argmax(-1))


def oracle_steps(right: Tensor) -> Tensor:
    """From whether each y_n is right [batch, N]: the first step from which it stays so, else N."""
    return right.shape[1] + 1 - right.flip(1).cumprod(1).sum(1).clamp(min=1)
