"""A page that is filled from the top, column by column, and ends up as tall as what is on it.

Lengths are points from the top left corner.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle
from matplotlib.transforms import Affine2D, ScaledTranslation
from PIL import Image

from adaptviz.figures.paper.page import (
    POINTS,
    blank_page,
    legible,
    set_height,
    text_width,
    too_narrow,
    wrapped,
)

MARGIN, GREY = 3, "#555555"


class Sheet:
    """Places text, boxes and axes on a Matplotlib figure whose height is not yet known."""

    def __init__(self, page: Any, font_size: float, *, captions: bool) -> None:
        self.page, self.font_size, self.line, self.captions = page, font_size, 1.3 * font_size, captions
        self._axes: list[tuple[Axes, tuple[float, float, float, float]]] = []
        top_left = ScaledTranslation(0, 1, page.transFigure)
        self._points = Affine2D().scale(1 / POINTS, -1 / POINTS) + page.dpi_scale_trans + top_left

    def write(self, x: float, top: float, line: str, **style: Any) -> None:
        """One legible line, in a box as tall as `self.line`."""
        self.page.text(x, top + 0.75 * self.line, line, transform=self._points, **style)

    def box(self, left: float, top: float, width: float, height: float, **style: Any) -> None:
        style = {"facecolor": "none", "edgecolor": "none", "linewidth": 0.8, **style}
        self.page.add_artist(Rectangle((left, top), width, height, transform=self._points, **style))

    def stroke(self, x: Sequence[float], y: Sequence[float], **style: Any) -> None:
        self.page.add_artist(Line2D(x, y, transform=self._points, **style))

    def polygon(self, points: Sequence[tuple[float, float]], **style: Any) -> None:
        self.page.add_artist(Polygon(points, transform=self._points, **style))

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes: Axes = self.page.add_axes((0, 0, 1, 1))
        self._axes.append((axes, (left, top, width, height)))
        return axes

    def end_at(self, bottom: float) -> None:
        across, down = POINTS * self.page.get_figwidth(), bottom + MARGIN
        set_height(self.page, down / POINTS)
        for axes, (left, top, width, height) in self._axes:
            axes.set_position((left / across, 1 - (top + height) / down, width / across, height / down))


@dataclass
class Column:
    """Each method draws at `top`, and moves it down."""

    sheet: Sheet
    left: float
    width: float
    top: float

    def fitting(self, ems: float, most: int) -> int:
        """How many columns of so many times the font size fit side by side: at least 1."""
        return max(1, min(most, int(self.width // (ems * self.sheet.font_size))))

    @contextmanager
    def split(self, count: int, gap: float = 1.0) -> Iterator[list["Column"]]:
        """Columns side by side, `gap` font sizes apart. This one goes on under the longest."""
        space = gap * self.sheet.font_size
        width = (self.width - space * (count - 1)) / count
        parts = [Column(self.sheet, self.left + i * (width + space), width, self.top) for i in range(count)]
        yield parts
        self.top = max(part.top for part in parts)

    def skip(self, lines: float) -> None:
        self.top += lines * self.sheet.line

    def text(self, text: str, weight: str = "normal", color: str = "black") -> None:
        for line in wrapped(text, self.width, weight).split("\n"):
            self.sheet.write(self.left, self.top, line, weight=weight, color=color)
            self.skip(1)

    def caption(self, text: str) -> None:
        """A line that explains, which a paper may rather put in its own caption."""
        if self.sheet.captions:
            self.text(text, color=GREY)

    def flow(self, widths: Sequence[float], gap: float) -> Iterator[float]:
        """The left edge of each thing in turn, on as many lines as they need."""
        x = self.left
        for width in widths:
            if width > self.width + 0.01:
                raise too_narrow(self.sheet.page)
            if x + width > self.left + self.width + 0.01:
                x = self.left
                self.skip(1.15)
            yield x
            x += width + gap
        self.skip(1.15)

    def chips(self, texts: Sequence[str], styles: Sequence[dict[str, Any]]) -> None:
        """Running text, each piece in a box of its own style."""
        pieces = [
            (line, style)
            for text, style in zip(texts, styles, strict=True)
            for line in wrapped(legible(text), self.width - 3).split("\n")
        ]
        widths = [text_width(text) + 3 for text, _ in pieces]
        for x, width, (text, style) in zip(self.flow(widths, 1), widths, pieces, strict=True):
            self.sheet.box(x, self.top, width, self.sheet.line, **style)
            self.sheet.write(x + 1.5, self.top, text)

    def picture(self, image: Image.Image, alpha: float = 1, frame: str | None = None) -> None:
        """As wide as the column, unless it is much taller than wide."""
        height = self.width * min(1.2, image.height / image.width)
        axes = self.sheet.axes(self.left, self.top, self.width, height)
        axes.imshow(image, alpha=alpha, interpolation="none")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=bool(frame), color=frame or "none", linewidth=2.5)
        self.top += height + 2


@contextmanager
def blank_sheet(width: float, font_size: float, *, captions: bool) -> Iterator[Column]:
    """The one column of a page so many inches wide. Call `sheet.end_at` and save it before leaving."""
    with blank_page(width, font_size) as page:
        if POINTS * width < 12 * font_size:
            raise too_narrow(page)
        yield Column(Sheet(page, font_size, captions=captions), MARGIN, POINTS * width - 2 * MARGIN, MARGIN)
