"""A chart's description as a Plotly figure."""

import html
import math
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import plotly.graph_objects as go

from adaptviz.chart import Axis as Axis
from adaptviz.chart import Cells as Cells
from adaptviz.chart import Chart as Chart
from adaptviz.chart import Heatmap as Heatmap
from adaptviz.chart import Series as Series
from adaptviz.chart import Values
from adaptviz.figures.axes import edges
from adaptviz.figures.palette import NEUTRAL, faded

Mark = dict[str, Any]
"""A Plotly trace as a dictionary, which is much quicker to build than its object."""
SOFT_BREAK = " <br>"
"""Plotly wraps no text, so we do. Paper joins these lines again, and wraps them to its own width."""
_MODES = {"line": "lines+markers", "curve": "lines", "dash": "lines", "dot": "markers"}
_SHOWN: dict[str, Mark] = {"named": {}, "unnamed": {"showlegend": False}, "hidden": {"visible": "legendonly"}}


def draw(chart: Chart | Heatmap) -> go.Figure:
    """The Plotly figure of a description, to show, change or give to `adaptviz.export`."""
    import pandas  # noqa: F401  Plotly takes it from sys.modules, where another thread may be half-way through it

    marks, layout = _heatmap(chart) if isinstance(chart, Heatmap) else _chart(chart)
    conditions = _wrapped(chart.conditions, 90)
    room = 15 * (conditions.count(SOFT_BREAK) + 2) if conditions else 0
    title: Mark = {"text": _text(chart.title), "font": {"size": 16}, "pad": {"l": 6, "t": 22}}
    if conditions:
        title["subtitle"] = {"text": conditions, "font": {"size": 11}}
    common = {
        "title": title | {"x": 0, "xref": "container", "y": 1, "yanchor": "top"},
        "meta": {"conditions": chart.conditions},
        "height": layout.pop("height") + room,
        "margin": {"l": 10, "r": 10, "t": (90 if isinstance(chart, Heatmap) else 56) + room, "b": 10},
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0},
    }
    return go.Figure(marks, common | layout)


def _text(value: str) -> str:
    """Plotly reads tags in labels, and users' text must stay text."""
    return html.escape(value, quote=False)


def _wrapped(text: str, letters: int) -> str:
    return SOFT_BREAK.join(map(_text, textwrap.wrap(text, letters, break_on_hyphens=False)))


