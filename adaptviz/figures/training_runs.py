"""What is shown of training runs: in the browser, as figures, and as a table."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from adaptviz.analysis.estimates import FEWEST_EXAMPLES, counted
from adaptviz.chart import Axis, Cells, Chart, Heatmap, Series
from adaptviz.core.training_run import TrainingRun
from adaptviz.errors import InputError
from adaptviz.figures.axes import chart_data, numbered_axis, short
from adaptviz.figures.palette import AMBER, INDIGO, SERIES
from adaptviz.figures.plotly_figures import draw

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


def names_and_colors(runs: Sequence[TrainingRun]) -> list[tuple[str, str]]:
    """Each run has its model's name and its rule's colour, unless an earlier run has them."""
    styles: dict[str, str] = {}
    for number, run in enumerate(runs, 1):
        free = [color for color in (run.rule.color, *SERIES) if color not in styles.values()]
        styles[f"{run.model} ({number})" if run.model in styles else run.model] = [*free, run.rule.color][0]
    return list(styles.items())


def _probe(run: TrainingRun) -> str:
    return f"{len(run.group_of):,} examples" + (f" ({run.data})" if run.data else "")


def _conditions(runs: Sequence[TrainingRun]) -> str:
    return f"Measured on a probe of {', or of '.join(dict.fromkeys(map(_probe, runs)))}. Single runs, with no interval."


def curves(runs: Sequence[TrainingRun]) -> list[Chart]:
    """Steps, accuracy and every loss term over training, for each run that has it."""
    found: dict[tuple[str, str], list[Series]] = {}
    for run, (name, color) in zip(runs, names_and_colors(runs), strict=True):
        quantities = {
            ("Mean steps", "A fall to 1 that never recovers is a collapsed gate."): run.mean_steps,
            ("Accuracy (%)", "Of the probe's answers, where the rule stops."): 100 * run.accuracy,
        }
        for term, values in run.terms.items():
            quantities[_TERMS.get(term, (f"Logged: {term}", "Its mean since the record before."))] = values
        for about, values in quantities.items():
            if values.isfinite().any():
                line = Series(name, short(values.tolist()), "curve", color, run.updates.tolist())
                found.setdefault(about, []).append(line)
    x = Axis("Update", from_zero=True)
    return [
        Chart("curve", title, caption, lines, x=x, y=Axis(from_zero=True))
        for (title, caption), lines in found.items()
    ]


def _folded(run: TrainingRun) -> TrainingRun:
    """With the groups that are too small to judge as one last row, unless all are."""
    small = run.group_of.bincount() < FEWEST_EXAMPLES
    if small.all() or not small.any():
        return run
    kept = list(compress(run.groups, (~small).tolist()))
    rows = ((~small).cumsum(0) - 1).masked_fill(small, len(kept))
    label = f"({counted(int(small.sum()), 'small group')})"
    return replace(run, groups=[*kept, label], group_of=rows[run.group_of.long()])


def _shown_groups(run: TrainingRun) -> list[int]:
    """The heatmap's rows: all groups, or the largest."""
    return sorted(run.group_of.bincount().argsort(descending=True, stable=True)[:MOST_GROUPS].tolist())


def _omissions(run: TrainingRun) -> list[str]:
    count = len(run.groups)
    return [f"The {MOST_GROUPS} largest of {count:,} groups are shown."] if count > MOST_GROUPS else []


def _gate_chart(run: TrainingRun, record: int, color: str) -> Chart:
    """The gate and each step's accuracy at one record. A run without gates or labels lacks those lines."""
    low, median, high = run.gates.unbind(-1)
    lines = (
        (Series("gate, median", [], "line", color), median),
        (Series("90th percentile", [], "dash", color), high),
        (Series("10th percentile", [], "dash", color), low),
        (Series("accuracy of the step's own guess", [], "dot", AMBER), run.step_accuracy),
    )
    series = [line._replace(values=short(of[record].tolist())) for line, of in lines if of.isfinite().any()]
    title, caption = "Accuracy at each step", "The stop is the median."
    if median.isfinite().any():
        title, caption = (
            "The gate at each step",
            f"If the dashed lines meet, the gate ignores the example. {caption}",
        )
    return Chart("gates", title, caption, series, x=numbered_axis(run.max_steps))


def training_data(runs: Sequence[TrainingRun]) -> dict[str, Any]:
    """All that web/training.js draws."""
    thinned = [_folded(run.thinned(MOST_RECORDS)) for run in runs]
    sides = [
        _side(run, len(whole.updates), color) | {"name": name}
        for run, whole, (name, color) in zip(thinned, runs, names_and_colors(runs), strict=True)
    ]
    drawn = [*map(chart_data, curves(thinned))]
    updates = sorted({update for run in thinned for update in run.updates.tolist()})
    return {"id": zlib.crc32(repr(drawn).encode()), "updates": updates, "sides": sides, "curves": drawn}


