"""A Plotly figure on paper: ours, or a user's."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from adaptviz.errors import InputError
from adaptviz.figures.paper import marks
from adaptviz.figures.paper.drawable import check_drawable, plain, refusal
from adaptviz.figures.paper.marks import Plot
from adaptviz.figures.paper.scales import DENSE, SMALL, Scale
from adaptviz.figures.paper.sheet import GREY, Column, Key, blank_sheet, text_width, wrapped

Pair = tuple[str, str]
"""The names of a plot's axes, such as ("x2", "y")."""
NARROWEST = 3.5
"""A plot's least width, in font sizes."""


def figure_bytes(
    figure: go.Figure, kind: str, width: float | None, font_size: float, *, captions: bool
) -> bytes:
    """Without `captions`, its title and its conditions go into the file's properties, for a paper's own caption."""
    layout, several = figure.layout, len([*figure.select_xaxes()]) > 1
    heatmaps = any(mark.type == "heatmap" for mark in figure.data)
    with blank_sheet(width or (7.0 if several or heatmaps else 5.5), font_size, captions=captions) as page:
        title, conditions = plain(layout.title.text, "bold"), plain(layout.title.subtitle.text)
        if title and captions:
            page.text(title, "bold")
        draw_figure(page, figure, min(0.75, 0.62 * (layout.height or 450) / 470))
        if conditions:
            page.skip(0.2)
            page.caption(conditions)
        about = (
            {} if captions else {"Title": title, "Subject" if kind == "pdf" else "Description": conditions}
        )
        return page.sheet.to_bytes(page.top, kind, metadata=about)


def draw_figure(column: Column, figure: go.Figure, aspect: float) -> None:
    """Its plots, colour scales and legend. The plots are about `aspect` times as tall as the column is wide."""
    check_drawable(figure)
    layout, shown = figure.layout, [mark for mark in figure.data if _has_data(mark)]
    if not shown:
        raise InputError("There is no data for this chart.")
    plots = _plots(column, layout, list(dict.fromkeys(map(_pair, shown))))
    keys, scales = _draw_marks(plots, shown, layout)
    for shape in layout.shapes:
        for plot in _owners(plots, shape):
            marks.shape(plot, shape)
    titles, rows = _annotate(plots, layout), _rows(plots)
    if not titles and any(str(part.yref).endswith("domain") and part.y >= 1 for part in layout.annotations):
        column.skip(0.7)
    for row in rows:
        _Row(column, row, titles, aspect / len(rows)).lay_out(list(plots.values()))
    for mesh, settings in scales:
        _color_scale(column, mesh, settings)
    if keys and (layout.showlegend or (layout.showlegend is None and len(shown) > 1)):
        if heading := plain(layout.legend.title.text):
            column.text(heading, color=GREY)
        column.legend(keys)


def _has_data(mark: Any) -> bool:
    values = [mark.z] if mark.type == "heatmap" else [mark.x, mark.y]
    return mark.visible in (None, True) and any(v is not None and np.size(v) for v in values)


def _pair(mark: Any) -> Pair:
    return mark.xaxis or "x", mark.yaxis or "y"


def _start(scale: Scale) -> float:
    return float((scale.settings.domain or [0])[0])


def _plots(column: Column, layout: Any, pairs: list[Pair]) -> dict[Pair, Plot]:
    """A plot for each pair of axes. One whose y axis overlays another's shares that one's box."""
    scales = {name.replace("axis", ""): Scale(layout[name]) for name in layout if name[1:5] == "axis"}
    for name in {name for pair in pairs for name in pair} - scales.keys():
        scales[name] = Scale(go.layout.XAxis())
    pairs.sort(key=lambda pair: _start(scales[pair[0]]))
    for name, scale in scales.items():  # an axis of labels alone goes beside the last plot
        if scale.settings.overlaying and name[0] == "y" and all(name != y for _, y in pairs):
            pairs.append((pairs[-1][0], name))
    plots: dict[Pair, Plot] = {}
    for x, y in sorted(pairs, key=lambda pair: bool(scales[pair[1]].settings.overlaying)):
        if scales[x].settings.overlaying:
            raise refusal("second x axis")
        axes: Any = column.sheet.axes()
        for side, name in enumerate((x, y)):
            same = name, scales[name].settings.overlaying is None and scales[name].settings.matches
            if earlier := [plot.axes for pair, plot in plots.items() if pair[side] in same]:
                (axes.sharex, axes.sharey)[side](earlier[0])
        if (x, scales[y].settings.overlaying) in plots:
            axes.patch.set_visible(False)
            axes.xaxis.set_visible(False)
        axes.set(xscale=scales[x].kind, yscale=scales[y].kind)
        plots[x, y] = Plot(axes, scales[x], scales[y])
    return plots


