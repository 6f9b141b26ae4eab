"""From an evaluation to what is wrong with it, in plain words."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from adaptviz.analysis.costs import savings
from adaptviz.analysis.estimates import FEWEST_CLUSTERS, Sample, Spread, share
from adaptviz.analysis.grouping import marks
from adaptviz.analysis.replay import sweep
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_replay import guesses, right_at_each_step
from adaptviz.core.evaluation_store import GATE
from adaptviz.errors import InputError
from adaptviz.halting import Confidence, Fixed

LEAST_EXAMPLES = 10
SHOWN = 8
"""Examples of each finding."""
NEARLY_ALL = 0.9
SURE = 0.9
FLAT_GATE = 0.03
"""A gate from 0 to 1 whose standard deviation over the examples stays below this does not tell them apart."""
_GRAVITY = (
    "always-first",
    "collapsed",
    "stops-too-early",
    "never-stops",
    "ignores-input",
    "no-gain",
    "overthinks",
    "costs-more",
    "wastes-steps",
    "overconfident",
    "unchecked",
)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Something that is wrong with how a model stops."""

    kind: str
    message: str
    """What is wrong, with the figures that show it."""
    advice: str
    """What to try."""
    evidence: dict[str, float] = field(default_factory=dict)
    examples: list[int] = field(default_factory=list)
    """Rows of the evaluation that show it, for `evaluation.trace`."""
    avoided: bool = False
    """Whether the model's own rule escapes it, so that it matters only under another."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.message} {self.advice}"


def diagnose(evaluation: Evaluation) -> list[Finding]:
    """What is wrong with how the model stops, gravest first. Nothing, for a healthy model.

    Each finding has a `kind`, a `message`, `advice`, its `evidence`, and `examples` that show it.
    The kinds are `always-first`, `collapsed`, `stops-too-early`, `never-stops`, `ignores-input`,
    `no-gain`, `overthinks`, `costs-more`, `wastes-steps` and `overconfident`. `unchecked` says what
    the evaluation holds too little to judge.
    """
    if not isinstance(evaluation, Evaluation):
        raise InputError(f"diagnose needs an Evaluation, not {type(evaluation).__name__}.")
    if evaluation.max_steps == 1:
        return [_unchecked("A model of one step has no stop to judge.", "Record a step for each exit.")]
    if len(evaluation.answered) < LEAST_EXAMPLES:
        return [
            _unchecked(
                f"Fewer than {LEAST_EXAMPLES} examples are too few to judge.", "Evaluate a few hundred."
            )
        ]
    found = [*_of_answers(evaluation), costs_more(evaluation)]
    if not isinstance(evaluation.rule, Fixed):  # which stops at one step by design
        checks = (always_first, never_stops, ignores_input)
        found += [check(evaluation) for check in checks]
    return sorted((finding for finding in found if finding), key=lambda finding: _GRAVITY.index(finding.kind))


def _of_answers(result: Evaluation) -> list[Finding | None]:
    if not result.signals:
        return [
            _unchecked(
                "Only the stops were kept, so what later steps gain or lose was not checked.",
                "Evaluate again with --save.",
            )
        ]
    scores = Scores(result)
    if len(scores.rows) < LEAST_EXAMPLES and result.accuracy is not None:
        message = f"Fewer than {LEAST_EXAMPLES} examples have a right answer, so accuracy was not checked."
        return [never_changes(result), _unchecked(message, "Give each example its label.")]
    if result.accuracy is None:
        message = (
            "There are no labels, so the last step’s guess is the standard, and accuracy was not checked."
        )
        found = [never_changes(result), _unchecked(message, "Give each example its label.")]
    else:
        found = [no_gain(scores), overthinks(scores)]
    found.append(overconfident(scores))
    return (
        found if isinstance(result.rule, Fixed) else [*found, stops_too_early(scores), wastes_steps(scores)]
    )


def _unchecked(message: str, advice: str) -> Finding:
    return Finding(kind="unchecked", message=message, advice=advice)


def some(rows: NDArray[Any]) -> list[int]:
    """A few of these rows, spread over them all."""
    rows = np.unique(rows)
    places = np.linspace(0, len(rows) - 1, min(SHOWN, len(rows))).astype(int)
    return [int(row) for row in rows[places]]


# Faults that show in the stops and gates alone.


def slow_down(result: Evaluation) -> str:
    """How to make this rule take more steps."""
    if result.rule.ponder_cost:
        return f"Lower the ponder cost from {result.rule.ponder_cost:g}, or raise it from 0 during training."
    if result.rule.needs_gates:
        return "Charge less for a step in the loss, and start the gate's bias at “go on”."
    return "Choose a stricter threshold: calibrate finds one."


def always_first(result: Evaluation) -> Finding | None:
    first = result.answered["steps"].to_numpy() == 1
    if first.mean() < NEARLY_ALL:
        return None
    return Finding(
        kind="always-first",
        message=f"It stops at step 1 on {share(first.mean())} of the {_noun(result)}, so its other steps are hardly used.",
        advice=slow_down(result),
        evidence={"share": float(first.mean())},
        examples=some(result.owners[first]),
    )


def never_stops(result: Evaluation) -> Finding | None:
    last = result.answered["steps"].to_numpy() == result.table["max_steps"].to_numpy()[result.owners]
    if last.mean() < NEARLY_ALL:
        return None
    if result.rule.needs_gates:
        advice = "Charge more for a step in the loss, and check that the gate gets a gradient and has this rule's sign."
    else:
        advice = "Choose a looser threshold: calibrate finds one."
    return Finding(
        kind="never-stops",
        message=f"It runs to the last step on {share(last.mean())} of the {_noun(result)}, so stopping saves next to nothing.",
        advice=advice,
        evidence={"share": float(last.mean())},
        examples=some(result.owners[last]),
    )


def ignores_input(result: Evaluation) -> Finding | None:
    steps = result.answered["steps"].to_numpy()
    if GATE in result.signals and result.rule.needs_gates:
        # Only gates that decide something count: not the last, nor those that few examples get to.
        used = min(int(np.quantile(steps, 0.95)), result.max_steps - 1)
        gates = torch.tensor(result.signals[GATE][:, :used]).sigmoid()
        if (spread := float(gates.std(0).max())) >= FLAT_GATE:
            return None
        message = f"Its gate is the same whatever the example: on a scale from 0 to 1, its standard deviation is at most {spread:.3f} at any step."
        evidence = {"deviation": spread}
    else:
        usual = int(np.bincount(steps).argmax())
        if (alike := float((steps == usual).mean())) < 0.99 or usual in (1, result.max_steps):
            return None
        message = f"It stops at step {usual} on {share(alike)} of the {_noun(result)}, whatever they are."
        evidence = {"share": alike, "step": usual}
    return Finding(
        kind="ignores-input",
        message=message,
        advice="Check that the gate reads the state, and that some examples need more steps than others. If none do, a fixed number of steps does as well.",
        evidence=evidence,
        examples=some(result.owners),
    )


def costs_more(result: Evaluation) -> Finding | None:
    if not result.mean_cost:
        return None
    saving = savings(result)
    if saving.saved > -0.01 or not saving.steps_saved:
        return None
    return Finding(
        kind="costs-more",
        message=str(saving),
        advice="Put exits on fewer steps, or decide with a small gate and run the large head only at the stop.",
        evidence={"saved": saving.saved, "steps_saved": saving.steps_saved},
        examples=some(result.owners[result.answered["steps"].to_numpy() == result.answered["steps"].max()]),
    )


def _noun(result: Evaluation) -> str:
    return "examples" if result.positions is None else "positions"


# Faults that show in how the answers change from step to step.


class Scores:
    """Each example's score from 0 to 1: with positions, the share of them that is right.

    Only labelled examples count. If none has a label, all do, and the last step's guess is right.
    """

    def __init__(self, result: Evaluation) -> None:
        self.result, self.has_labels = result, result.accuracy is not None
        self.of_what = "" if result.positions is None else " of the positions"
        self.are_right = f"{self.of_what} {'are right' if self.has_labels else 'have the last step’s answer'}"
        self.judged = result.answered["answer"].notna().to_numpy() | (not self.has_labels)
        self.right = right_at_each_step(result)
        self.rows, self._starts, self._counts = np.unique(
            result.owners[self.judged], return_index=True, return_counts=True
        )
        self.clusters = result.clusters.factorize()[0]
        self.steps = self.per_example(self.right)
        """[examples, N]: by each step's own guess"""
        self.own = self.of(result)
        """[examples]: by the answer at the stop"""

    def per_example(self, values: NDArray[np.bool_]) -> NDArray[np.float64]:
        sums = np.add.reduceat(values[self.judged], self._starts, dtype=np.float64)
        means: NDArray[np.float64] = (sums.T / self._counts).T
        return means

    def of(self, result: Evaluation) -> NDArray[np.float64]:
        """[examples]: by the answers of the same examples under some rule."""
        return self.per_example(marks(result).to_numpy(bool, na_value=False))

    def exceeds(self, changes: NDArray[Any], least: float, rows: Any = None) -> bool:
        """`_exceeds`, by clusters. `rows` has the example of each change, if they are not `self.rows`."""
        clusters = self.clusters[self.rows if rows is None else rows]
        # With hardly any pictures, a finding can only be about those, and chance is in the questions.
        return _exceeds(
            changes, least, clusters=clusters if len(np.unique(clusters)) >= FEWEST_CLUSTERS else None
        )


