"""Where a rule would have stopped, from what an evaluation kept of its steps.

Arrays here have a row an answer: an example, or with positions, one position of an example.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from adaptviz.core import scoring
from adaptviz.core.evaluation_store import NAMED, recorded_trace
from adaptviz.core.trace_inputs import recording_name
from adaptviz.errors import InputError
from adaptviz.halting import (
    KL,
    Confidence,
    Entropy,
    Fixed,
    Margin,
    Patience,
    Rule,
    Signal,
)
from adaptviz.halting.rule import is_ours
from adaptviz.halting.stepping import first_stop
from adaptviz.halting.thresholds import Threshold, oracle_steps

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation
    from adaptviz.core.trace import Trace

_MEASURED = (Confidence, Entropy, KL, Margin, Patience)
_THOUSANDTHS = (np.arange(-1, 1002) / 1000).astype(np.float32)


class Stopped(NamedTuple):
    steps: NDArray[Any]
    predictions: Any
    """The answers' names."""


def rounded_signals(signals: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Confidence and entropy in thousandths, rounded so that a threshold in thousandths fires
    exactly where it did. What else the logits gave is left out.
    """
    kept = {name: s for name, s in signals.items() if name in ("guess", "patience") or name.startswith(NAMED)}
    return kept | {
        "confidence": _THOUSANDTHS[np.searchsorted(_THOUSANDTHS, signals["confidence"], "right") - 1],
        "entropy": _THOUSANDTHS[np.searchsorted(_THOUSANDTHS, signals["entropy"], "left")],
    }


def guesses(result: "Evaluation") -> NDArray[np.int32]:
    """Each step's leading answer [answers, N], as its place in `result.answers`."""
    if "guess" not in result.signals:
        raise InputError(
            f"This evaluation of {result.model} kept only where each example stopped, not every step. "
            "Evaluate again with --save, or replayable=True."
        )
    return result.signals["guess"]


def codes(answers: list[str], names: "pd.Series[str]") -> NDArray[np.int32]:
    """Each name's place in `answers`, or −1."""
    places = {answer: place for place, answer in enumerate(answers)}
    return np.asarray(names.map(places).fillna(-1), np.int32)


def right_at_each_step(result: "Evaluation") -> NDArray[np.bool_]:
    """Whether each step's leading answer is right [answers, N]. One without a label counts as right.

    If no example has a label, the last step's guess is the standard.
    """
    labels, guessed = result.answered["answer"], guesses(result)
    names = codes(result.answers, pd.Series(result.answers, dtype="string"))  # a name may stand twice
    if labels.isna().all():
        return np.asarray(names[guessed] == names[guessed[:, -1:]])
    right: NDArray[np.bool_] = names[guessed] == codes(result.answers, labels)[:, None]
    if result.positions is None:
        column = result.table["references"]
        for row, references in zip(np.flatnonzero(column.notna()), column.dropna().tolist(), strict=True):
            marks = {c: scoring.score(result.answers[c], references) for c in set(guessed[row].tolist())}
            right[row] = [marks[c] >= scoring.RIGHT_FROM for c in guessed[row].tolist()]
    return right | labels.isna().to_numpy()[:, None]


def kept_signal(result: "Evaluation", rule: Rule) -> NDArray[np.float32] | None:
    """The number that `rule` watches [answers, N], if it is among the signals."""
    if type(rule) is Fixed and result.signals:
        return np.broadcast_to(np.arange(1, result.max_steps + 1, dtype=np.float32), guesses(result).shape)
    if type(rule) is Signal:
        return result.signals.get(NAMED + rule.signal)
    return result.signals.get(rule.name) if type(rule) in _MEASURED else None


def stops_high(rule: Threshold) -> bool:
    """Whether it stops at high values of its signal, as Confidence does, or at low ones, as Entropy."""
    return bool(rule.fires(torch.tensor(torch.inf)))


def watched(result: "Evaluation", rule: Threshold) -> NDArray[np.float32]:
    """What decides each stop [answers, N]. Where positions stop together, that is the least ready one."""
    signal = kept_signal(result, rule)
    if signal is None:
        curves = (trace.curves["signal"].numpy() for trace in _replayed_traces(result, rule))
        signal = np.concatenate([by_answer(curve, result.max_steps) for curve in curves])
    if not rule.together or result.positions is None:
        return signal
    least_ready = np.minimum if stops_high(rule) else np.maximum
    firsts = np.searchsorted(result.owners, np.arange(len(result.table)))
    shared: NDArray[np.float32] = least_ready.reduceat(signal, firsts)[result.owners]
    return shared


def by_answer(curve: NDArray[Any], steps: int) -> NDArray[Any]:
    """A trace's [n] or [n, positions] as [answers, steps]. Its last step stands for any later ones."""
    return np.pad(curve.reshape(len(curve), -1).T, ((0, 0), (0, steps - len(curve))), "edge")


def stops_under(result: "Evaluation", rule: Rule) -> Stopped:
    """From the cheapest source that is exact: a kept outcome, a kept signal, or the traces."""
    for known, outcome in result.outcomes:
        if _stop_alike(known, rule):
            return Stopped(outcome[:, 0], pd.array(result.answers, "string").take(outcome[:, 1]))
    if isinstance(rule, Threshold) and kept_signal(result, rule) is not None:
        return _stopped_at(result, _threshold_stops(result, rule))
    steps, predictions = [], []
    for trace in _replayed_traces(result, rule):
        steps += trace.position_steps if trace.positions else [trace.steps]
        predictions += trace.position_answers if trace.positions else [trace.answer]
    return Stopped(np.array(steps), predictions)


def oracle_stops(result: "Evaluation") -> Stopped:
    right = right_at_each_step(result)
    if result.accuracy is not None:
        # An answer that cannot be judged gives no reason to stop early, unless it only fills out an example.
        right[result.right.isna().to_numpy()[result.owners]] = False
    return _stopped_at(result, oracle_steps(torch.from_numpy(right)).numpy())


def _stop_alike(a: Rule, b: Rule) -> bool:
    """Of our own rules we know which parameters matter only in training."""
    return a == b or (is_ours(type(b)) and recording_name(a) == recording_name(b))


def _threshold_stops(result: "Evaluation", rule: Threshold) -> NDArray[np.int64]:
    signal = torch.tensor(watched(result, rule))
    steps: NDArray[np.int64] = first_stop(rule.fires(signal)).numpy()
    if result.rounded and type(rule) in (Confidence, Entropy):
        # The true signal lies anywhere up to the next thousandth, so the stop is certain only if
        # that far end gives it too.
        if stops_high(rule):
            place = np.searchsorted(_THOUSANDTHS, np.float32(rule.threshold), "right") - 1
        else:
            place = np.searchsorted(_THOUSANDTHS, np.float32(rule.threshold), "left")
        nearest = float(_THOUSANDTHS[place.clip(0, len(_THOUSANDTHS) - 1)])
        if (first_stop(replace(rule, threshold=nearest).fires(signal)).numpy() != steps).any():
            raise InputError(
                f"This evaluation kept {rule.name} in thousandths, too coarse for a threshold of "
                f"{rule.threshold:g}. Use {nearest:.3f}, or evaluate again."
            )
    return steps


def _stopped_at(result: "Evaluation", steps: NDArray[np.int64]) -> Stopped:
    steps = np.minimum(steps, result.table["max_steps"].to_numpy()[result.owners])
    return Stopped(
        steps, pd.array(result.answers, "string").take(guesses(result)[np.arange(len(steps)), steps - 1])
    )


def _replayed_traces(result: "Evaluation", rule: Rule) -> Iterator["Trace"]:
    if not result.has_traces:
        guesses(result)  # says so if the later steps never ran
        raise InputError(
            f"{rule.label} cannot be replayed on this evaluation of {result.model}: "
            "it kept neither the logits nor what this rule reads."
        )
    for example in range(len(result.table)):
        yield recorded_trace(result, example).replace(rule=rule, stop_at=None)
