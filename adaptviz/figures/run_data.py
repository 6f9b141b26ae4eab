"""What is shown of training runs, as plain data. The app's view and the exported figures both draw it."""

import math
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor

from adaptviz.core.training_run import TrainingRun
from adaptviz.figures.chart_axes import levels, numbered_axis
from adaptviz.figures.palette import AMBER, SERIES

MOST_GROUPS, MOST_RECORDS = 100, 200
"""That the view draws of a run. It says so when there are more."""

_TERMS = {
    "probe: answer loss": ("Answer loss", "What wrong answers add to the probe's loss."),
    "probe: halting penalty": (
        "Halting penalty",
        "What steps add, by each rule's own measure.",
    ),
    "probe: loss": ("Loss on the probe", "The rule's loss on the probe's examples."),
    "probe: not a number": (
        "Outputs that are NaN",
        "The share of the probe on which the network has broken down.",
    ),
}


class Line(NamedTuple):
    """One run's values over its updates. None leaves a gap."""

    name: str
    color: str
    x: list[int]
    y: list[float | None]


class Curve(NamedTuple):
    """One quantity over training, for each run that has it."""

    title: str
    caption: str
    lines: list[Line]


def gaps(values: Tensor) -> list[float | None]:
    """A row of numbers in four digits, with None for what is not finite."""
    return [float(f"{value:.4g}") if math.isfinite(value) else None for value in values.tolist()]


def names_and_colors(runs: Sequence[TrainingRun]) -> list[tuple[str, str]]:
    """Each run has its model's name and its rule's colour, unless an earlier run has them."""
    styles: dict[str, str] = {}
    for number, run in enumerate(runs, 1):
        free = [color for color in (run.rule.color, *SERIES) if color not in styles.values()]
        styles[f"{run.model} ({number})" if run.model in styles else run.model] = [*free, run.rule.color][0]
    return list(styles.items())


def curves(runs: Sequence[TrainingRun]) -> list[Curve]:
    """Steps, accuracy and every loss term."""
    found: dict[tuple[str, str], list[Line]] = {}
    for run, (name, color) in zip(runs, names_and_colors(runs), strict=True):
        quantities = {
            ("Mean steps", "A fall to 1 that never recovers is a collapsed gate."): run.mean_steps,
            ("Accuracy (%)", "Of the probe's answers, where the rule stops."): 100 * run.accuracy,
        }
        for term, values in run.terms.items():
            quantities[_TERMS.get(term, (f"Logged: {term}", "Its mean since the record before."))] = values
        for about, values in quantities.items():
            if values.isfinite().any():
                found.setdefault(about, []).append(Line(name, color, run.updates.tolist(), gaps(values)))
    return [Curve(*about, lines) for about, lines in found.items()]


def shown_groups(run: TrainingRun) -> list[int]:
    """The heatmap's rows: all groups, or the largest."""
    return sorted(run.group_of.bincount().argsort(descending=True, stable=True)[:MOST_GROUPS].tolist())


def omissions(run: TrainingRun) -> list[str]:
    """What the heatmap leaves out."""
    count = len(run.groups)
    return [f"The {MOST_GROUPS} largest of {count:,} groups are shown."] if count > MOST_GROUPS else []


def step_series(run: TrainingRun) -> list[dict[str, Any]]:
    """The lines over the steps. `records` holds each one's values [records][N]."""
    low, median, high = run.gates.unbind(-1)
    series = (
        ("gate, median", "line", None, median),
        ("90th percentile", "dash", None, high),
        ("10th percentile", "dash", None, low),
        ("accuracy of the step's own guess", "dot", AMBER, run.step_accuracy),
    )
    return [
        {"name": name, "style": style, "color": color, "records": [*map(gaps, values)]}
        for name, style, color, values in series
        if values.isfinite().any()
    ]


def moments(runs: Sequence[TrainingRun]) -> list[int]:
    """The updates at which the scrubber can stand."""
    return sorted({update for run in runs for update in run.thinned(MOST_RECORDS).updates.tolist()})


def training_data(runs: Sequence[TrainingRun]) -> dict[str, Any]:
    """All that web/training.js draws."""
    thinned = [run.thinned(MOST_RECORDS) for run in runs]
    sides = [
        _side(run, len(whole.updates)) | {"name": name, "color": color}
        for run, whole, (name, color) in zip(thinned, runs, names_and_colors(runs), strict=True)
    ]
    drawn = [*map(_plotted, curves(thinned))]
    return {"id": zlib.crc32(repr(drawn).encode()), "updates": moments(runs), "sides": sides, "curves": drawn}


def _plotted(curve: Curve) -> dict[str, Any]:
    values = [0.0, *(value for line in curve.lines for value in line.y if value is not None)]
    bottom, top = min(values), 1.05 * max(values) if any(values) else 1.0
    axis = {"bottom": bottom, "top": top, "levels": levels(bottom, top)}
    return curve._asdict() | axis | {"lines": [line._asdict() for line in curve.lines]}


def _side(run: TrainingRun, records: int) -> dict[str, Any]:
    rows, notes = shown_groups(run), omissions(run)
    if records > len(run.updates):
        notes.append(f"{len(run.updates)} of its {records:,} records are shown, evenly spaced.")
    shares = run.stops()[:, rows]
    gate = "If the dashed lines meet, the gate ignores the example. " if run.gates.isfinite().any() else ""
    return {
        "about": f"{run.rule!r} on {run.data or f'{len(run.group_of):,} examples'}. {run.rule.explanation}",
        "notes": notes,
        "updates": run.updates.tolist(),
        "steps": run.max_steps,
        "axis": numbered_axis(run.max_steps)._asdict(),
        "levels": levels(0, 1),
        "groups": [run.groups[row] for row in rows],
        "stops": (1000 * shares).round().int().tolist(),
        "groupMeans": [*map(gaps, run.group_steps()[:, rows])],
        "meanSteps": gaps(run.mean_steps),
        "medianStop": run.steps.flatten(1).median(1).values.tolist(),
        "accuracy": gaps(run.accuracy),
        "series": step_series(run),
        "seriesCaption": f"{gate}The stop is the median.",
    }
