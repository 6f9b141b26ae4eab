"""Training runs as Plotly figures and as a table, for export."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from adaptviz.core.training_run import TrainingRun
from adaptviz.errors import InputError
from adaptviz.figures.base import Mark, figure, line, text
from adaptviz.figures.palette import INDIGO
from adaptviz.figures.run_data import curves, names_and_colors, omissions, shown_groups, step_series


def training_figures(
    runs: TrainingRun | Sequence[TrainingRun], update: int | None = None
) -> dict[str, go.Figure]:
    """By title: "Stops" and "Gates" as they stood at `update`, by default the last, and each curve over training."""
    runs = list(runs) if isinstance(runs, list | tuple) else [runs]  # type: ignore[list-item]
    if not runs or not all(isinstance(run, TrainingRun) for run in runs):
        raise InputError("Give one or more training runs, as from adaptviz.TrainingRun.load.")
    records = [len(run.updates) - 1 if update is None else run.record_at(update) for run in runs]
    figures = {"Stops": _heatmaps(runs, records)}
    if marks := _gate_marks(runs, records):
        figures["Gates"] = figure(
            "The gate, and each step's accuracy", marks, "Step", {"range": [-0.02, 1.02]}
        )
    for curve in curves(runs):
        marks = [line(one.name, one.x, one.y, one.color, mode="lines") for one in curve.lines]
        figures[curve.title] = figure(
            f"{text(curve.title)} over training", marks, "Update", text(curve.title)
        )
    return figures


def _heatmaps(runs: Sequence[TrainingRun], records: Sequence[int]) -> go.Figure:
    rows = list(dict.fromkeys(run.groups[row] for run in runs for row in shown_groups(run)))
    marks, titles, axes = [], [], dict[str, Any]()
    for i, (run, record, (name, _)) in enumerate(zip(runs, records, names_and_colors(runs), strict=True)):
        shares = dict(zip(run.groups, (100 * run.only([record]).stops()[0]).tolist(), strict=True))
        axis, left, width = f"{i + 1 if i else ''}", i / len(runs), 0.95 / len(runs)
        marks.append(
            {
                "type": "heatmap",
                "name": text(name),
                "z": [shares.get(row, [None] * run.max_steps) for row in rows],
                "x": list(range(1, run.max_steps + 1)),
                "y": list(range(len(rows))),
                "xaxis": f"x{axis}",
                "zmin": 0,
                "zmax": 100,
                "colorscale": [[0, "rgba(86,110,170,0.05)"], [1, INDIGO]],
                "showscale": not i,
                "colorbar": {"title": {"text": "Share of the row (%)", "side": "right"}, "thickness": 10},
            }
        )
        axes[f"xaxis{axis}"] = {
            "title": "Step",
            "domain": [left, left + width],
            "anchor": "y",
            "showgrid": False,
        }
        place = {
            "x": left + width / 2,
            "xref": "paper",
            "xanchor": "center",
            "y": 1,
            "yref": "paper",
            "yanchor": "bottom",
        }
        titles.append(
            place
            | {"text": f"<b>{text(name)}</b><br>update {int(run.updates[record]):,}", "showarrow": False}
        )
    y = {
        "tickvals": list(range(len(rows))),
        "ticktext": [text(row) for row in rows],
        "range": [len(rows) - 0.5, -0.5],
        "showgrid": False,
    }
    title = "<br>".join(
        ["The step at which each group stops", *(note for run in runs for note in omissions(run))]
    )
    layout = {"annotations": titles, "margin": {"l": 10, "r": 10, "t": 90, "b": 10}}
    return figure(title, marks, axes.pop("xaxis"), y, 150 + max(180, 16 * len(rows)), **layout, **axes)


def _gate_marks(runs: Sequence[TrainingRun], records: Sequence[int]) -> list[Mark]:
    dashes = {"line": "solid", "dash": "dash", "dot": "dot"}
    return [
        line(
            f"{name}, update {int(run.updates[record]):,}: {series['name']}",
            range(1, run.max_steps + 1),
            series["records"][0],
            color,
            dashes[series["style"]],
            mode="lines",
            legendgroup=text(name),
        )
        for run, record, (name, color) in zip(runs, records, names_and_colors(runs), strict=True)
        for series in step_series(run.only([record]))
    ]


def training_table(runs: Sequence[TrainingRun]) -> pd.DataFrame:
    """A row for each record of each run, with every curve and each group's mean steps."""
    tables = []
    for run, (name, _) in zip(runs, names_and_colors(runs), strict=True):
        columns = {"run": name, "update": run.updates, "mean_steps": run.mean_steps, "accuracy": run.accuracy}
        columns |= {f"term: {term}": values for term, values in run.terms.items()}
        columns |= {
            f"steps: {group}": row for group, row in zip(run.groups, run.group_steps().T, strict=True)
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
