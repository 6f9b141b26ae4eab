"""Where each kind of example stops, for several models on one colour scale."""

from collections.abc import Sequence

import plotly.graph_objects as go

from adaptviz.analysis.estimates import amount
from adaptviz.analysis.grouping import ROW_NAMES, Grouping, groupings
from adaptviz.analysis.stops import Order, Stops, stops
from adaptviz.chart import Axis, Cells, Heatmap
from adaptviz.core.evaluation import Evaluation
from adaptviz.figures.compare import conditions, cost_by_step, cost_title, effort_of, seed_lists
from adaptviz.figures.palette import AMBER, INDIGO, VIOLET
from adaptviz.figures.plotly_figures import draw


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
    results = [run for runs in seed_lists(results) for run in runs]
    by = by or ("group" if folded else groupings(results)[0])
    return heatmap_figure(results, stops(results, by, order, difference), cost)


def heatmap_figure(results: Sequence[Evaluation], table: Stops, cost: bool = False) -> go.Figure:
    """The figure of a table that `stops` made of these results."""
    panels = [
        Cells(
            panel.model,
            panel.detail,
            panel.values,
            _steps(table, results[panel.place], cost),
            [[example or "" for example in row] for row in panel.examples],
        )
        for panel in table.panels
    ]
    said = conditions([effort_of([result], cost) for result in results], *table.notes)
    heatmap = Heatmap(
        f"Where the stops fall, by {ROW_NAMES[table.by][0]}",
        panels,
        [row if len(row) <= 44 else f"{row[:43]}…" for row in table.rows],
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
