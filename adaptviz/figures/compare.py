"""Figures that set evaluations side by side. With `cost=True`, cost stands in for steps.

Where a function takes `results`, each is an evaluation, or a list with one for each seed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from adaptviz.analysis.estimates import Estimate
from adaptviz.analysis.grouping import by_position
from adaptviz.analysis.measures import Paired, Runs, estimate, listed
from adaptviz.analysis.series import distinct_names
from adaptviz.chart import Axis, Chart, Series
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.figures.axes import numbered_axis, short
from adaptviz.figures.palette import Look, looks
from adaptviz.figures.plotly_figures import draw

Results = Evaluation | Iterable[Runs]
STEPS, ACCURACY = "Mean steps", "Accuracy (%)"
WHISKERS, BANDS = "Whiskers are 95% intervals.", "A band is the seeds’ range."
FEWEST_OF_A_LENGTH = 10


class _Model(NamedTuple):
    runs: list[Evaluation]
    name: str
    look: Look


def seed_lists(results: Results) -> list[list[Evaluation]]:
    """What a figure was given, as a list of seeds for each model."""
    given: Iterable[Any] = (
        results if isinstance(results, Iterable) and not isinstance(results, str) else [results]
    )
    return [listed(runs, "This figure") for runs in given]


def _models(groups: Sequence[list[Evaluation]]) -> list[_Model]:
    return list(map(_Model, groups, distinct_names(groups), looks([runs[0].rule for runs in groups])))


def banded(name: str, x: Sequence[float], seeds: ArrayLike, look: Look, **more: Any) -> Series:
    """The mean of the seeds' values [seeds, places], over their range."""
    each = np.asarray(seeds, float)
    band = (short(each.min(0)), short(each.max(0))) if len(each) > 1 else None
    line = Series(name, short(each.mean(0)), "line", look.color, list(x), look.dash, look.marker, 6, band)
    return line._replace(**more)


def conditions(estimates: Sequence[Estimate], *more: str) -> str:
    """What these figures rest on, said once where they agree."""
    if not estimates:
        return ""
    sets = dict.fromkeys(replace(each, by_seed=()).conditions for each in estimates)
    fewest, most = min(each.seeds for each in estimates), max(each.seeds for each in estimates)
    seeds = f"{fewest} to {most} seeds" if fewest < most else f"{most} seeds" if most > 1 else "One run"
    said = [f"Measured {', or '.join(sets)}.", f"{seeds}{' each' * (len(estimates) > 1)}."]
    return " ".join([*said, *(text for text in more if text != BANDS or most > 1)])


def effort_of(runs: Sequence[Evaluation], cost: bool) -> Estimate:
    return estimate(runs, "cost" if cost else "steps")


def effort_title(results: Sequence[Evaluation], cost: bool) -> str:
    if cost:
        return cost_title(results, "Mean cost")
    return STEPS if all(result.positions is None for result in results) else "Mean steps of a position"


def cost_title(results: Sequence[Evaluation], lead: str = "Cost") -> str:
    """With the costs' unit, which must be one."""
    units = {result.details.get("cost_unit", "") for result in results}
    if len(units) > 1:
        raise InputError(
            "These evaluations count their costs in different units, so only their steps can be compared."
        )
    return f"{lead} ({units.pop()})" if any(units) else lead


def accuracy_title(results: Sequence[Evaluation]) -> str:
    return "Positions right (%)" if any(map(by_position, results)) else ACCURACY


def cost_by_step(result: Evaluation) -> list[float]:
    """[N]: the mean cost of stopping at each step."""
    if result.costs is None:
        raise InputError(Paired.of([result]).lacks("cost"))
    return list(result.costs.mean(0, np.float64).cumsum()[1:].tolist())


def points(name: str, efforts: Sequence[Estimate], scores: Sequence[Estimate], look: Look) -> Series:
    """Scores in percent against steps or cost, with the intervals of both."""
    return Series(
        name,
        [100 * score.value for score in scores],
        "dot",
        look.color,
        [effort.value for effort in efforts],
        look.dash,
        look.marker,
        size=11,
        interval=([100 * score.low for score in scores], [100 * score.high for score in scores]),
        x_interval=([effort.low for effort in efforts], [effort.high for effort in efforts]),
        hover=[f"{name}\n{s.brief}\n{e.brief}" for e, s in zip(efforts, scores, strict=True)],
    )


