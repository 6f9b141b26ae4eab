"""What all our Plotly figures share."""

import html
from collections.abc import Sequence
from typing import Any

import pandas  # noqa: F401  Plotly takes it from sys.modules, where another thread may be half-way through it
import plotly.graph_objects as go

STEPS, ACCURACY = "Mean steps", "Accuracy (%)"
Mark = dict[str, Any]
"""A Plotly trace as a dictionary, which is much quicker to build than its object."""


def text(value: object) -> str:
    """Plotly reads tags in labels, and users' text must stay text."""
    return html.escape(str(value), quote=False)


def line(name: str, x: Sequence[Any], y: Sequence[Any], color: str, dash: str = "solid", **more: Any) -> Mark:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": text(name),
        "x": list(x),
        "y": list(y),
        "line": {"color": color, "dash": dash, "width": 2},
        "marker": {"color": color, "size": 5},
    } | more


def band(
    name: str, x: Sequence[Any], runs: Sequence[Sequence[float]], color: str, dash: str = "solid"
) -> list[Mark]:
    """The mean of several runs, over their whole range."""
    columns = list(zip(*runs, strict=True))
    mean = line(name, x, [sum(c) / len(c) for c in columns], color, dash, legendgroup=text(name))
    spread = {
        "type": "scatter",
        "mode": "none",
        "x": [*x, *reversed(x)],
        "y": [*map(max, columns), *map(min, reversed(columns))],
        "fill": "toself",
        "fillcolor": color,
        "opacity": 0.18,
        "hoverinfo": "skip",
        "showlegend": False,
        "legendgroup": text(name),
    }
    return [spread, mean] if len(runs) > 1 else [mean]


def figure(
    title: str,
    marks: Sequence[Mark],
    x: str | dict[str, Any],
    y: str | dict[str, Any],
    height: int = 420,
    **layout: Any,
) -> go.Figure:
    """An axis is its title, or Plotly's dictionary for it."""
    axes = {
        name: {"automargin": True, "zeroline": False} | ({"title": axis} if isinstance(axis, str) else axis)
        for name, axis in (("xaxis", x), ("yaxis", y))
    }
    common = {
        "title": {"text": title, "font": {"size": 16}, "x": 0, "xref": "container", "pad": {"l": 6}},
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 48, "b": 10},
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0},
    }
    return go.Figure(list(marks), common | axes | layout)
