"""A Plotly axis on paper: where values fall on it, and how it is labelled."""

import math
import re
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, MultipleLocator
from numpy.typing import NDArray

from adaptviz.chart import Tick, amount
from adaptviz.figures.paper.drawable import choice, plain, refusal
from adaptviz.figures.paper.sheet import text_width

DENSE, SMALL = 30, 2 / 3
"""An axis with over so many named ticks, or with very long names, labels them at this share of the font size."""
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

    @property
    def title(self) -> str:
        return "" if self.settings.visible is False else plain(self.settings.title.text)

    def named_ticks(self) -> list[Tick]:
        values, labels = self.settings.tickvals, self.settings.ticktext
        if values is None:
            return [(place, plain(name)) for name, place in self.categories.items()]
        names = map(plain, values if labels is None else labels)
        return list(zip(self.places(values).tolist(), names, strict=False))

    def dress(self, axis: Any, length: float, *, small: bool = False) -> float:
        """Set a Matplotlib axis, `length` points long, once its marks are drawn.

        Returns how far its ticks' labels reach from it.
        """
        settings, size, upright = self.settings, mpl.rcParams["font.size"], axis.axis_name == "y"
        limits = self._limits(axis)
        low, high = sorted(limits)
        ticks = self.named_ticks() or self._round_ticks(low, high, length / ((2.5 if upright else 2) * size))
        ticks = [tick for tick in ticks if low - 1e-9 * abs(low) <= tick[0] <= high + 1e-9 * abs(high)]
        widest = max((text_width(label) for _, label in ticks), default=0.0)
        numbers = all(re.fullmatch(r"[-−+]?[\d.,]+(e-?\d+)?\S?", label) for _, label in ticks)
        if numbers and not upright:  # the reader can fill in the others
            ticks = ticks[:: max(1, math.ceil(len(ticks) * (widest + 0.6 * size) / length))]
        share = SMALL if len(ticks) > DENSE or small else 1
        turned = not upright and not numbers and share * widest * len(ticks) > length
        axis.set_ticks([place for place, _ in ticks], [label for _, label in ticks])
        axis.set_ticks([], minor=True)
        axis.set_tick_params(labelsize=share * size, length=2, width=0.6, pad=2, labelrotation=90 * turned)
        axis.axes.set(**{f"{axis.axis_name}lim": limits})
        if settings.side in ("top", "right"):
            axis.set_ticks_position(settings.side)
            axis.set_label_position(settings.side)
            axis.axes.spines[settings.side].set_visible(True)
        if settings.showticklabels is False or settings.visible is False:
            axis.set_tick_params(label1On=False, label2On=False)
            axis.set_visible(settings.visible is not False)
            return 0.0
        lines = max((label.count("\n") + 1 for _, label in ticks), default=0)
        return 5 + float(share * (widest if upright or turned else 1.1 * size * lines))

    def _limits(self, axis: Any) -> list[float]:
        settings, limits = self.settings, list(axis.get_view_interval())
        if settings.rangemode == "tozero" and self.kind == "linear":
            limits = [min(0, *limits), max(0, *limits)]
        if settings.autorange == "reversed":
            limits.sort(reverse=True)
        for end, value in enumerate(settings.range or ()):
            if value is not None:
                limits[end] = 10**value if self.kind == "log" else value  # Plotly gives the exponent
        return limits

    def _round_ticks(self, low: float, high: float, most: float) -> list[Tick]:
        settings, style = self.settings, self.settings.tickformat
        if style and not re.fullmatch(r",?(\.\d+)?[%efg]", style):
            raise refusal(f"tick format {style!r}")
        locator: Any = MaxNLocator(max(2, min(7, int(most))), steps=[1, 2, 5, 10])
        if self.kind == "log" and high >= 10 * low:
            locator = LogLocator(numticks=max(2, int(most)))
        elif settings.dtick and self.kind == "linear":
            locator = MultipleLocator(
                settings.dtick * math.ceil((high - low) / settings.dtick / max(2, most))
            )
        places = [float(place) for place in locator.tick_values(low, high)]
        large = max(abs(low), abs(high)) >= 10_000
        labels = [amount(at, 6) if large and not style else f"{at:z{style or '.10g'}}" for at in places]
        return [(at, label + (settings.ticksuffix or "")) for at, label in zip(places, labels, strict=True)]