def _side(run: TrainingRun, records: int, color: str) -> dict[str, Any]:
    rows, notes = _shown_groups(run), _omissions(run)
    if records > len(run.updates):
        notes.append(f"{len(run.updates)} of its {records:,} records are shown, evenly spaced.")
    if (broken := run.terms.get("probe: not a number")) is not None and (broken > 0).any():
        since = int(run.updates[broken > 0][0])
        notes.append(
            f"At update {since:,} some outputs became NaN. Those examples show as running to the last step."
        )
    gates = [_gate_chart(run, record, color) for record in range(len(run.updates))]
    return {
        "color": color,
        "about": f"{run.rule!r} on {_probe(run)}. {run.rule.explanation}",
        "notes": notes,
        "updates": run.updates.tolist(),
        "groups": [run.groups[row] for row in rows],
        "sizes": run.group_of.bincount()[rows].tolist(),
        "stops": (1000 * run.stops()[:, rows]).round().int().tolist(),
        "groupMeans": [*map(short, run.group_steps()[:, rows].tolist())],
        "meanSteps": short(run.mean_steps.tolist()),
        "medianStop": run.steps.flatten(1).median(1).values.tolist(),
        "accuracy": short(run.accuracy.tolist()),
        "gates": chart_data(gates[-1]),
        "series": [[series.values for series in chart.series] for chart in gates] if gates[-1].series else [],
    }


def training_figures(
    runs: TrainingRun | Sequence[TrainingRun], update: int | None = None
) -> dict[str, go.Figure]:
    """By title: "Stops" and "Gates" as they stood at `update`, by default the last, and each curve over training."""
    runs = list(runs) if isinstance(runs, list | tuple) else [runs]  # type: ignore[list-item]
    if not runs or not all(isinstance(run, TrainingRun) for run in runs):
        raise InputError("Give one or more training runs, as from adaptviz.TrainingRun.load.")
    records = [len(run.updates) - 1 if update is None else run.record_at(update) for run in runs]
    figures, said = {"Stops": draw(_heatmap([*map(_folded, runs)], records))}, _conditions(runs)
    if gates := [
        series._replace(
            name=f"{name}, update {int(run.updates[record]):,}: {series.name}",
            color=color,
            group=name,
            x=range(1, run.max_steps + 1),
        )
        for run, record, (name, color) in zip(runs, records, names_and_colors(runs), strict=True)
        for series in _gate_chart(run, record, color).series
    ]:
        title, x = "The gate, and each step's accuracy", numbered_axis(max(run.max_steps for run in runs))
        figures["Gates"] = draw(Chart("gates", title, "", gates, x=x, conditions=said))
    for curve in curves(runs):
        titled = curve._replace(title=f"{curve.title} over training", y=Axis(curve.title), conditions=said)
        figures[curve.title] = draw(titled)
    return figures


def _heatmap(runs: Sequence[TrainingRun], records: Sequence[int]) -> Heatmap:
    sizes: dict[str, list[int]] = {}
    panels = []
    for run in runs:
        for row in _shown_groups(run):
            sizes.setdefault(run.groups[row], []).append(int((run.group_of == row).sum()))
    for run, record, (name, _) in zip(runs, records, names_and_colors(runs), strict=True):
        shares = dict(zip(run.groups, (100 * run.only([record]).stops()[0]).tolist(), strict=True))
        values = [shares.get(row, [None] * run.max_steps) for row in sizes]
        panels.append(
            Cells(name, f"update {int(run.updates[record]):,}", values, numbered_axis(run.max_steps))
        )
    said = " ".join([_conditions(runs), *dict.fromkeys(note for run in runs for note in _omissions(run))])
    scale = Axis("Share of the row (%)", (0, 100))
    return Heatmap(
        "The step at which each group stops",
        panels,
        list(sizes),
        scale,
        INDIGO,
        sizes=list(sizes.values()),
        conditions=said,
    )


def training_table(runs: Sequence[TrainingRun]) -> pd.DataFrame:
    """A row for each record of each run, with every curve and each group's mean steps."""
    tables = []
    for run, (name, _) in zip(runs, names_and_colors(runs), strict=True):
        columns = {"run": name, "update": run.updates, "mean_steps": run.mean_steps, "accuracy": run.accuracy}
        columns |= {f"term: {term}": values for term, values in run.terms.items()}
        columns |= {
            f"steps: {group}": row for group, row in zip(run.groups, run.group_steps().T, strict=True)
        }
        columns |= {"measured on": _probe(run)}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
