"""Where each kind of example stops, for several models on one colour scale."""

import textwrap
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from adaptviz.analysis.costs import amount
from adaptviz.analysis.grouping import ROW_NAMES, Grouping, groupings
from adaptviz.analysis.stops import Order, Panel, Stops, stops
from adaptviz.core.evaluation import Evaluation
from adaptviz.figures.base import Mark, figure, text
from adaptviz.figures.measures import cost_by_step, cost_title, evaluations
from adaptviz.figures.palette import AMBER, INDIGO, NEUTRAL, VIOLET, faded

_SHARES = [[0, faded(INDIGO, 0.05)], [0.25, faded(INDIGO, 0.42)], [1, INDIGO]]
_DIFFERENCES = [[0, VIOLET], [0.5, faded(NEUTRAL, 0.05)], [1, AMBER]]


def _mark(panel: Panel, table: Stops) -> Mark:
    difference = table.difference
    width, unit = table.columns[0][1], " points" if difference else "%"
    return {
        "type": "heatmap",
        "name": text(panel.model),
        "z": panel.values,
        "x": [first + (width - 1) / 2 for first, _ in table.columns],
        "y": list(range(len(panel.values))),
        "colorscale": _DIFFERENCES if difference else _SHARES,
        "zmin": -100 if difference else 0,
        "zmax": 100,
        "xgap": 1,
        "ygap": 1,
        "text": [["<br>".join(map(text, textwrap.wrap(q or "", 50))) for q in row] for row in panel.examples],
        "hovertemplate": f"step %{{x}}: %{{z:.0f}}{unit}<br><i>%{{text}}</i><extra></extra>",
        "colorbar": {
            "title": {
                "text": "Difference (points)" if difference else "Share of the row (%)",
                "side": "right",
            },
            "thickness": 10,
            "lenmode": "pixels",
            "len": 170,
            "y": 1,
            "yanchor": "top",
        },
    }


def _step_axis(result: Evaluation, last: int, panels: int, cost: bool) -> dict[str, Any]:
    axis = {"range": [0.5, last + 0.5], "tickangle": 0, "ticks": "", "showgrid": False, "anchor": "y"}
    if not cost:
        return axis | {"title": "Step", "dtick": 1 + last * panels // 30}
    steps = range(1, result.max_steps + 1, 1 + last * panels // 10)
    reached = cost_by_step(result)
    return axis | {
        "title": cost_title([result], "Cost"),
        "tickvals": list(steps),
        "ticktext": [amount(reached[n - 1]) for n in steps],
    }


def step_heatmaps(
    results: Sequence[Evaluation],
    *,
    folded: bool = False,
    order: Order = "family",
    difference: bool = False,
    by: Grouping | None = None,
    cost: bool = False,
) -> go.Figure:
    """Kinds of example by the step at which they stop, a panel a model.

    by          "family", "group" (as `folded`), the right "answer", or for positions "position" or "token"
    order       "family" (by name), program "length", mean "steps", or the largest "difference" first
    difference  show each further model less the first
    cost        label the steps with what they have cost so far
    """
    results = evaluations(results)
    by = by or ("group" if folded else groupings(results)[0])
    return heatmap_figure(results, stops(results, by, order, difference), cost)


def heatmap_figure(results: Sequence[Evaluation], table: Stops, cost: bool = False) -> go.Figure:
    """The figure of a table that `stops` made of these results."""
    rows, panels = table.rows, table.panels
    marks, layout, titles = [], {}, []
    for i, panel in enumerate(panels):
        axis, left = f"{i + 1 if i else ''}", i / len(panels)
        marks.append(_mark(panel, table) | {"xaxis": f"x{axis}", "showscale": not i})
        layout[f"xaxis{axis}"] = _step_axis(results[panel.place], table.columns[-1][1], len(panels), cost) | {
            "domain": [left, left + 0.95 / len(panels)]
        }
        titles.append(
            {
                "text": f"<b>{text(panel.model)}</b><br>{text(panel.detail)}",
                "x": left + 0.475 / len(panels),
                "xref": "paper",
                "xanchor": "center",
                "y": 1,
                "yref": "paper",
                "yanchor": "bottom",
                "yshift": 4,
                "showarrow": False,
            }
        )
    y = {
        "tickvals": list(range(len(rows))),
        "ticktext": [text(row if len(row) <= 44 else f"{row[:43]}…") for row in rows],
        "range": [len(rows) - 0.5, -0.5],
        "tickfont": {"size": 11},
        "showgrid": False,
    }
    notes = [line for note in table.notes for line in textwrap.wrap(note, 70)]
    built = figure(
        "<br>".join([f"Where the stops fall, by {ROW_NAMES[table.by][0]}", *notes]),
        marks,
        layout.pop("xaxis"),
        y,
        150 + 22 * len(notes) + max(180, len(rows) * (14 if len(rows) > 30 else 22)),
        annotations=titles,
        margin={"l": 10, "r": 10, "t": 90 + 22 * len(notes), "b": 10},
        **layout,
    )
    return built.update_layout(title={"y": 1, "yanchor": "top", "pad": {"t": 8}})
