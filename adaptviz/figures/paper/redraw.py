"""A whole Plotly figure, redrawn for print."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go
from matplotlib.figure import Figure
from plotly.colors import qualitative

from adaptviz.errors import InputError
from adaptviz.figures.paper import plotly_marks
from adaptviz.figures.paper.drawable import check_drawable, plain, refusal
from adaptviz.figures.paper.page import (
    POINTS,
    blank_page,
    check_fit,
    set_height,
    text_width,
    to_bytes,
    wrapped,
)
from adaptviz.figures.paper.plotly_marks import Plot
from adaptviz.figures.paper.scales import DENSE, SMALL, Scale

Pair = tuple[str, str]
"""The names of a plot's axes, such as ("x2", "y")."""


def figure_bytes(figure: go.Figure, kind: str, width: float | None, font_size: float) -> bytes:
    check_drawable(figure)
    layout, shown = figure.layout, [mark for mark in figure.data if _has_data(mark)]
    if not shown:
        raise InputError("There is no data for this chart.")
    pairs = list(dict.fromkeys(map(_pair, shown)))
    width = width or (7.0 if len(pairs) > 1 or layout.annotations else 5.5)
    with blank_page(width, font_size) as page:
        page.set_layout_engine("constrained")
        plots, (rows, columns) = _plots(page, layout, pairs)
        keys = _draw(page, plots, shown, layout)
        for shape in layout.shapes:
            for plot in _owners(plots, shape):
                plotly_marks.shape(plot, shape)
        first = plots[pairs[0]].y
        labels = first.ticks()[1]
        share = SMALL if len(labels) > DENSE else 1
        across = max(3 * font_size, POINTS * width - share * max(map(text_width, ["0", *labels])))
        across = max(3 * font_size, across / columns - 3 * font_size)
        shrunk = POINTS * (layout.height or 420) / 175 * min(1.3, width / 5.5)
        tall = max(shrunk / rows, 10 * font_size, 1.15 * share * font_size * len(labels))
        for plot in plots.values():
            plot.x.dress(plot.axes.xaxis, across)
            plot.y.dress(plot.axes.yaxis, tall)
            if len(plots) > 1 and len({y for _, y in pairs}) == 1 and plot is not plots[min(pairs)]:
                plot.axes.yaxis.set_visible(False)
        lines = 4 * rows + _annotate(plots, layout, across)
        if title := wrapped(plain(layout.title.text, "bold"), 0.96 * POINTS * width, "bold"):
            page.suptitle("\n".join(filter(None, (title, plain(layout.title.subtitle.text)))))
            lines += 2 + title.count("\n")
        if keys and (layout.showlegend or (layout.showlegend is None and len(shown) > 1)):
            lines += _legend(page, keys, plain(layout.legend.title.text), font_size)
        set_height(page, (rows * tall + 1.3 * font_size * lines) / POINTS)
        check_fit(page)
        return to_bytes(page, kind)


def _has_data(mark: Any) -> bool:
    values = [mark.z] if mark.type == "heatmap" else [mark.x, mark.y]
    return mark.visible in (None, True) and any(v is not None and np.size(v) for v in values)


def _pair(mark: Any) -> Pair:
    return mark.xaxis or "x", mark.yaxis or "y"


def _plots(page: Figure, layout: Any, pairs: Sequence[Pair]) -> tuple[dict[Pair, Plot], tuple[int, int]]:
    """The plots on a grid, in the order of their domains, and the grid's shape."""
    scales = {}
    for name in {name for pair in pairs for name in pair}:
        key = f"{name[0]}axis{name[1:]}"
        scales[name] = Scale(layout[key] if key in layout else go.layout.XAxis())

    def start(name: str) -> float:
        return float((scales[name].settings.domain or [0])[0])

    lefts = sorted({start(x) for x, _ in pairs})
    bottoms = sorted({start(y) for _, y in pairs if not scales[y].settings.overlaying}, reverse=True) or [0]
    grid, plots = page.add_gridspec(len(bottoms), len(lefts)), dict[Pair, Plot]()
    for x, y in sorted(pairs, key=lambda pair: bool(scales[pair[1]].settings.overlaying)):
        if scales[x].settings.overlaying:
            raise refusal("second x axis")
        if under := plots.get((x, scales[y].settings.overlaying)):
            axes: Any = under.axes.twinx()
        else:
            axes = page.add_subplot(grid[bottoms.index(start(y)), lefts.index(start(x))])
            for side, name in enumerate((x, y)):
                same = name, scales[name].settings.matches
                if earlier := [plot.axes for pair, plot in plots.items() if pair[side] in same]:
                    (axes.sharex, axes.sharey)[side](earlier[0])
        axes.set(xscale=scales[x].kind, yscale=scales[y].kind)
        plots[x, y] = Plot(axes, scales[x], scales[y])
    return plots, (len(bottoms), len(lefts))


