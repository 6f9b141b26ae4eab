"""Plotly figures of one trace."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from adaptviz.core.trace import Trace
from adaptviz.figures.base import Mark, figure, line, text
from adaptviz.figures.palette import AMBER, METHODS, NEUTRAL
from adaptviz.figures.steps import Chart, Series, step_charts


def _mark(chart: Chart, series: Series) -> Mark:
    steps = list(range(1, len(series.values) + 1))
    if series.style == "bar":
        return {
            "type": "bar",
            "name": text(series.name),
            "x": steps,
            "y": list(series.values),
            "marker": {"color": series.color},
        }
    if series.style == "dot":
        name = series.name + ", this step" * (chart.name == "answers")
        return line(
            name,
            steps,
            series.values,
            series.color,
            mode="markers",
            marker={"color": series.color, "size": 7, "symbol": "circle-open"},
        )
    return line(
        series.name, steps, series.values, series.color, "dash" if series.style == "dash" else "solid"
    )


def trace_figures(trace: Trace) -> dict[str, go.Figure]:
    """The viewer's charts by name: `answers` and, as the rule has them, `gate`, `bounds`, `sum`, `prior`, `threshold`."""
    figures = {}
    for chart in step_charts(trace):
        stop = line("stops", [trace.steps] * 2, [0, 1.05 * chart.top], NEUTRAL, "dot", mode="lines")
        x = {"title": "Step", "dtick": max(1, len(trace.logits) // 10)}
        figures[chart.name] = figure(
            chart.title,
            [*(_mark(chart, s) for s in chart.series), stop],
            x,
            {"range": [-0.02 * chart.top, 1.05 * chart.top]},
            360,
        )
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
