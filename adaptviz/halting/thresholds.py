"""Rules that need no gate, so they can be replayed on any model. The answer is the last y_n."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from adaptviz.chart import Chart, Series
from adaptviz.errors import InputError
from adaptviz.halting.arrays import all_logits, finite
from adaptviz.halting.charts import NEUTRAL, curve_chart
from adaptviz.halting.losses import per_position, step_losses
from adaptviz.halting.rule import Rule
from adaptviz.halting.stepping import Carry

LEAST_PROBABILITY = torch.finfo(torch.float32).tiny
"""Stands for 0 under a logarithm, so that KL stays finite."""


class Slider(NamedTuple):
    """How the app offers a threshold."""

    label: str
    low: float
    high: float
    default: float
    step: float


@dataclass(frozen=True, kw_only=True, repr=False)
class Threshold(Rule):
    """Watches one number, and stops when it passes `threshold`."""

    abstract = True
    gate_meaning = None
    needs_all_classes = False
    thresholds: ClassVar[tuple[float, ...]] = ()
    """Its useful thresholds, cheapest first. With none, it is left out of sweeps and menus."""
    threshold: float

    def __post_init__(self) -> None:
        self._check_numbers("threshold")

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        """The number to watch [batch], from this step's probabilities [batch, classes]."""
        raise NotImplementedError(f"{type(self).__name__} does not say which number it watches.")

    def fires(self, signal: Tensor) -> Tensor:
        """Where a signal of any shape says "stop"."""
        return signal >= self.threshold

    @classmethod
    def sweep(cls, last: int) -> tuple[float, ...]:
        """Thresholds over its useful range for a model of `last` steps, cheapest first."""
        return cls.thresholds

    @classmethod
    def slider(cls, last: int) -> Slider:
        """The range to offer for a model of `last` steps."""
        sweep = [float(threshold) for threshold in cls.sweep(last)]
        low, high = min(sweep), max(sweep)
        return Slider(f"Stop at a {cls.label} of", low, high, sweep[len(sweep) // 2], (high - low) / 100)

    @property
    def reads(self) -> str:
        """A trace that keeps only the leading classes gives the signal ready made, under this name."""
        return f"exact {self.name}"

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        y = logits.softmax(-1)
        signal = carry["read"] if "read" in carry else self.signal(carry, y)
        stop = self.fires(signal) | (n == last)
        return {"answer": y, "gate": gate.sigmoid(), "p": (~stop).to(y.dtype), "signal": signal, "stop": stop}

    def charts(self, curves: Mapping[str, Tensor]) -> list[Chart]:
        return [self._chart(self.name, self.label, curves["signal"].tolist())]

    def _chart(self, name: str, label: str, signal: list[float]) -> Chart:
        title = f"{label} against its threshold"
        chart = curve_chart(
            name,
            title,
            "It stops at the first step where the line reaches the dashed threshold.",
            self.color,
            signal,
        )
        formulas = [f"{formula}, threshold = {self.threshold:g}" for formula in chart.formulas]
        if not math.isfinite(self.threshold):
            return chart._replace(name="threshold", formulas=formulas)
        return chart._replace(
            name="threshold",
            series=[*chart.series, Series("threshold", [self.threshold] * len(signal), "dash", NEUTRAL)],
            formulas=formulas,
            top=max(chart.top, self.threshold),
            bottom=min(chart.bottom, self.threshold),
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Confidence(Threshold):
    """Stops once the leading answer's probability reaches `threshold`."""

    name, label = "confidence", "Confidence"
    explanation = "Stops once the leading answer is likely enough."
    thresholds = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
    threshold: float = 0.9

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        return y.amax(-1)

    @classmethod
    def slider(cls, last: int) -> Slider:
        return Slider("Stop at a confidence of", 0.3, 0.999, 0.9, 0.001)


@dataclass(frozen=True, kw_only=True, repr=False)
class Entropy(Threshold):
    """Stops once the entropy, as a share of the largest possible, falls to `threshold`."""

    name, label, color, symbol = "entropy", "Entropy", "#8662E0", "star"
    explanation = "Stops once the probabilities are concentrated enough."
    thresholds = (0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001)
    threshold: float = 0.1

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        entropy: Tensor = torch.special.entr(y).sum(-1) / math.log(y.shape[-1])
        return entropy

    def fires(self, signal: Tensor) -> Tensor:
        return signal <= self.threshold

    @classmethod
    def slider(cls, last: int) -> Slider:
        return Slider("Stop at an entropy of", 0.001, 0.5, 0.1, 0.001)


@dataclass(frozen=True, kw_only=True, repr=False)
class Margin(Threshold):
    """Stops once the leading answer's probability exceeds the second's by `threshold`."""

    name, label, color, symbol = "margin", "Margin", "#56B4E9", "cross"
    explanation = "Stops once the leading answer is far enough ahead of the second."
    thresholds = (0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999)
    threshold: float = 0.8

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        best, second = y.topk(2).values.unbind(-1)
        return best - second

    @classmethod
    def slider(cls, last: int) -> Slider:
        return Slider("Stop at a margin of", 0.01, 0.999, 0.8, 0.001)


@dataclass(frozen=True, kw_only=True, repr=False)
class KL(Threshold):
    """Stops once KL(y_(n−1) ‖ y_n), in nats, falls to `threshold`. It is infinite at step 1."""

    name, label, color, symbol = "kl", "KL", "#A6761D", "hexagon"
    explanation = "Stops once a step hardly changes the probabilities."
    thresholds = (2.0, 1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.002, 0.0005)
    threshold: float = 0.01

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        if "answer" not in carry:
            return y.new_full([len(y)], math.inf)
        before, now = (p.clamp(min=LEAST_PROBABILITY).log() for p in (carry["answer"], y))
        return (carry["answer"] * (before - now)).sum(-1).clamp(min=0)

    def fires(self, signal: Tensor) -> Tensor:
        return signal <= self.threshold

    @classmethod
    def slider(cls, last: int) -> Slider:
        return Slider("Stop at a change (KL) of", 0.001, 1.0, 0.01, 0.001)


@dataclass(frozen=True, kw_only=True, repr=False)
class Patience(Threshold):
    """Stops once `threshold` steps in a row have given the same answer."""

    name, label, color, symbol = "patience", "Patience", "#E69F00", "triangle-down"
    explanation = "Stops once several steps in a row agree."
    threshold: float = 2

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        if "signal" not in carry:
            return y.new_ones(len(y))
        return 1 + carry["signal"] * (carry["answer"].argmax(-1) == y.argmax(-1))

    @classmethod
    def sweep(cls, last: int) -> tuple[float, ...]:
        return tuple(range(1, min(last, 6) + 1))

    @classmethod
    def slider(cls, last: int) -> Slider:
        return Slider("Stop after equal answers", 1, max(2, last), 2, 1)


@dataclass(frozen=True, kw_only=True, repr=False)
class Fixed(Threshold):
    """Stops after `threshold` steps, or runs them all."""

    name, label, color, symbol = "fixed", "Fixed", NEUTRAL, "diamond"
    explanation = "Takes the same number of steps for every example."
    threshold: float = 10**6

    def signal(self, carry: Carry, y: Tensor) -> Tensor:
        return carry.get("signal", y.new_zeros(len(y))) + 1

    @per_position
    def loss(self, logits: Tensor, gates: Tensor, labels: Tensor) -> Tensor:
        """The cross-entropy of the one step that answers."""
        stop = math.ceil(min(max(self.threshold, 1), logits.shape[1]))
        return step_losses(logits, labels)[:, stop - 1]

    @classmethod
    def sweep(cls, last: int) -> tuple[float, ...]:
        return (*range(1, last, 1 + last // 24), last)

    @classmethod
    def slider(cls, last: int) -> Slider:
        return Slider("Stop after steps", 1, max(2, last), 2, 1)

    def charts(self, curves: Mapping[str, Tensor]) -> list[Chart]:
        return []


@dataclass(frozen=True, kw_only=True, repr=False)
class Signal(Threshold):
    """Stops at the first step where the model's own signal of this name reaches `threshold`."""

    name, label, color, symbol = "signal", "Signal", "#0E8A8A", "pentagon"
    explanation = "Stops once a number that the model puts out is high enough."
    signal: str = field()  # type: ignore[assignment]  # it is read, never computed, so the name takes the method's place
    threshold: float = 0.0

    @property
    def reads(self) -> str:
        return self.signal

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        if "read" not in carry:
            raise InputError(f"There is no signal named {self.signal!r}.")
        return super().advance(carry, logits, gate, n, last)

    def charts(self, curves: Mapping[str, Tensor]) -> list[Chart]:
        return [self._chart(self.signal, self.signal, curves["signal"].tolist())]


def measures(logits: Tensor) -> dict[str, Tensor]:
    """From logits [batch, N, (positions), classes], all that these rules watch: [batch, N, (positions)].

    The keys are the rules' names, and `guess` for each step's leading class.
    """
    y = finite(all_logits(logits)).softmax(-1)
    found = {rule.name: rule.signal({}, y) for rule in (Confidence(), Entropy(), Margin())}
    kl = torch.full_like(y[..., 0], math.inf)
    kl[:, 1:] = KL().signal({"answer": y[:, :-1]}, y[:, 1:])
    guess = y.argmax(-1)
    n = torch.ones_like(kl).cumsum(1)
    changed_at = (n * (guess != guess.roll(1, 1))).clamp(min=1).cummax(1).values
    return {"guess": logits.argmax(-1), **found, "kl": kl, "patience": 1 + n - changed_at}


def oracle_steps(right: Tensor) -> Tensor:
    """From whether each y_n is right [batch, N]: the first step from which it stays so, else N."""
    return right.shape[1] + 1 - right.flip(1).cumprod(1).sum(1).clamp(min=1)
