"""Plotly's lines, bars, heatmaps, shapes and annotations on Matplotlib axes."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Transform, blended_transform_factory
from numpy.typing import NDArray

from adaptviz.figures.paper.drawable import DASHES, choice, color, plain, refusal
from adaptviz.figures.paper.scales import Scale
from adaptviz.figures.paper.sheet import block

_SYMBOLS = {"circle": "o", "x": "X", "cross": "P", "diamond": "D", "square": "s", "star": "*"}
_SYMBOLS |= {"pentagon": "p", "hexagon": "h", "octagon": "8", "diamond-tall": "d"}
_SYMBOLS |= {"triangle-up": "^", "triangle-down": "v", "triangle-left": "<", "triangle-right": ">"}
_SHAPES = {"linear": "default", "hv": "steps-post", "vh": "steps-pre", "hvh": "steps-mid"}
_PIXEL = 0.7
"""In points."""


class Plot(NamedTuple):
    axes: Axes
    x: Scale
    y: Scale

    def points(self, mark: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """A mark that gives one coordinate alone counts the other from 0."""
        x = range(len(mark.y)) if mark.x is None else mark.x
        y = range(len(mark.x)) if mark.y is None else mark.y
        return self.x.places(x), self.y.places(y)


def _errors(bars: Any) -> Any:
    if bars.visible is False or bars.array is None:
        return None
    below = bars.array if bars.arrayminus is None else bars.arrayminus
    return np.abs(np.array([below, bars.array], float))


def _each(value: Any, count: int) -> list[Any]:
    """A property that is given once for all points, or for each."""
    return list(value) if np.ndim(value) else [value] * count


def _label(axes: Axes, texts: Any, x: Sequence[float], y: Sequence[float], side: str) -> None:
    right = ("right" in side) - ("left" in side)
    up = ("top" in side) - ("bottom" in side)
    align: Any = {"ha": ("right", "center", "left")[right + 1], "va": ("top", "center", "bottom")[up + 1]}
    for text, point in zip(_each(texts, len(x)), zip(x, y, strict=True), strict=False):
        axes.annotate(plain(text), point, (3 * right, 3 * up), textcoords="offset points", **align)


def scatter(plot: Plot, mark: Any, default: str) -> dict[str, Any] | None:
    """Returns its look in the legend."""
    axes, (x, y), marker = plot.axes, plot.points(mark), mark.marker
    mode = mark.mode or ("lines+markers" if len(x) < 20 else "lines")
    if mark.connectgaps:
        x, y = x[~np.isnan(y)], y[~np.isnan(y)]
    fills = [color(one or mark.line.color or default) for one in _each(marker.color, len(x))]
    ink = color(mark.line.color) if mark.line.color else fills[0]
    key = None
    if mark.fill not in (None, "none"):
        fill: Any = choice("fill", mark.fill, {"toself": axes.fill, "tozeroy": axes.fill_between})
        tint = color(mark.fillcolor) if mark.fillcolor else (*ink[:3], 0.5)
        fill(x, y, color=tint[:3], alpha=tint[3] * (mark.opacity or 1), linewidth=0)
        key = block((*tint[:3], tint[3] * (mark.opacity or 1)))
    if (errors := [_errors(mark.error_y), _errors(mark.error_x)])[0] is not None or errors[1] is not None:
        axes.errorbar(x, y, errors[0], errors[1], "none", ecolor=ink, elinewidth=0.6)
    style: dict[str, Any] = {"color": ink, "alpha": mark.opacity, "linestyle": "none"}
    if "lines" in mode:
        style["linestyle"] = choice("dash", mark.line.dash or "solid", DASHES)
        style["linewidth"] = _PIXEL * (2 if mark.line.width is None else mark.line.width)
        axes.plot(x, y, drawstyle=choice("line", mark.line.shape or "linear", _SHAPES), **style)
        key = style
    if "markers" in mode:
        symbols = np.array([str(one or "circle") for one in _each(marker.symbol, len(x))])
        sizes = 0.6 * np.array([6 if size is None else size for size in _each(marker.size, len(x))])
        for symbol in dict.fromkeys(symbols[::-1].tolist()):
            shape, own = choice("marker", symbol.removesuffix("-open"), _SYMBOLS), symbols == symbol
            edges = np.array(fills)[own]
            faces: Any = "none" if symbol.endswith("-open") else edges
            look: Any = {"facecolors": faces, "edgecolors": edges, "alpha": marker.opacity or mark.opacity}
            axes.scatter(x[own], y[own], sizes[own] ** 2, marker=shape, zorder=2.5, linewidths=0.8, **look)
            face = "none" if symbol.endswith("-open") else fills[0]
            key = style | {"marker": shape, "markersize": min(7, sizes[0]), "markerfacecolor": face}
    if "text" in mode:
        _label(axes, mark.text, x.tolist(), y.tolist(), str(mark.textposition))
    return key


def bars(plot: Plot, marks: Sequence[tuple[Any, str]], mode: str) -> list[Any]:
    """All the bars of one plot, each with its default colour, because they share its room."""
    flat = marks[0][0].orientation == "h"
    series = [plot.points(mark)[::-1] if flat else plot.points(mark) for mark, _ in marks]
    gaps = np.diff(np.unique(np.concatenate([places for places, _ in series])))
    room, keys = 0.8 * (gaps.min() if len(gaps) else 1), []
    reached: dict[tuple[float, bool], float] = {}
    for i, ((mark, default), (places, values)) in enumerate(zip(marks, series, strict=True)):
        width, bases = room, np.zeros(len(values))
        if mode == "group":
            width = room / len(marks)
            places = places - room / 2 + width * (i + 0.5)
        elif mode != "overlay":
            for j, (place, value) in enumerate(zip(places, np.nan_to_num(values), strict=True)):
                pile = place, mode == "relative" and value < 0
                bases[j] = reached.get(pile, 0)
                reached[pile] = bases[j] + value
        look: Any = {"xerr": _errors(mark.error_x), "yerr": _errors(mark.error_y)}
        look["color"] = [color(one or default) for one in _each(mark.marker.color, len(places))]
        draw = plot.axes.barh if flat else plot.axes.bar
        drawn = draw(
            places, values, mark.width or width, bases, alpha=mark.marker.opacity or mark.opacity, **look
        )
        keys.append(block(look["color"][0]))
        if mark.text is not None and mark.textposition != "none":
            plot.axes.bar_label(drawn, [plain(text) for text in _each(mark.text, len(places))])
    return keys


def heatmap(plot: Plot, mark: Any, shared: Any) -> QuadMesh:
    """`shared` is the layout's colour axis, which the mark may use in place of its own settings."""
    z = np.ma.masked_invalid(np.array(mark.z, float))
    x = plot.x.places(range(z.shape[1]) if mark.x is None else mark.x)
    y = plot.y.places(range(z.shape[0]) if mark.y is None else mark.y)
    scale, low, middle, high = mark.colorscale, mark.zmin, mark.zmid, mark.zmax
    if mark.coloraxis:
        scale, low, middle, high = shared.colorscale, shared.cmin, shared.cmid, shared.cmax
    if middle is not None and low is None:
        low, high = middle - abs(z - middle).max(), middle + abs(z - middle).max()
    stops = [(at, _on_white(css)) for at, css in scale or ((0, "#0d0887"), (0.5, "#cc4778"), (1, "#f0f921"))]
    colors = LinearSegmentedColormap.from_list("", stops)
    colors = colors.reversed() if mark.reversescale else colors
    mesh = plot.axes.pcolormesh(
        _edges(x, z.shape[1]), _edges(y, z.shape[0]), z, cmap=colors, norm=Normalize(low, high)
    )
    if mark.texttemplate:
        for (row, column), value in np.ma.ndenumerate(z):
            ink = "white" if sum(colors(mesh.norm(value))[:3]) < 1.5 else "black"
            text = _cell_text(mark, row, column, value)
            plot.axes.text(x[column], y[row], text, ha="center", va="center", color=ink)
    return mesh


