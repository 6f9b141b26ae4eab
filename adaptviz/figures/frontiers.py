"""What each method gets for its steps, over its costs and seeds."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from adaptviz.analysis.estimates import Estimate, mean_of
from adaptviz.analysis.measures import Paired
from adaptviz.analysis.series import curves, rule_title
from adaptviz.chart import Axis, Chart, Series
from adaptviz.core.training_run import UNLABELLED, TrainingRun
from adaptviz.errors import InputError
from adaptviz.figures.compare import (
    BANDS,
    STEPS,
    WHISKERS,
    Results,
    accuracy_title,
    conditions,
    effort_title,
    points,
    seed_lists,
)
from adaptviz.figures.palette import Look, faded, looks
from adaptviz.figures.plotly_figures import draw
from adaptviz.halting import Rule

AGREEMENT = "Same answer as the last step (%)"


class _Point(NamedTuple):
    name: str
    rule: Rule
    effort: Estimate
    score: Estimate


def frontier(evaluations: Results | Sequence[TrainingRun], *, cost: bool = False) -> go.Figure:
    """Accuracy against steps, or cost: a curve for each method through its ponder costs, thresholds or depths.

    Evaluations are measured on the examples that they share. Seeds of one set-up make one point, in a
    band of their range. Without labels, the score is agreement with the last step. A training run counts
    as it stood at its last record.
    """
    return draw(frontier_chart(evaluations, cost=cost))


def frontier_chart(evaluations: Results | Sequence[TrainingRun], *, cost: bool = False) -> Chart:
    """The description of `frontier`."""
    given: list[Any] = list(evaluations) if isinstance(evaluations, Iterable) else [evaluations]
    if given and all(isinstance(each, TrainingRun) for each in given):
        if cost:
            raise InputError("A training run has no costs, so it can only be shown in steps.")
        return _chart(
            _of_training(given), Axis(STEPS), Axis(accuracy_title([])), "At each run’s last record."
        )
    results = [run for runs in seed_lists(given) for run in runs]
    found, paired = curves(results, cost=cost), Paired.of(results)
    if not paired.score:
        raise InputError(f"{paired.lacks('accuracy')} {paired.lacks('agreement')}")
    methods = [
        (curve.name, [_Point(p.name, p.rule, p.effort, p.score) for p in curve.points if p.score])
        for curve in found
    ]
    y = accuracy_title(results) if paired.score == "accuracy" else AGREEMENT
    return _chart(methods, Axis(effort_title(results, cost)), Axis(y), *_unshared(paired))


def _unshared(paired: Paired) -> list[str]:
    return [f"Left out: up to {paired.unshared:,} examples that not all share."] if paired.unshared else []


def _of_training(runs: Sequence[TrainingRun]) -> list[tuple[str, list[_Point]]]:
    """Runs under one rule and cost are seeds."""
    if len({(run.data, *run.groups, *run.group_of.tolist()) for run in runs}) > 1:
        raise InputError(
            "These runs were measured on different examples, so they have no frontier in common."
        )
    if any((run.right[-1] == UNLABELLED).all() for run in runs):
        raise InputError("A frontier needs accuracy, and this probe has no labels.")
    methods: dict[str, list[_Point]] = {}
    for rule in dict.fromkeys(run.rule for run in runs):
        seeds = [run for run in runs if run.rule == rule]
        steps = np.stack([run.steps[-1].float().mean(1).numpy() for run in seeds])
        right = np.stack([run.right[-1].numpy() for run in seeds])
        effort = mean_of(steps, unit="steps", data=runs[0].data)
        score = mean_of(np.where(right == UNLABELLED, np.nan, right), kind="share", unit="right")
        methods.setdefault(rule.label, []).append(_Point(seeds[0].model, rule, effort, score))
    return [(name, sorted(own, key=lambda point: point.effort.value)) for name, own in methods.items()]


def _chart(methods: Sequence[tuple[str, list[_Point]]], x: Axis, y: Axis, *notes: str) -> Chart:
    styles = looks([own[0].rule for _, own in methods])
    series = [s for (name, own), look in zip(methods, styles, strict=True) for s in _curve(name, own, look)]
    efforts = [point.effort for _, own in methods for point in own]
    dots = ["Small dots are single seeds."] if any(effort.by_seed for effort in efforts) else []
    score = "Agreement" if y.title == AGREEMENT else "Accuracy"
    title = f"{score} against {'cost' if 'cost' in x.title else 'steps'}"
    said = conditions(efforts, WHISKERS, BANDS, *dots, *notes)
    return Chart("frontier", title, "Up and to the left is better.", series, x=x, y=y, conditions=said)


def _curve(name: str, own: Sequence[_Point], look: Look) -> list[Series]:
    line = points(name, [point.effort for point in own], [point.score for point in own], look)
    hover = [f"{p.name} ({_setting(p.rule)})\n{p.score.brief}\n{p.effort.brief}" for p in own]
    line = line._replace(style="line", size=8, hover=hover)
    if not any(point.score.by_seed for point in own):
        return [line]
    scores = [[100 * value for value in point.score.by_seed or [point.score.value]] for point in own]
    x = [value for point in own for value in point.effort.by_seed]
    y = [100 * value for point in own for value in point.score.by_seed]
    seeds = Series(f"{name}: one seed", y, "dot", faded(look.color, 0.55), x, marker="circle", size=4)
    band = list(map(min, scores)), list(map(max, scores))
    return [line._replace(band=band), seeds._replace(group=name, shown="unnamed")]


def _setting(rule: Rule) -> str:
    return f"{rule.penalty} {getattr(rule, rule.penalty):g}" if rule.penalty else rule_title(rule)


def steps_against_cost(results: Results, *, cost: bool = False) -> go.Figure:
    """Against the ponder cost of training. Those are evenly spaced, so that 0 has a place.

    Seeds make one point, in a band of their range.
    """
    every = [run for runs in seed_lists(results) for run in runs]
    priced = [run for run in every if run.rule.ponder_cost is not None and not run.details.get("control")]
    prices = sorted({run.rule.ponder_cost or 0.0 for run in priced})
    methods, series = curves(priced, cost=cost) if priced else [], []
    for curve, look in zip(methods, looks([curve.points[0].rule for curve in methods]), strict=True):
        at: dict[int, list[float]] = {}
        for point in sorted(curve.points, key=lambda point: point.rule.ponder_cost or 0.0):
            seeds = point.effort.by_seed or [point.effort.value]
            at.setdefault(prices.index(point.rule.ponder_cost or 0.0), []).extend(seeds)
        means = [sum(seeds) / len(seeds) for seeds in at.values()]
        band = list(map(min, at.values())), list(map(max, at.values()))
        line = Series(curve.name, means, "line", look.color, list(at), look.dash, look.marker, 7)
        series.append(line._replace(band=band) if band[0] != band[1] else line)
    efforts = [point.effort for curve in methods for point in curve.points]
    return draw(
        Chart(
            "cost",
            f"{'Cost' if cost else 'Steps'} against ponder cost",
            "",
            series,
            x=Axis("Ponder cost τ", ticks=[(place, f"{price:g}") for place, price in enumerate(prices)]),
            y=Axis(effort_title(priced, cost), from_zero=True),
            conditions=conditions(efforts, BANDS, *(_unshared(Paired.of(priced)) if priced else ())),
        )
    )
