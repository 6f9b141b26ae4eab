"""Faults that show in how the answers change from step to step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adaptviz.analysis.estimates import share
from adaptviz.analysis.findings import Finding, some
from adaptviz.analysis.replay import sweep
from adaptviz.analysis.stop_findings import slow_down
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_replay import guesses, right_at_each_step
from adaptviz.halting import Confidence

SURE = 0.9


class Change(NamedTuple):
    """The mean of a difference that each example shows, and its standard error."""

    mean: float
    error: float

    @classmethod
    def of(cls, differences: NDArray[np.float64]) -> "Change":
        return cls(float(differences.mean()), float(differences.std() / np.sqrt(len(differences))))

    def exceeds(self, least: float, errors: float = 3) -> bool:
        """Whether it is large enough to matter, and too large for chance."""
        return self.mean > max(least, errors * self.error)


class Scores:
    """Each labelled example's score from 0 to 1: with positions, the share of them that is right."""

    def __init__(self, result: Evaluation) -> None:
        self.result = result
        self.of_what = "" if result.positions is None else " of the positions"
        self.labelled = result.answered["answer"].notna().to_numpy()
        self.right = right_at_each_step(result)
        self.rows, self._starts, self._counts = np.unique(
            result.owners[self.labelled], return_index=True, return_counts=True
        )
        self.steps = self.per_example(self.right)
        """[examples, N]: by each step's own guess"""
        self.own = self.of(result)
        """[examples]: by the answer at the stop"""

    def per_example(self, values: NDArray[np.bool_]) -> NDArray[np.float64]:
        sums = np.add.reduceat(values[self.labelled], self._starts, dtype=np.float64)
        means: NDArray[np.float64] = (sums.T / self._counts).T
        return means

    def of(self, result: Evaluation) -> NDArray[np.float64]:
        """[examples]: by the answers of the same examples under some rule."""
        return self.per_example(
            (result.answered["prediction"] == result.answered["answer"]).to_numpy(bool, na_value=False)
        )


_MAKE_STEPS_COUNT = "Give each step something new to do, such as a narrower view or a smaller network, or try harder examples. As it is, one step is enough."


