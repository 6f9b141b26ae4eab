"""A Plotly axis on paper: where values fall on it, and how it is labelled."""

import math
import re
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.ticker import FuncFormatter, MultipleLocator
from numpy.typing import NDArray

from adaptviz.figures.paper.drawable import choice, plain, refusal
from adaptviz.figures.paper.page import text_width, wrapped

DENSE, SMALL = 30, 2 / 3
"""An axis with over so many named ticks labels them at this share of the font size."""
_SCALES = {"-": "linear", "linear": "linear", "category": "linear", "log": "log"}


class Scale:
    """One axis of the layout. Categories take the places 0, 1, 2 in the order in which they come."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings
        self.kind = choice("axis of type", settings.type or "-", _SCALES)
        choice("category order", settings.categoryorder or "trace", {"trace": None, "array": None})
        given = () if settings.categoryarray is None else settings.categoryarray
        self.categories = {str(name): place for place, name in enumerate(given)}

    def places(self, values: Any) -> NDArray[np.float64]:
        if any(re.match(r"\d{4}-\d\d-\d\d", str(value)) for value in values[:1]):
            raise refusal("axis of dates")
        if any(np.ndim(value) for value in values[:1]):
            raise refusal("axis of nested categories")
        if self.settings.type == "category" or any(isinstance(value, str) for value in values):
            known = self.categories
            values = [None if value is None else known.setdefault(str(value), len(known)) for value in values]
        return np.array(values, float)

    def ticks(self) -> tuple[list[float], list[str]]:
        """The ticks that have been given names."""
        values, labels = self.settings.tickvals, self.settings.ticktext
        if values is None:
            return list(self.categories.values()), [plain(name) for name in self.categories]
        return self.places(values).tolist(), [plain(text) for text in (values if labels is None else labels)]

    def dress(self, axis: Any, length: float) -> None:
        """Set a Matplotlib axis, about `length` points long, once its marks are drawn."""
        settings, name = self.settings, axis.axis_name
        axis.set_label_text(wrapped(plain(settings.title.text), length))
        if settings.side in ("top", "right"):
            axis.set_ticks_position(settings.side)
            axis.set_label_position(settings.side)
        self._limit(axis)
        self._tick(axis, length)
        if settings.showticklabels is False:
            axis.set_tick_params(label1On=False, label2On=False)
        axis.set_visible(settings.visible is not False)
        if name == "y" and settings.side == "right":
            axis.axes.spines["right"].set_visible(True)

    def _limit(self, axis: Any) -> None:
        settings, limits = self.settings, list(axis.get_view_interval())
        if settings.rangemode == "tozero" and self.kind == "linear":
            limits = [min(0, *limits), max(0, *limits)]
        if settings.autorange == "reversed":
            limits.sort(reverse=True)
        for end, value in enumerate(settings.range or ()):
            if value is not None:
                limits[end] = 10**value if self.kind == "log" else value  # Plotly gives the exponent
        axis.axes.set(**{f"{axis.axis_name}lim": limits})

    def _tick(self, axis: Any, length: float) -> None:
        settings, (places, labels), limits = self.settings, self.ticks(), axis.get_view_interval().copy()
        if places:
            share = SMALL if len(places) > DENSE else 1
            axis.set_ticks(places, labels)
            axis.set_ticks([], minor=True)
            axis.set_tick_params(labelsize=share * mpl.rcParams["font.size"], length=2)
            axis.axes.set(**{f"{axis.axis_name}lim": limits})  # ticks outside the range would widen it
            if axis.axis_name == "x" and share * max(map(text_width, labels)) * len(labels) > length:
                axis.set_tick_params(labelrotation=90)
            return
        if settings.dtick and self.kind == "linear":
            room = length / (2.2 * mpl.rcParams["font.size"])
            every = math.ceil(abs(limits[1] - limits[0]) / settings.dtick / room)
            axis.set_major_locator(MultipleLocator(settings.dtick * every))
        if settings.tickformat or settings.ticksuffix or self.kind == "log":
            style, suffix = settings.tickformat or "g", settings.ticksuffix or ""
            if not re.fullmatch(r",?(\.\d+)?[%efg]", style):
                raise refusal(f"tick format {style!r}")
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:{style}}{suffix}"))
        if self.kind == "log":
            narrow = max(limits) < 10 * min(limits)
            axis.set_minor_formatter(FuncFormatter(lambda value, _: f"{value:g}" if narrow else ""))
