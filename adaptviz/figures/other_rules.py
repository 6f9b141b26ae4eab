"""What other rules make of one model's steps, at every threshold."""

from dataclasses import replace
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import plotly.graph_objects as go

from adaptviz.analysis.measures import Measure, Paired, estimate
from adaptviz.analysis.replay import replayable_rules, sweep
from adaptviz.analysis.series import rule_title
from adaptviz.chart import Axis, Chart, Series
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_replay import guesses, kept_signal
from adaptviz.errors import InputError
from adaptviz.figures.compare import WHISKERS, accuracy_title, conditions, effort_of, effort_title, points
from adaptviz.figures.frontiers import AGREEMENT
from adaptviz.figures.palette import DASHES, NEUTRAL, Look
from adaptviz.figures.plotly_figures import draw
from adaptviz.halting import Rule, Threshold


def _score(result: Evaluation) -> Measure:
    return "agreement" if result.accuracy is None else "accuracy"


class _Point(NamedTuple):
    effort: float
    score: float
    title: str

    @classmethod
    def of(cls, replayed: Evaluation, cost: bool) -> "_Point":
        sample = Paired.of([replayed]).sample
        effort, score = sample("cost" if cost else "steps").mean, 100 * sample(_score(replayed)).mean
        return cls(effort, score, rule_title(replayed.rule))


@lru_cache(maxsize=4)
def _sweeps(result: Evaluation, cost: bool) -> dict[str, tuple[Threshold, list[_Point]]]:
    return {
        label: (rule, [_Point.of(replayed, cost) for replayed in sweep(result, rule)])
        for label, rule in replayable_rules(result).items()
        if kept_signal(result, rule) is not None  # any other would read every trace for each point
    }


def _curves(result: Evaluation, marked: list[Evaluation], cost: bool) -> list[Series]:
    """Each passes through the marked thresholds of its rule. They often coincide, so their dashes differ."""
    series = []
    for (label, (rule, swept)), dash in zip(_sweeps(result, cost).items(), cycle(DASHES)):
        on_it = [
            _Point.of(replayed, cost)
            for replayed in marked
            if isinstance(replayed.rule, Threshold)
            and replace(replayed.rule, threshold=rule.threshold) == rule
        ]
        every = sorted([*swept, *on_it])
        x, y, _ = zip(*every, strict=True)
        hover = [f"{point.title}\n{point.score:.2f}% at {point.effort:.3g}" for point in every]
        series.append(Series(label, y, "line", rule.color, x, dash, rule.symbol, hover=hover))
    return series


def rule_replay(
    result: Evaluation,
    chosen: Evaluation | None = None,
    *,
    calibrated: Rule | None = None,
    cost: bool = False,
) -> go.Figure:
    """A curve for each threshold rule, and points for its own rule and the oracle.

    `chosen`, a replay of `result`, is ringed; `calibrated`, a rule from `calibrate`, is marked.
    """
    if not isinstance(result, Evaluation):
        raise InputError(f"rule_replay needs one Evaluation, not a {type(result).__name__}.")
    guesses(result)  # says so if the later steps never ran
    own, said = result.rule, conditions([effort_of([result], cost)], WHISKERS)

    def point(name: str, replayed: Evaluation, color: str, marker: str, size: int = 11) -> Series:
        effort, score = effort_of([replayed], cost), estimate(replayed, _score(result))
        return points(name, [effort], [score], Look(color, "", marker))._replace(size=size)

    replays, marks = [result], [point(f"Its own rule ({own.label})", result, own.color, own.symbol)]
    for label, variant in own.variants().items():
        if any(variant == known for known, _ in result.outcomes):
            marks.append(point(label, result.replay(variant), own.color, "square-open"))
    for lead, replayed, marker in (
        ("Your choice", chosen, "circle-open"),
        ("Calibrated", calibrated and result.replay(calibrated), "diamond-open"),
    ):
        if replayed:
            replays.append(replayed)
            marks.append(
                point(f"{lead}: {rule_title(replayed.rule)}", replayed, replayed.rule.color, marker, 20)
            )
    marks.append(point("Oracle", result.oracle(), NEUTRAL, "star", 14))
    curves = _curves(result, replays, cost)
    y = _score_axis(accuracy_title([result]) if _score(result) == "accuracy" else AGREEMENT, marks, curves)
    title, x = f"Other rules on the steps of {result.model}", Axis(effort_title([result], cost))
    return draw(Chart("replay", title, "", [*curves, *marks], x=x, y=y, conditions=said))


def _score_axis(title: str, marks: list[Series], curves: list[Series]) -> Axis:
    """The cheapest thresholds can be so bad that they would squeeze all else into one line."""
    marked, on_curves = ([y or 0.0 for series in part for y in series.values] for part in (marks, curves))
    top = max(*marked, *on_curves)
    margin = max(2.0, (top - min(marked)) / 2)
    if min(on_curves) >= min(marked) - 2 * margin:
        return Axis(title)
    return Axis(f"{title}; curves go on below", (min(marked) - margin, top + margin / 4))
