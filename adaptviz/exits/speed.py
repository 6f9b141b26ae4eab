"""What stopping saves by the clock, beside the same network without exits."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import stdtrit
from tqdm import tqdm

from adaptviz.analysis.estimates import counted, share
from adaptviz.core.model import Model, Predictions
from adaptviz.core.wrap import require_model
from adaptviz.data import Dataset, Inputs, Stream, read_data
from adaptviz.exits.classifier import Classifier
from adaptviz.halting import Fixed

LEAST_TURNS = 8
"""Fewer batches than this are timed several times over."""


@dataclass(frozen=True, kw_only=True)
class Speed:
    """A measured speed-up with its conditions. `str` gives it in words."""

    speedup: float
    """The plain model's time over this one's. Below 1, stopping is slower."""
    low: float
    high: float
    """95%, from how the batches differ."""
    seconds: float
    plain_seconds: float
    """For all the examples once. Preparing the input counts, such as tokenising."""
    baseline: str
    model: str
    rule: str
    data: str
    examples: int
    fitted: int
    """How many of the examples its exits were fitted on. Those flatter it."""
    batch_size: int
    threads: int
    mean_steps: float
    max_steps: int
    agreement: float
    """The share of the answers that are the plain model's."""
    accuracy: float | None
    plain_accuracy: float | None

    def to_json(self) -> dict[str, Any]:
        """What `adaptviz speed --json` prints."""
        return asdict(self)

    def __str__(self) -> str:
        verdict = "" if self.low > 1 else "Slower: " if self.high < 1 else "No clear gain: "
        each, plain = (1000 * seconds / self.examples for seconds in (self.seconds, self.plain_seconds))
        lines = [
            f"{verdict}{self.speedup:.2f} times as fast as {self.baseline} (95%: {self.low:.2f} to {self.high:.2f}).",
            f"On {counted(self.examples, 'example')} of {self.data}, in batches of {self.batch_size}, on {counted(self.threads, 'thread')}:",
            f"  Rule:        {self.rule}",
            f"  Time:        {each:.3g} ms an example, against {plain:.3g}",
            f"  Mean steps:  {self.mean_steps:.2f} of {self.max_steps}",
            f"  Same answer: {share(self.agreement)}",
        ]
        if self.accuracy is not None and self.plain_accuracy is not None:
            lines.append(f"  Right:       {share(self.accuracy)}, against {share(self.plain_accuracy)}")
        if self.fitted:
            lines.append(
                f"The exits were fitted on {self.fitted:,} of these examples, which flatters them. Measure on others."
            )
        return "\n".join(lines)


class Turn(NamedTuple):
    """One batch, answered both ways."""

    seconds: float
    plain_seconds: float
    got: Predictions
    plain_answers: list[str]


class Rivals(NamedTuple):
    """Two ways to answer one batch."""

    stopping: Callable[[], Predictions]
    plain: Callable[[], list[str]]

    def timed(self, plain_first: bool) -> Turn:
        """Whichever runs second finds warm caches, so callers alternate."""
        if plain_first:
            (plain_seconds, answers), (seconds, got) = _clocked(self.plain), _clocked(self.stopping)
        else:
            (seconds, got), (plain_seconds, answers) = _clocked(self.stopping), _clocked(self.plain)
        return Turn(seconds, plain_seconds, got, answers)


def _clocked(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def classifier_rivals(model: Classifier, given: Sequence[Any]) -> Rivals:
    """From the texts, images or arrays themselves. The plain side runs nothing of ours but the padding."""
    return Rivals(
        partial(model.predict, given, len(given)),
        lambda: [model.answers[number] for number in model.adapter.plain(given).argmax(1).tolist()],
    )


def speedup(turns: Sequence[Turn]) -> tuple[float, float, float]:
    """The ratio of the two sums of time, and its 95% interval by the delta method."""
    own, plain = np.array([turn[:2] for turn in turns]).T
    error = np.std(plain / plain.mean() - own / own.mean(), ddof=1) / len(turns) ** 0.5
    ratio, margin = float(plain.sum() / own.sum()), float(np.exp(stdtrit(len(turns) - 1, 0.975) * error))
    return ratio, ratio / margin, ratio * margin


@torch.inference_mode()
def measure_speed(model: Model, data: Any, batch_size: int = 1, *, progress: bool = False) -> Speed:
    """Time `model.predict` beside the same network without exits, taking turns on the same batches.

    `data` is in any form that `evaluate` takes, and is cut into batches in its own order, as requests would
    come. A model from `add_exits` is timed beside the plain network, and any other beside all its steps.
    """
    model = require_model(model).with_batch_size(batch_size)
    dataset = read_data(model, data)
    turns, first_rivals, labels, fitted = list[Turn](), list[Rivals](), list[str | None](), 0
    if isinstance(dataset, Dataset):
        Inputs(model, dataset)  # which refuses a bad text at once, by its number
    for batch in tqdm(
        _batches(dataset, batch_size), desc="Timing", unit=" batches", disable=not progress, delay=0.5
    ):
        if isinstance(model, Classifier):
            inputs = [item.input for item in sorted(Inputs(model, batch), key=lambda item: item.place)]
            rivals = classifier_rivals(model, model.adapter.given(inputs))
            fitted += model.fitted_on(inputs)
        else:
            rivals = Rivals(partial(model.predict, batch), partial(_all_steps, model, batch))
        if not turns:
            rivals.timed(plain_first=True)  # the first run pays for setting up
        turns.append(rivals.timed(plain_first=len(turns) % 2 == 1))
        first_rivals += [rivals] if len(turns) < LEAST_TURNS else []
        labels += [example.answer for example in batch.examples]
    once, rounds = list(turns), 1
    while len(turns) < LEAST_TURNS:
        turns += [rivals.timed(plain_first=(n + rounds) % 2 == 1) for n, rivals in enumerate(first_rivals)]
        rounds += 1
    answers = [answer for turn in once for answer in turn.got.answers]
    plain = [answer for turn in once for answer in turn.plain_answers]
    ratio, low, high = speedup(turns)
    return Speed(
        speedup=ratio,
        low=low,
        high=high,
        seconds=sum(turn.seconds for turn in turns) / rounds,
        plain_seconds=sum(turn.plain_seconds for turn in turns) / rounds,
        baseline="the plain model" if isinstance(model, Classifier) else "running every step",
        model=model.name,
        rule=str(model.rule),
        data=dataset.name,
        examples=len(answers),
        fitted=fitted,
        batch_size=batch_size,
        threads=torch.get_num_threads(),
        mean_steps=float(np.mean([steps for turn in once for steps in turn.got.steps])),
        max_steps=model.max_steps,
        agreement=_same(answers, plain) or 0.0,
        accuracy=_same(answers, labels) if model.answers else None,
        plain_accuracy=_same(plain, labels) if model.answers else None,
    )


def _batches(dataset: Dataset | Stream, size: int) -> Iterator[Dataset | Stream]:
    examples = iter(dataset.examples)
    while batch := list(islice(examples, size)):
        yield replace(dataset, examples=batch)


def _all_steps(model: Model, batch: Dataset | Stream) -> list[str]:
    return model.with_rule(Fixed()).predict(batch).answers


def _same(answers: Sequence[str], standards: Sequence[str | None]) -> float | None:
    """The share that is the same, of those that have a standard."""
    same = [
        answer == standard
        for answer, standard in zip(answers, standards, strict=True)
        if standard is not None
    ]
    return sum(same) / len(same) if same else None