def no_gain(scores: Scores) -> Finding | None:
    first, later = scores.steps[:, 0], scores.steps[:, scores.result.max_steps // 2 :].mean(1)
    # Near 100%, a small gain can still be a large share of the mistakes.
    least = min(0.005, 0.1 * (1 - first.mean()))
    best = scores.steps[:, scores.steps.mean(0).argmax()]
    if Change.of(later - first).exceeds(least, errors=2) or Change.of(best - first).exceeds(least, errors=4):
        return None
    last = scores.steps[:, -1].mean()
    return Finding(
        kind="no-gain",
        message=f"Later steps are no more accurate, as far as {len(first):,} examples can show: {share(first.mean())}{scores.of_what} are right after step 1, and {share(last)} after the last.",
        advice=_MAKE_STEPS_COUNT,
        evidence={"first": float(first.mean()), "last": float(last)},
        examples=some(scores.rows[scores.steps[:, -1] <= first]),
    )


def never_changes(result: Evaluation) -> Finding | None:
    """`no_gain` without right answers: steps that change nothing cannot be more accurate."""
    same = (guesses(result) == guesses(result)[:, :1]).all(1)
    if same.mean() < 0.99:
        return None
    return Finding(
        kind="no-gain",
        message=f"Later steps can hardly be more accurate: they leave {share(same.mean())} of the first step's answers as they are.",
        advice=_MAKE_STEPS_COUNT,
        evidence={"unchanged": float(same.mean())},
        examples=some(result.owners[same]),
    )


def overthinks(scores: Scores) -> Finding | None:
    accuracy, last = scores.steps.mean(0), scores.steps[:, -1]
    peak = int(accuracy.argmax())
    # A lucky early guess is no answer that was had, so it must be confident and last two steps.
    sure = scores.right & (scores.result.signals["confidence"] >= SURE)
    lost = scores.per_example((sure[:, 1:] & sure[:, :-1]).any(1) & ~scores.right[:, -1])
    if Change.of(scores.steps[:, peak] - last).exceeds(0.01):
        facts = f"{share(accuracy[peak])}{scores.of_what} are right after step {peak + 1}, and only {share(last.mean())} after the last"
        rows = scores.rows[scores.steps[:, peak] > last]
    elif Change.of(lost).exceeds(0.1):
        facts, rows = (
            f"{share(lost.mean())}{scores.of_what} are right and confident for two steps, and wrong after the last",
            scores.rows[lost > 0],
        )
    else:
        return None
    return Finding(
        kind="overthinks",
        message=f"Later steps lose answers that were right: {facts}. Where it stops, {share(scores.own.mean())} are right.",
        advice="Stop sooner, with Confidence or Patience, or train with a loss on every step's answer.",
        evidence={
            "best_step": peak + 1,
            "best": float(accuracy[peak]),
            "last": float(last.mean()),
            "lost": float(lost.mean()),
        },
        examples=some(rows),
    )


def stops_too_early(scores: Scores) -> Finding | None:
    result, last = scores.result, scores.steps[:, -1]
    if not Change.of(last - scores.own).exceeds(0.02):
        return None
    at_once = float((result.answered["steps"] <= 2).mean())
    collapsed = result.rule.needs_gates and at_once >= 2 / 3 and result.max_steps > 3
    lead = (
        f"Its gate has collapsed: {share(at_once)} stop within two steps"
        if collapsed
        else "It stops too early"
    )
    return Finding(
        kind="collapsed" if collapsed else "stops-too-early",
        message=f"{lead}. {share(scores.own.mean())}{scores.of_what} are right where it stops, and {share(last.mean())} would be after the last step.",
        advice=slow_down(result),
        evidence={"own": float(scores.own.mean()), "last": float(last.mean()), "within_two_steps": at_once},
        examples=some(scores.rows[last > scores.own]),
    )


def wastes_steps(scores: Scores) -> Finding | None:
    result = scores.result
    steps = result.answered["steps"].to_numpy()
    for replayed in sweep(result, Confidence()):
        fewer = replayed.answered["steps"].to_numpy()
        if fewer.mean() > 0.6 * steps.mean():
            return None
        if (accuracy := scores.of(replayed).mean()) >= scores.own.mean() - 0.001:
            threshold = replayed.rule.parameters["threshold"]
            return Finding(
                kind="wastes-steps",
                message=f"It goes on after the answer is settled: on these examples, stopping at a confidence of {threshold:g} gets {share(accuracy)}{scores.of_what} right in {fewer.mean():.1f} steps, against its {share(scores.own.mean())} in {steps.mean():.1f}.",
                advice="Charge more for a step in the loss, or stop by a threshold that calibrate has chosen.",
                evidence={
                    "threshold": threshold,
                    "steps": float(fewer.mean()),
                    "own_steps": float(steps.mean()),
                },
                examples=some(result.owners[steps - fewer >= (steps - fewer).mean()]),
            )
    return None


def overconfident(scores: Scores) -> Finding | None:
    result = scores.result
    at_stop = np.arange(len(scores.right)), result.answered["steps"].to_numpy() - 1
    sure = (result.signals["confidence"][at_stop] >= SURE) & scores.labelled
    wrong = sure & ~scores.right[at_stop]
    if not sure.any() or not Change.of(wrong[sure] - (1 - SURE)).exceeds(0.1):
        return None
    return Finding(
        kind="overconfident",
        message=f"It is sure of itself and wrong: of the guesses that are at least {SURE:.0%} confident at the stop, {share(wrong[sure].mean())} are wrong.",
        advice="Do not stop by confidence without calibrate, and check that these examples are like those it was trained on.",
        evidence={"wrong": float(wrong[sure].mean())},
        examples=some(result.owners[wrong]),
    )