def _draw_marks(plots: dict[Pair, Plot], shown: Sequence[Any], layout: Any) -> tuple[list[Key], list[Any]]:
    """Returns the legend's keys, and each heatmap that has a colour scale with that scale's settings."""
    colored = list(zip(shown, cycle(layout.colorway or qualitative.Plotly)))
    looks, scales = dict[int, Any](), dict[int, Any]()
    for pair, plot in plots.items():
        if own := [(mark, ink) for mark, ink in colored if mark.type == "bar" and _pair(mark) == pair]:
            drawn = marks.bars(plot, own, layout.barmode or "group")
            looks |= {id(mark): look for (mark, _), look in zip(own, drawn, strict=True)}
    for mark, ink in colored:
        if mark.type in ("scatter", "scattergl"):
            looks[id(mark)] = marks.scatter(plots[_pair(mark)], mark, ink)
        elif mark.type == "heatmap":
            mesh = marks.heatmap(plots[_pair(mark)], mark, layout.coloraxis)
            source = layout.coloraxis if mark.coloraxis else mark
            if source.showscale is not False:
                scales[id(source)] = mesh, source.colorbar
    keys = [
        (plain(mark.name or f"trace {i}"), looks[id(mark)])
        for i, mark in enumerate(shown)
        if looks.get(id(mark)) and mark.showlegend is not False
    ]
    return keys, list(scales.values())


def _owners(plots: dict[Pair, Plot], part: Any) -> list[Plot]:
    """The plots whose axes a shape or an annotation refers to."""
    x, y = (part.xref or "x").split()[0], (part.yref or "y").split()[0]
    across = [(pair, plot) for pair, plot in plots.items() if y in (pair[1], "paper")]
    return [
        plot
        for pair, plot in across
        if x in (pair[0], "paper") or (y != "paper" and plot.y.settings.overlaying)
    ]


def _annotate(plots: dict[Pair, Plot], layout: Any) -> dict[Plot, str]:
    """Draws the annotations, but for those on a plot's top edge, which it returns as the plots' titles."""
    titles: dict[Plot, str] = {}
    for part in layout.annotations:
        owners = _owners(plots, part)
        if owners and part.xref == "paper":
            owners.sort(key=lambda plot: abs(np.mean(plot.x.settings.domain or [0.5]) - part.x))
        on_top = [plot for plot in owners if _is_title(plot, part)]
        if on_top and on_top[0] not in titles:
            titles[on_top[0]] = plain(part.text)
        elif owners:
            marks.annotation(owners[0], part)
    return titles


def _is_title(plot: Plot, part: Any) -> bool:
    if part.yref == "paper":
        return bool(0 <= part.y - (plot.y.settings.domain or [0, 1])[1] < 0.15)
    return (
        str(part.yref).endswith("domain") and part.y >= 1 and str(part.xref).endswith("domain") and part.x < 1
    )


def _rows(plots: dict[Pair, Plot]) -> list[list[Plot]]:
    """The plots from the top down, and from the left, without those that lie over another."""
    own = [plot for plot in plots.values() if plot.axes.xaxis.get_visible()]
    bottoms = sorted({_start(plot.y) for plot in own}, reverse=True)
    return [[plot for plot in own if _start(plot.y) == bottom] for bottom in bottoms]