def _draw(page: Figure, plots: dict[Pair, Plot], shown: Sequence[Any], layout: Any) -> list[tuple[Any, str]]:
    """Draw the marks, and return the legend's keys and labels."""
    colored, keys = list(zip(shown, cycle(layout.colorway or qualitative.Plotly))), dict[int, Any]()
    for pair, plot in plots.items():
        if own := [(mark, ink) for mark, ink in colored if mark.type == "bar" and _pair(mark) == pair]:
            drawn = plotly_marks.bars(plot, own, layout.barmode or "group")
            keys |= {id(mark): key for (mark, _), key in zip(own, drawn, strict=True)}
    for mark, ink in colored:
        if mark.type in ("scatter", "scattergl"):
            keys[id(mark)] = plotly_marks.scatter(plots[_pair(mark)], mark, ink)
        elif mark.type == "heatmap":
            mesh = plotly_marks.heatmap(plots[_pair(mark)], mark, layout.coloraxis)
            source = layout.coloraxis if mark.coloraxis else mark
            if source.showscale is not False:
                _colorbar(page, mesh, [plot.axes for plot in plots.values()], source.colorbar, len(mark.z))
    return [
        (keys[id(mark)], plain(mark.name or f"trace {i}"))
        for i, mark in enumerate(shown)
        if keys.get(id(mark)) and mark.showlegend is not False
    ]


def _colorbar(page: Figure, mesh: Any, beside: list[Any], settings: Any, rows: int) -> None:
    shrink = min(1, DENSE / rows)
    bar = page.colorbar(mesh, ax=beside, label=plain(settings.title.text), shrink=shrink, pad=0.02)
    if settings.tickvals is not None:
        labels = settings.tickvals if settings.ticktext is None else settings.ticktext
        bar.set_ticks(settings.tickvals, labels=[plain(label) for label in labels])


def _owners(plots: dict[Pair, Plot], part: Any) -> list[Plot]:
    """The plots whose axes a shape or an annotation refers to."""
    x, y = (part.xref or "x").split()[0], (part.yref or "y").split()[0]
    return [plot for pair, plot in plots.items() if x in (pair[0], "paper") and y in (pair[1], "paper")]


def _annotate(plots: dict[Pair, Plot], layout: Any, across: float) -> int:
    """An annotation on a plot's top edge becomes its title. Returns the lines that titles take."""
    lines = 0
    for part in layout.annotations:
        owners = _owners(plots, part)
        if owners and part.xref == "paper":
            owners.sort(key=lambda plot: abs(np.mean(plot.x.settings.domain or [0.5]) - part.x))
        on_top = [plot for plot in owners if _is_title(plot, part)]
        if on_top and not on_top[0].axes.get_title():
            title = on_top[0].axes.set_title(wrapped(plain(part.text), 1.15 * across))
            lines = max(lines, 2 + title.get_text().count("\n"))
        elif owners:
            plotly_marks.annotation(owners[0], part)
    return lines


def _is_title(plot: Plot, part: Any) -> bool:
    if part.yref == "paper":
        return bool(0 <= part.y - (plot.y.settings.domain or [0, 1])[1] < 0.15)
    return str(part.yref).endswith("domain") and part.y >= 1 and str(part.xref).endswith("domain")


def _legend(page: Figure, keys: Sequence[tuple[Any, str]], title: str, font_size: float) -> int:
    """Under the plots, in as many columns as fit. Returns the lines that it takes."""
    room, handle = 0.97 * POINTS * page.get_figwidth(), 4 * font_size
    labels = [wrapped(label, room - handle) for _, label in keys]
    columns = max(1, int(room // (max(map(text_width, labels)) + handle)))
    handles = [key for key, _ in keys]
    spacing: dict[str, Any] = {"ncols": columns, "columnspacing": 1, "labelspacing": 0.3}
    page.legend(handles, labels, title=wrapped(title, room), loc="outside lower center", **spacing)
    return 1 + bool(title) + math.ceil(sum(1 + label.count("\n") for label in labels) / columns)