def _axis(axis: Axis) -> dict[str, Any]:
    settings: Mark = {"title": _text(axis.title), "range": axis.range, "automargin": True, "zeroline": False}
    if axis.title == "Step" and axis.places:  # left to Plotly, so that they follow a zoom
        return settings | {"dtick": 1 + int(axis.places[-1]) // 16}
    if axis.ticks:
        settings |= {"tickvals": [at for at, _ in axis.ticks], "ticktext": [_text(t) for _, t in axis.ticks]}
    return settings | ({"rangemode": "tozero"} if axis.from_zero else {})


def _chart(chart: Chart) -> tuple[list[Mark], dict[str, Any]]:
    span = chart.top - chart.bottom
    y = chart.y or Axis(range=(chart.bottom - 0.03 * span, chart.top + 0.05 * span))
    series, shapes, labels = list(chart.series), [], []
    if not chart.y:
        over = [n for s in series for n, v in enumerate(s.values) if v is not None and v > chart.top + 1e-6]
        if over:
            places = [chart.x.places[n] for n in over]
            series.append(
                Series("off the chart", [chart.top] * len(over), "dot", NEUTRAL, places, marker="triangle-up")
            )
    if chart.stop and y.range:
        at = chart.x.places[chart.stop - 1]
        series.append(Series("stops", y.range, "curve", NEUTRAL, [at, at], "dot", shown="unnamed"))
        labels.append(
            {"text": "stop", "x": at, "y": 1, "yref": "y domain", "yanchor": "bottom", "showarrow": False}
        )
        shapes.append(shaded(edges(chart.x)[chart.stop], edges(chart.x)[-1], 0.1))
    marks = [mark for each in series for mark in _marks(each, chart.x)]
    named = sum(each.shown == "named" for each in series)  # a long legend takes its room from the plot
    layout = {
        "xaxis": _axis(chart.x),
        "yaxis": _axis(y),
        "shapes": shapes,
        "annotations": labels,
        "showlegend": True,
    }
    if any(each.style == "tally" for each in series):
        layout["barmode"] = "overlay"
    return marks, layout | {"height": (420 if chart.y else 360) + 12 * max(0, named - 4)}


def shaded(left: float, right: float, opacity: float) -> dict[str, Any]:
    """A grey stripe of a plot's whole height, behind its marks."""
    box = {"type": "rect", "x0": left, "x1": right, "y0": 0, "y1": 1, "yref": "y domain"}
    return box | {"fillcolor": faded(NEUTRAL, opacity), "line": {"width": 0}, "layer": "below"}


def _marks(series: Series, axis: Axis) -> list[Mark]:
    x = list((axis.places or range(1, len(series.values) + 1)) if series.x is None else series.x)
    mark: Mark = {"name": _text(series.name), "x": x, "y": list(series.values)}
    mark["legendgroup"] = _text(series.group or series.name)
    mark |= _SHOWN[series.shown]
    if series.hover:
        hover = ["<br>".join(map(_text, text.split("\n"))) for text in series.hover]
        mark |= {"hovertext": hover, "hovertemplate": "%{hovertext}<extra></extra>"}
    for key, values, ends in (("error_y", series.values, series.interval), ("error_x", x, series.x_interval)):
        if ends:
            reach = {"arrayminus": _distances(values, ends[0]), "array": _distances(values, ends[1])}
            mark[key] = reach | {"thickness": 1, "width": 0, "color": series.color}
    if series.style == "tally":
        mark["width"] = 0.28 * min(right - left for left, right in pairwise(edges(axis)))
    if series.style in ("bar", "tally"):
        return [mark | {"type": "bar", "marker": {"color": series.color}}]
    dotted = series.style == "dot"
    mark |= {
        "type": "scatter",
        "mode": _MODES[series.style],
        "line": {
            "color": series.color,
            "width": 2,
            "dash": series.dash or ("dash" if series.style == "dash" else "solid"),
        },
        "marker": {
            "color": series.color,
            "size": series.size or (7 if dotted else 5) * (1 if len(x) <= 24 else 0.6),
            "symbol": series.marker or ("circle-open" if dotted else "circle"),
        },
    }
    return [_band(mark, *series.band), mark] if series.band else [mark]


def _distances(values: Values, ends: Values) -> list[float | None]:
    return [
        abs(end - value) if value is not None and end is not None and math.isfinite(end) else None
        for value, end in zip(values, ends, strict=True)
    ]


def _band(line: Mark, lows: Values, highs: Values) -> Mark:
    known = [row for row in zip(line["x"], lows, highs, strict=True) if None not in row]
    return {
        "type": "scatter",
        "mode": "none",
        "x": [x for x, _, _ in known + known[::-1]],
        "y": [high for _, _, high in known] + [low for _, low, _ in reversed(known)],
        "fill": "toself",
        "fillcolor": line["line"]["color"],
        "opacity": 0.18,
        "hoverinfo": "skip",
        "showlegend": False,
        "legendgroup": line["legendgroup"],
    }


def _heatmap(chart: Heatmap) -> tuple[list[Mark], dict[str, Any]]:
    marks, titles, layout = [], [], dict[str, Any]()
    count, rows = len(chart.panels), len(chart.rows)
    for i, panel in enumerate(chart.panels):
        number, left, width = f"{i + 1 if i else ''}", i / (count - 0.05), 0.95 / (count - 0.05)
        marks.append(_cells(chart, panel) | {"xaxis": f"x{number}", "showscale": not i})
        plain = {"tickangle": 0, "ticks": "", "showgrid": False, "anchor": "y"}
        layout[f"xaxis{number}"] = _axis(panel.x) | plain | {"domain": [left, min(1, left + width)]}
        if panel.name:
            title = {"text": f"<b>{_text(panel.name)}</b><br>{_text(panel.detail)}", "showarrow": False}
            across = {"x": left + width / 2, "xref": "paper", "xanchor": "center"}
            titles.append(title | across | {"y": 1, "yref": "paper", "yanchor": "bottom", "yshift": 4})
    y = _axis(Axis(chart.row_title, (rows - 0.5, -0.5), list(enumerate(chart.rows))))
    layout |= {"yaxis": y | {"tickfont": {"size": 11}, "showgrid": False}}
    if chart.sizes:  # on an axis of their own, so that the rows keep their names
        counts = [" / ".join(dict.fromkeys(f"{size:,}" for size in row)) for row in chart.sizes]
        right = _axis(Axis("", (rows - 0.5, -0.5), list(enumerate(counts))))
        beside = {"overlaying": "y", "matches": "y", "anchor": f"x{number}", "side": "right"}
        layout["yaxis2"] = layout["yaxis"] | right | beside
        # Plotly draws an axis without marks only if an annotation refers to it and to its anchor.
        corner = {"x": 1, "xref": f"x{number} domain", "xanchor": "left"}
        corner |= {"y": 1, "yref": "y2 domain", "yanchor": "bottom"}
        titles.append({"text": "n", "showarrow": False, "xshift": 6} | corner)
    layout |= {"height": 150 + max(180, rows * (14 if rows > 30 else 22))}
    return marks, layout | ({"annotations": titles} if titles else {})


def _cells(chart: Heatmap, panel: Cells) -> Mark:
    low, high = chart.scale.range or (None, None)
    bar = {"title": {"text": _text(chart.scale.title), "side": "right"}, "thickness": 10, "yanchor": "top"}
    return {
        "type": "heatmap",
        "name": _text(panel.name),
        "z": panel.values,
        "x": list(panel.x.places),
        "y": list(range(len(chart.rows))),
        "colorscale": _colors(chart),
        "zmin": low,
        "zmax": high,
        "xgap": 1,
        "ygap": 1,
        "text": [[_wrapped(text, 50) for text in row] for row in panel.hover] or None,
        "hovertemplate": f"%{{x}}: %{{z:.3~g}}{'<br><i>%{text}</i>' if panel.hover else ''}<extra></extra>",
        "colorbar": bar | {"lenmode": "pixels", "len": 170, "y": 1, "xpad": 50 if chart.sizes else 10},
    }


def _colors(chart: Heatmap) -> Sequence[tuple[float, str]]:
    if chart.below_zero:
        return [(0, chart.below_zero), (0.5, faded(NEUTRAL, 0.05)), (1, chart.color)]
    return [(0, faded(chart.color, 0.05)), (0.25, faded(chart.color, 0.42)), (1, chart.color)]
