"""Where each kind of example stops, for several models on one colour scale: as a figure, or for our pages."""

from typing import Any

import plotly.graph_objects as go

from adaptviz.analysis.grouping import ROW_NAMES, Grouping, groupings
from adaptviz.analysis.measures import left_out_of_cost
from adaptviz.analysis.series import distinct_names
from adaptviz.analysis.stops import Order, Stops, stops
from adaptviz.chart import Axis, Cells, Heatmap, amount
from adaptviz.core.evaluation import Evaluation
from adaptviz.figures.compare import Results, conditions, cost_by_step, cost_title, effort_of, seed_lists
from adaptviz.figures.palette import AMBER, INDIGO, NEUTRAL, VIOLET
from adaptviz.figures.plotly_figures import draw


def step_heatmaps(
    results: Results,
    *,
    folded: bool = False,
    order: Order = "family",
    difference: bool = False,
    by: Grouping | None = None,
    cost: bool = False,
    settles: bool = False,
    small: bool = False,
) -> go.Figure:
    """Kinds of example by the step at which they stop: a panel for each evaluation, or list of seeds.

    by          "family", "group" (as `folded`), the right "answer", or for positions "position" or "token"
    order       "family" (by name), program "length", mean "steps", or the largest "difference" first
    difference  show each further model less the first
    cost        label the steps with what they have cost so far
    settles     beside each panel, one of the step from which the guess no longer changes
    small       show the rows that are too small to judge, which are otherwise folded into one
    """
    models = seed_lists(results)
    by = by or ("group" if folded else groupings([run for seeds in models for run in seeds])[0])
    return heatmap_figure(stops(models, by, order, difference, settles=settles, small=small), cost)


def heatmap_figure(table: Stops, cost: bool = False) -> go.Figure:
    names, beside = distinct_names(table.runs), any(panel.at == "settles" for panel in table.panels)
    panels = [
        Cells(
            names[panel.place],
            f"{'settles' if panel.at == 'settles' else 'stops'}: {panel.detail}" if beside else panel.detail,
            panel.values,
            _steps(table, table.runs[panel.place][0], cost),
            [[example or "" for example in row] for row in panel.examples],
        )
        for panel in table.panels
    ]
    notes = [
        *table.notes,
        *["An answer settles at the step from which its guess no longer changes."] * beside,
    ]
    if table.differing:
        notes.append(
            f"◆ marks a row in which {names[0]} and {names[1]} differ. At most one mark in twenty is chance."
        )
    said = conditions([effort_of(seeds, cost) for seeds in table.runs], "n is a row’s size.", *notes)
    heatmap = Heatmap(
        f"Where the stops fall, by {ROW_NAMES[table.by][0]}",
        panels,
        ["◆ " * (row in table.differing) + (row if len(row) <= 44 else f"{row[:43]}…") for row in table.rows],
        Axis("Share of the row (%)", (0, 100)),
        INDIGO,
        sizes=list(zip(*(panel.sizes for panel in table.panels), strict=True)),
        conditions=said,
    )
    if table.difference:
        heatmap = heatmap._replace(
            scale=Axis("Difference (points)", (-100, 100)), color=AMBER, below_zero=VIOLET
        )
    return draw(heatmap)


def _steps(table: Stops, result: Evaluation, cost: bool) -> Axis:
    width, last = table.columns[0][1], table.columns[-1][1]
    axis = Axis("Step", (0.5, last + 0.5), places=[first + (width - 1) / 2 for first, _ in table.columns])
    if not cost:
        return axis
    ticks = list(enumerate(map(amount, cost_by_step(result)), 1))[:: 1 + last * len(table.panels) // 10]
    return axis._replace(title=cost_title([result]), ticks=ticks)


def heatmap_data(table: Stops, cost: bool = False) -> dict[str, Any]:
    """For web/heatmap.js. With `cost`, columns are labelled with what a stop there has cost."""
    firsts, names = [seeds[0] for seeds in table.runs], distinct_names(table.runs)
    left_out = dict.fromkeys(part for run in firsts for part in left_out_of_cost(run) if cost)
    panels = [
        panel._asdict()
        | {
            "color": firsts[panel.place].rule.color,
            "costs": cost and [amount(each) for each in cost_by_step(firsts[panel.place])],
            "score": "as at the last step" if firsts[panel.place].accuracy is None else "right",
        }
        for panel in table.panels
    ]
    return {
        "rows": table.rows,
        "columns": table.columns,
        "panels": panels,
        "difference": table.difference,
        "first": names[0],
        "differing": [
            f"{names[1]} minus {names[0]}: {table.differing[row]}" if row in table.differing else ""
            for row in table.rows
        ],
        "noun": ROW_NAMES[table.by][0],
        "unit": firsts[0].details.get("cost_unit", ""),
        "uncounted": ", nor ".join(left_out),
        "colors": [VIOLET, AMBER if table.difference else INDIGO, NEUTRAL],
    }