def _cell_text(mark: Any, row: int, column: int, value: float) -> str:
    if mark.texttemplate == "%{text}":
        return plain(mark.text[row][column])
    if not (found := re.fullmatch(r"%\{z(?::(\.\d+[%efg]))?\}", mark.texttemplate)):
        raise refusal(f"text template {mark.texttemplate!r}")
    return f"{value:{found[1] or 'g'}}"


def _on_white(css: str) -> tuple[float, ...]:
    *channels, alpha = color(css)
    return tuple(1 - alpha * (1 - channel) for channel in channels)


def _edges(centers: NDArray[np.float64], cells: int) -> NDArray[np.float64]:
    if len(centers) > cells:  # they are the edges already
        return centers
    halves = np.diff(centers) / 2 if cells > 1 else np.array([0.5])
    return np.concatenate([centers[:1] - halves[0], centers + np.append(halves, halves[-1])[:cells]])


def _is_share(reference: str | None) -> bool:
    return str(reference).endswith(("paper", "domain"))


def _located(plot: Plot, part: Any, x: list[Any], y: list[Any]) -> tuple[Transform, Any, Any]:
    """Each coordinate is a value on its axis, or a share of the plot."""
    transforms, places = [], []
    for reference, scale, values in ((part.xref, plot.x, x), (part.yref, plot.y, y)):
        is_share = _is_share(reference)
        transforms.append(plot.axes.transAxes if is_share else plot.axes.transData)
        places.append(np.array(values, float) if is_share else scale.places(values))
    return blended_transform_factory(*transforms), places[0], places[1]


