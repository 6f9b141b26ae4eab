"""Plotly figures of one trace."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.figures.base import Mark, figure, line, text
from adaptviz.figures.chart_axes import step_axis
from adaptviz.figures.palette import AMBER, METHODS, NEUTRAL
from adaptviz.figures.steps import Chart, Series, first_position, step_charts


def _mark(chart: Chart, series: Series, places: list[float]) -> Mark:
    if series.style == "bar":
        return {
            "type": "bar",
            "name": text(series.name),
            "x": places,
            "y": list(series.values),
            "marker": {"color": series.color},
        }
    if series.style == "dot":
        name = series.name + ", this step" * (chart.name == "answers")
        return line(
            name,
            places,
            series.values,
            series.color,
            mode="markers",
            marker={"color": series.color, "size": 7, "symbol": "circle-open"},
        )
    return line(
        series.name, places, series.values, series.color, "dash" if series.style == "dash" else "solid"
    )


def trace_figures(trace: Trace, *, position: int | None = None, cost: bool = False) -> dict[str, go.Figure]:
    """The viewer's charts by name: `answers` and, as the rule has them, `gate`, `bounds`, `sum`, `prior`, `threshold`.

    `position` chooses a token or cell, from 0. With `cost`, they run over cost in place of steps.
    """
    if not isinstance(trace, Trace):
        raise InputError(f"trace_figures takes one trace, not a {type(trace).__name__}.")
    axis, figures = step_axis(trace, cost=cost), {}
    if trace.positions or position is not None:
        trace = trace.at(first_position(trace) if position is None else position)
    x = {"title": axis.title} if cost else {"title": axis.title, "dtick": max(1, trace.max_steps // 10)}
    for chart in step_charts(trace):
        span = chart.top - chart.bottom
        heights = [chart.bottom - 0.02 * span, chart.top + 0.05 * span]
        stop = line("stops", [axis.places[trace.steps - 1]] * 2, heights, NEUTRAL, "dot", mode="lines")
        marks = [_mark(chart, series, axis.places) for series in chart.series]
        figures[chart.name] = figure(text(chart.title), [*marks, stop], x, {"range": heights}, 360)
    return figures


def deletion_figure(
    curves: Mapping[str, Sequence[float]], title: str = "What happens as objects are removed"
) -> go.Figure:
    colors = {"attention": METHODS["dact"], "attribution": AMBER, "random": NEUTRAL}
    marks = [
        line(
            f"{name} order",
            [100 * i / (len(c) - 1) for i in range(len(c))],
            c,
            colors[name],
            "dash" if name == "random" else "solid",
        )
        for name, c in curves.items()
    ]
    return figure(
        title,
        marks,
        "Objects removed (%)",
        {"title": "Probability of the answer", "range": [-0.02, 1.03]},
        360,
    )
