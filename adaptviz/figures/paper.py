"""Our Plotly figures, redrawn by Matplotlib as PNG, SVG or PDF. Plotly's own export needs a browser."""

import html
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import matplotlib as mpl
import numpy as np
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from adaptviz.errors import InputError

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_DASHES = {"dash": "--", "dot": ":", "dashdot": "-."}
_SYMBOLS = {"x": "X", "diamond": "D", "triangle-up": "^", "square": "s", "star": "*"}
_SETTINGS = Lock()  # Matplotlib's settings are global, and tabs export at the same time


@contextmanager
def paper(width: float, height: float) -> Iterator[Figure]:
    """A figure of so many inches, in the house style. Save it before leaving."""
    with _SETTINGS, mpl.rc_context(_STYLE):
        yield Figure((width, height))


def to_bytes(page: Figure, kind: str) -> bytes:
    page.savefig(file := io.BytesIO(), format=kind, dpi=300 if kind == "png" else 200)
    return file.getvalue()


def _plain(label: str | None) -> str:
    return html.unescape(re.sub(r"</?[bi]>", "", (label or "").replace("<br>", "\n")))


def _color(color: str) -> Any:
    if color.startswith("rgba"):
        *channels, alpha = map(float, re.findall(r"[\d.]+", color))
        return [1 - alpha * (1 - c / 255) for c in channels]  # on white paper
    return color


def _scatter(axes: Axes, mark: go.Scatter) -> None:
    x, y = np.array(mark.x, float), np.array(mark.y, float)
    if mark.fill:
        axes.fill(x, y, color=mark.fillcolor, alpha=mark.opacity, linewidth=0)
        return
    symbol, color = mark.marker.symbol or "circle", mark.marker.color
    axes.errorbar(
        x,
        y,
        None if mark.error_y.array is None else np.abs([mark.error_y.arrayminus, mark.error_y.array]),
        mark.error_x.array,
        color=color,
        label=_plain(mark.name),
        linestyle=_DASHES.get(mark.line.dash, "-") if "lines" in mark.mode else "none",
        linewidth=0.7 * (mark.line.width or 1),
        elinewidth=0.7,
        marker=_SYMBOLS.get(symbol.removesuffix("-open"), "o") if "markers" in mark.mode else "",
        markersize=0.6 * mark.marker.size,
        markerfacecolor="none" if symbol.endswith("-open") else color,
    )


def _dress(axis: Any, settings: Any) -> None:
    axis.set_label_text(_plain(settings.title.text))
    if settings.tickvals:
        axis.set_ticks(
            settings.tickvals, [_plain(str(label)) for label in settings.ticktext or settings.tickvals]
        )
    elif settings.dtick:
        axis.set_major_locator(MultipleLocator(settings.dtick))
    if len(settings.tickvals or ()) > 15 or settings.side == "top":
        axis.set_tick_params(labelsize=6, length=0)
    if settings.range:
        axis.axes.set(**{f"{axis.axis_name}lim": settings.range})


def figure_bytes(figure: go.Figure, kind: str) -> bytes:
    marks, layout = figure.data, figure.layout
    if not any(mark.x for mark in marks):
        raise InputError("There is no data for this chart.")
    names = sorted({mark.xaxis or "x" for mark in marks} | {"x"})
    with paper(7.0 if layout.annotations else 5.5, (layout.height or 420) / 125) as page:
        panels = dict(zip(names, page.subplots(1, len(names), sharey=True, squeeze=False)[0], strict=True))
        bars = [mark for mark in marks if mark.type == "bar"]
        for mark in marks:
            axes = panels[mark.xaxis or "x"]
            if mark.type == "bar":
                width, place = 0.8 / len(bars), next(i for i, bar in enumerate(bars) if bar is mark)
                axes.bar(
                    np.array(mark.x) - 0.4 + width * (place + 0.5),
                    mark.y,
                    width,
                    color=mark.marker.color,
                    label=_plain(mark.name),
                )
            elif mark.type == "heatmap":
                colors = LinearSegmentedColormap.from_list(
                    "", [(at, _color(color)) for at, color in mark.colorscale]
                )
                mesh = axes.pcolormesh(
                    *(np.arange(len(v) + 1) + v[0] - 0.5 for v in (mark.x, mark.y)),
                    mark.z,
                    cmap=colors,
                    vmin=mark.zmin,
                    vmax=mark.zmax,
                )
                if mark.showscale is not False:
                    page.colorbar(
                        mesh,
                        ax=list(panels.values()),
                        label=mark.colorbar.title.text,
                        shrink=min(1, 3 / page.get_figheight()),
                    )
            else:
                _scatter(axes, mark)
        for i, (name, axes) in enumerate(panels.items()):
            _dress(axes.xaxis, layout[f"xaxis{name[1:]}"])
            if layout.annotations:
                axes.set_title(_plain(layout.annotations[i].text), fontsize=8)
                axes.set_xlabel("Step")
        _dress(panels["x"].yaxis, layout.yaxis)
        page.suptitle(_plain(layout.title.text))
        if panels["x"].get_legend_handles_labels()[0]:
            page.legend(loc="outside lower center", ncols=3, fontsize=7.5)
        return to_bytes(page, kind)