def accuracy_against_steps(results: Results, *, cost: bool = False) -> go.Figure:
    """One point a model, with 95% intervals. `frontier` joins a method's points into a curve."""
    groups = seed_lists(results)
    models = _models([runs for runs in groups if runs[0].accuracy is not None])
    efforts, every = [effort_of(m.runs, cost) for m in models], [r for m in models for r in m.runs]
    series = [
        points(model.name, [effort], [estimate(model.runs)], model.look)
        for model, effort in zip(models, efforts, strict=True)
    ]
    unjudged = distinct_names([runs for runs in groups if runs[0].accuracy is None])
    left_out = [f"Left out, having no labels: {', '.join(unjudged)}."] if unjudged else []
    axes: Any = {"x": Axis(effort_title(every, cost)), "y": Axis(accuracy_title(every))}
    title, said = f"Accuracy against {'cost' if cost else 'steps'}", conditions(efforts, WHISKERS, *left_out)
    return draw(Chart("accuracy", title, "", series, **axes, conditions=said))


def halting_distributions(results: Results, *, cost: bool = False) -> go.Figure:
    """The share that stops at each step. Many steps, seeds, or costs are drawn as lines."""
    models, series = _models(seed_lists(results)), []
    every = [run for model in models for run in model.runs]
    last = max((run.max_steps for run in every), default=1)
    for runs, name, look in models:
        own = max(run.max_steps for run in runs)
        stops = [run.answered["steps"] for run in runs]
        shares = [100 * np.bincount(each, minlength=own + 1)[1:] / len(each) for each in stops]
        line = banded(name, cost_by_step(runs[0]) if cost else range(1, own + 1), shares, look)
        series.append(
            line if cost or last > 24 or len(every) > min(3, len(models)) else line._replace(style="bar")
        )
    return draw(
        Chart(
            "distributions",
            "Where each model stops",
            "",
            series,
            x=Axis(cost_title(every)) if cost else numbered_axis(last),
            y=Axis("Share of the stops (%)"),
            conditions=conditions([effort_of(model.runs, cost) for model in models], BANDS),
        )
    )


def steps_against_length(results: Results, *, cost: bool = False) -> go.Figure:
    """Against the length of each question's program. Lengths with few questions are left out."""
    models, series = _models(seed_lists(results)), []
    for runs, name, look in models:
        paired = Paired.of(runs)
        if cost and (reason := paired.lacks("cost")):
            raise InputError(reason)
        sample = paired.sample("cost" if cost else "steps")
        lengths = runs[0].table["program_length"].iloc[paired.rows[0]].to_numpy(float, na_value=np.nan)
        known, sizes = np.unique(lengths[~np.isnan(lengths)], return_counts=True)
        shown = known[sizes >= min(FEWEST_OF_A_LENGTH, sizes.max(initial=0))].tolist()
        means = np.reshape([sample.part(lengths == length).by_seed for length in shown], (-1, len(runs)))
        rhos = [rho for run in runs if (rho := run.length_correlation()) is not None]
        series.append(
            banded(f"{name} (ρ = {np.mean(rhos):.2f})" if rhos else name, shown, means.T, look, group=name)
        )
    few = f"Lengths with under {FEWEST_OF_A_LENGTH} questions are left out."
    return draw(
        Chart(
            "length",
            f"{'Cost' if cost else 'Steps'} against program length",
            "",
            series,
            x=Axis("Functions in the question’s program"),
            y=Axis(effort_title([run for model in models for run in model.runs], cost), from_zero=True),
            conditions=conditions([effort_of(model.runs, cost) for model in models], BANDS, few),
        )
    )


def learning_curves(results: Results, measure: str = "accuracy") -> go.Figure:
    """`accuracy` or `mean_steps` over the last training stage: the mean of the seeds, and their range."""
    series, scale, seeds = [], 100 if measure == "accuracy" else 1, set()
    for runs, name, look in _models(seed_lists(results)):
        if curves := [c for run in runs for c in run.details.get("curves", []) if c and measure in c[0]]:
            seen = [point["examples"] for point in min(curves, key=len)]
            values = [[scale * point[measure] for point in curve[: len(seen)]] for curve in curves]
            series.append(banded(name, seen, values, look, size=4))
            seeds.add(len(curves))
    title = ACCURACY if measure == "accuracy" else STEPS
    said = "Measured during training, on its own small held-out set. Runs of each: "
    said += f"{' or '.join(map(str, sorted(seeds)))}. {BANDS if seeds - {1} else ''}"
    return draw(
        Chart(
            "curves",
            f"{title.removesuffix(' (%)')} while learning to halt",
            "",
            series,
            x=Axis("Examples seen"),
            y=Axis(title),
            conditions=said.strip() if series else "",
        )
    )