def shape(plot: Plot, part: Any) -> None:
    """A line or a rectangle, as `add_hline`, `add_vrect` and their kin make them."""
    is_line = choice("shape", part.type, {"line": True, "rect": False})
    transform, x, y = _located(plot, part, [part.x0, part.x1], [part.y0, part.y1])
    style: Any = {"transform": transform, "linestyle": choice("dash", part.line.dash or "solid", DASHES)}
    style |= {"linewidth": _PIXEL * (2 if part.line.width is None else part.line.width)}
    ink, fill = color(part.line.color or "#444"), color(part.fillcolor or "rgba(0,0,0,0)")
    if is_line:
        plot.axes.add_line(Line2D(x, y, color=ink, alpha=part.opacity, **style))
    else:
        fill = (*fill[:3], fill[3] * (part.opacity or 1))
        style["zorder"] = 0 if part.layer == "below" else 3
        plot.axes.add_patch(Rectangle((x[0], y[0]), x[1] - x[0], y[1] - y[0], fc=fill, ec=ink, **style))
    plot.axes.autoscale_view()


def annotation(plot: Plot, part: Any) -> None:
    transform, x, y = _located(plot, part, [part.x], [part.y])
    if plot.x.kind == "log" and not _is_share(part.xref):
        x = 10**x  # Plotly places annotations, unlike shapes, by the exponent
    if plot.y.kind == "log" and not _is_share(part.yref):
        y = 10**y
    offset, arrow = [part.xshift or 0, part.yshift or 0], None
    if part.showarrow is not False:
        offset = [-10 if part.ax is None else part.ax, 30 if part.ay is None else -part.ay]
        arrow = {"arrowstyle": "->", "linewidth": 0.7}
    plot.axes.annotate(
        plain(part.text),
        (x[0], y[0]),
        (_PIXEL * offset[0], _PIXEL * offset[1]),
        xycoords=transform,
        textcoords="offset points",
        arrowprops=arrow,
        annotation_clip=not _is_share(part.xref) and (not _is_share(part.yref) or 0 <= part.y <= 1),
        ha=part.xanchor if part.xanchor in ("left", "right") else "center",
        va=part.yanchor if part.yanchor in ("top", "bottom") else "center",
        rotation=-(part.textangle or 0),
        color=color(part.font.color or "black"),
    )
