"""What other rules make of one model's steps, at every threshold."""

from dataclasses import replace
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import plotly.graph_objects as go

from adaptviz.analysis.replay import replayable_rules, sweep
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_replay import guesses, kept_signal
from adaptviz.errors import InputError
from adaptviz.figures.base import Mark, figure, line, text
from adaptviz.figures.compare import DASHES, points
from adaptviz.figures.measures import accuracy_title, effort, effort_title, judged
from adaptviz.figures.palette import NEUTRAL
from adaptviz.halting import Fixed, Rule, Threshold


def rule_title(rule: Rule) -> str:
    """Its label, with its threshold if it has one."""
    if rule == Fixed():
        return "Every step"
    return f"{rule.label} {rule.threshold:g}" if isinstance(rule, Threshold) else rule.label


def _score(replayed: Evaluation, full_depth: Evaluation) -> float:
    """Accuracy in percent, or without right answers, agreement with the last step."""
    return 100 * float(judged(replayed, full_depth if replayed.accuracy is None else None).mean())


class _Point(NamedTuple):
    effort: float
    score: float
    title: str

    @classmethod
    def of(cls, replayed: Evaluation, full_depth: Evaluation, cost: bool) -> "_Point":
        return cls(
            effort(replayed, cost).mean(), _score(replayed, full_depth), text(rule_title(replayed.rule))
        )


@lru_cache(maxsize=4)
def _sweeps(result: Evaluation, cost: bool) -> dict[str, tuple[Threshold, list[_Point]]]:
    full_depth = result.replay(Fixed())
    return {
        label: (rule, [_Point.of(replayed, full_depth, cost) for replayed in sweep(result, rule)])
        for label, rule in replayable_rules(result).items()
        if kept_signal(result, rule) is not None  # any other would read every trace for each point
    }


def _curves(result: Evaluation, marked: list[Evaluation], cost: bool) -> list[Mark]:
    """Each passes through the marked thresholds of its rule. They often coincide, so their dashes differ."""
    marks, full_depth = [], result.replay(Fixed())
    for (label, (rule, swept)), dash in zip(_sweeps(result, cost).items(), cycle(DASHES)):
        on_it = [
            _Point.of(replayed, full_depth, cost)
            for replayed in marked
            if isinstance(replayed.rule, Threshold)
            and replace(replayed.rule, threshold=rule.threshold) == rule
        ]
        x, y, titles = zip(*sorted([*swept, *on_it]), strict=True)
        marker = {"color": rule.color, "symbol": rule.symbol, "size": 5}
        marks.append(line(label, x, y, rule.color, dash, hovertext=titles, marker=marker))
    return marks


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
    own = result.rule
    marked: list[tuple[str, Evaluation, Mark]] = [
        (f"Its own rule ({own.label})", result, {"color": own.color, "symbol": own.symbol})
    ]
    for label, variant in own.variants().items():
        if any(variant == known for known, _ in result.outcomes):
            marked.append((label, result.replay(variant), {"color": own.color, "symbol": "square-open"}))
    if chosen:
        ring = {"color": chosen.rule.color, "symbol": "circle-open", "size": 20}
        marked.append((f"Your choice: {rule_title(chosen.rule)}", chosen, ring))
    if calibrated:
        frame = {"color": calibrated.color, "symbol": "diamond-open", "size": 20}
        marked.append((f"Calibrated: {rule_title(calibrated)}", result.replay(calibrated), frame))
    curves = _curves(result, [replayed for _, replayed, _ in marked], cost)
    if result.accuracy is not None:
        marked.append(("Oracle", result.oracle(), {"color": NEUTRAL, "symbol": "star", "size": 14}))
    marks = [_point(name, replayed, marker, cost) for name, replayed, marker in marked]
    title = accuracy_title([result]) if result.accuracy is not None else "Same answer as the last step (%)"
    y = _score_axis(title, [mark["y"][0] for mark in marks], [y for curve in curves for y in curve["y"]])
    return figure(
        f"Other rules on the steps of {text(result.model)}",
        [*curves, *marks],
        effort_title([result], cost),
        y,
        500,
    )


def _point(name: str, replayed: Evaluation, marker: Mark, cost: bool) -> Mark:
    if replayed.accuracy is not None:
        return points(name, [replayed], marker, cost)
    x, y = effort(replayed, cost).mean(), _score(replayed, replayed.replay(Fixed()))
    return line(name, [x], [y], marker["color"], mode="markers", marker={"size": 11} | marker)


def _score_axis(title: str, marked: list[float], on_curves: list[float]) -> Mark:
    """The cheapest thresholds can be so bad that they would squeeze all else into one line."""
    top = max(*marked, *on_curves)
    margin = max(2.0, (top - min(marked)) / 2)
    if min(on_curves) >= min(marked) - 2 * margin:
        return {"title": title}
    return {"title": f"{title}; curves go on below", "range": [min(marked) - margin, top + margin / 4]}