class _Row:
    """Plots side by side. Where they would be too narrow, they go on in further bands."""

    def __init__(self, column: Column, plots: list[Plot], titles: dict[Plot, str], aspect: float) -> None:
        self.column, self.sheet, self.plots, self.titles = column, column.sheet, plots, titles
        names, size = max(len(plot.y.named_ticks()) for plot in plots), column.sheet.font_size
        self.height = max(6 * size, 1.15 * (SMALL if names > DENSE else 1) * size * names)
        if names <= DENSE:
            self.height = max(self.height, min(aspect * column.width, 3 * size * names or np.inf))

    def lay_out(self, every: Sequence[Plot]) -> None:
        """`every` holds the plots that lie over these too."""
        over = {
            plot: [each for each in every if each.x is plot.x and not each.axes.xaxis.get_visible()]
            for plot in self.plots
        }
        sides: dict[Plot, float] = {}
        names = [name for plot in self.plots for _, name in plot.y.named_ticks()]
        small = max(map(text_width, names), default=0) > 0.35 * self.column.width
        for plot in self.plots:
            sides |= {each: self._side(each, small) for each in (plot, *over[plot])}
        gap = 0.7 * self.sheet.font_size
        for count in sorted({-(-len(self.plots) // n) for n in range(1, len(self.plots) + 1)}, reverse=True):
            bands = [self.plots[start : start + count] for start in range(0, len(self.plots), count)]
            margins = [[self._margins(plot, band, over[plot], sides) for plot in band] for band in bands]
            taken = max(sum(map(sum, own)) for own in margins) + gap * count
            if (width := (self.column.width - taken) / count) >= NARROWEST * self.sheet.font_size:
                break
        else:
            raise self.sheet.too_narrow()
        for band, own in zip(bands, margins, strict=True):
            left, lefts = self.column.left, []
            for before, after in own:
                lefts.append(left + before)
                left += before + width + after + gap
            self._place(band, lefts, width, over)

    def _side(self, plot: Plot, small: bool) -> float:
        """How far its y axis reaches out, with its title."""
        labels = plot.y.dress(plot.axes.yaxis, self.height, small=small)
        title = wrapped(plot.y.title, self.height + 2 * self.sheet.line)
        plot.axes.set_ylabel(title, labelpad=2)
        return labels + _lines([title]) * self.sheet.line

    def _margins(
        self, plot: Plot, band: list[Plot], over: list[Plot], sides: dict[Plot, float]
    ) -> tuple[float, float]:
        """The room that it needs on its left and on its right. A shared y axis is labelled once in a band."""
        first = all(other.y is not plot.y for other in band[: band.index(plot)])
        plot.axes.yaxis.set_visible(first and plot.y.settings.visible is not False)
        own = [plot, *over] if first else over
        left, right = (
            [sides[p] for p in own if (p.y.settings.side == "right") == on_right]
            for on_right in (False, True)
        )
        return max(left, default=0), max(right, default=0)

    def _place(
        self, band: list[Plot], lefts: list[float], width: float, over: dict[Plot, list[Plot]]
    ) -> None:
        sheet, room = self.sheet, width + 0.5 * self.sheet.font_size
        heads = [wrapped(self.titles.get(plot, ""), room) for plot in band]
        feet = [wrapped(plot.x.title, room) for plot in band]
        axis = max(plot.x.dress(plot.axes.xaxis, width) for plot in band) + _lines(feet) * sheet.line
        on_top, titled = band[0].x.settings.side == "top", _lines(heads) * sheet.line
        top = self.column.top + titled + 0.4 * sheet.line + axis * on_top
        for plot, left, head, foot in zip(band, lefts, heads, feet, strict=True):
            sheet.centered(left + width / 2, self.column.top + titled - _lines([head]) * sheet.line, head)
            plot.axes.set_xlabel(foot, labelpad=2)
            for each in (plot, *over[plot]):
                sheet.place(each.axes, (left, top, width, self.height))
        self.column.top = top + self.height + axis * (not on_top) + 0.3 * sheet.line


def _lines(texts: Sequence[str]) -> int:
    return max(text.count("\n") + 1 if text else 0 for text in texts)


def _color_scale(column: Column, mesh: Any, settings: Any) -> None:
    """A bar under the plots, with its title beside it or above."""
    sheet, title = column.sheet, plain(settings.title.text)
    width, margin = min(0.8 * column.width, 12 * sheet.font_size), 1.5 * sheet.font_size
    left = column.left + text_width(title) + margin
    if left + width + margin > column.left + column.width:
        column.text(title)
        left = column.left + (column.width - width) / 2
    else:
        sheet.write(column.left, column.top, title)
    axes = sheet.axes((left, column.top + 0.2 * sheet.line, width, 0.6 * sheet.line))
    bar = sheet.page.colorbar(mesh, cax=axes, orientation="horizontal")
    bar.outline.set_visible(False)
    axes.tick_params(length=2, width=0.6, pad=1)
    if settings.tickvals is not None:
        labels = settings.tickvals if settings.ticktext is None else settings.ticktext
        bar.set_ticks(settings.tickvals, labels=[plain(label) for label in labels])
    else:
        axes.locator_params(nbins=4)
    column.skip(2.1)