def _exceeds(changes: NDArray[Any], least: float, errors: float = 3, clusters: Any = None) -> bool:
    """Whether their mean is large enough to matter, and too large for chance."""
    sample = Sample.of(changes, clusters)
    return sample.mean > max(least, errors * math.sqrt(Spread.of(sample).of_clusters))


_MAKE_STEPS_COUNT = "Give each step something new to do, such as a narrower view or a smaller network, or try harder examples. As it is, one step is enough."


def no_gain(scores: Scores) -> Finding | None:
    first, later = scores.steps[:, 0], scores.steps[:, scores.result.max_steps // 2 :].mean(1)
    # Near 100%, a small gain can still be a large share of the mistakes.
    least = min(0.005, 0.1 * (1 - first.mean()))
    best = scores.steps[:, scores.steps.mean(0).argmax()]
    # This finding says that a gain is absent, so here it is the narrower error, without clusters, that is cautious.
    if _exceeds(later - first, least, errors=2) or _exceeds(best - first, least, errors=4):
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
    if scores.exceeds(scores.steps[:, peak] - last, 0.01):
        facts = f"{share(accuracy[peak])}{scores.of_what} are right after step {peak + 1}, and only {share(last.mean())} after the last"
        rows = scores.rows[scores.steps[:, peak] > last]
    elif scores.exceeds(lost, 0.1):
        facts, rows = (
            f"{share(lost.mean())}{scores.of_what} are right and confident for two steps, and wrong after the last",
            scores.rows[lost > 0],
        )
    else:
        return None
    avoided = bool(scores.own.mean() >= accuracy[peak] - 0.005 > last.mean())
    advice = (
        "Keep this rule, and do not run on to the last step"
        if avoided
        else "Stop sooner, with Confidence or Patience"
    )
    return Finding(
        kind="overthinks",
        message=f"Later steps lose answers that were right: {facts}. Where it stops, {share(scores.own.mean())} are right.",
        advice=f"{advice}, or train with a loss on every step's answer.",
        avoided=avoided,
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
    # A changed answer is not always a lost one, so without labels it takes more.
    if not scores.exceeds(last - scores.own, 0.02 if scores.has_labels else 0.1):
        return None
    at_once = float((result.answered["steps"] <= 2).mean())
    collapsed = result.rule.needs_gates and at_once >= 2 / 3 and result.max_steps > 3
    lead = (
        f"Its gate has collapsed: {share(at_once)} stop within two steps"
        if collapsed
        else "It stops too early"
    )
    at_last = f", and {share(last.mean())} would be after the last step" if scores.has_labels else ""
    return Finding(
        kind="collapsed" if collapsed else "stops-too-early",
        message=f"{lead}. {share(scores.own.mean())}{scores.are_right} where it stops{at_last}.",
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
                message=f"It goes on after the answer is settled: on these examples, stopping at a confidence of {threshold:g}, {share(accuracy)}{scores.are_right} in {fewer.mean():.1f} steps, against its {share(scores.own.mean())} in {steps.mean():.1f}.",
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
    sure = (result.signals["confidence"][at_stop] >= SURE) & scores.judged
    wrong = sure & ~scores.right[at_stop]
    if not sure.any() or not scores.exceeds(wrong[sure] - (1 - SURE), 0.1, rows=result.owners[sure]):
        return None
    return Finding(
        kind="overconfident",
        message=f"It is sure of itself and wrong: of the guesses that are at least {SURE:.0%} confident at the stop, {share(wrong[sure].mean())} {'are wrong' if scores.has_labels else 'are given up by the last step'}.",
        advice="Do not stop by confidence without calibrate, and check that these examples are like those it was trained on.",
        evidence={"wrong": float(wrong[sure].mean())},
        examples=some(result.owners[wrong]),
    )
