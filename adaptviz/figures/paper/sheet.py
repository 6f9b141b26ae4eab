"""A Matplotlib page that is filled from the top, column by column, and ends up as tall as what is on it.

Lengths are points from the top left corner.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle
from matplotlib.transforms import Affine2D, ScaledTranslation
from PIL import Image, ImageFont

from adaptviz.errors import InputError

MARGIN, GREY = 3, "#555555"
POINTS = 72
"""To the inch."""
TALLEST = 100
"""In inches."""
Box = tuple[float, float, float, float]
"""Left, top, width and height."""
Key = tuple[str, dict[str, Any]]
"""A label in a legend, and the look of the line before it."""
_STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "savefig.bbox": "standard",
}
_SETTINGS = Lock()  # Matplotlib's settings are global, and tabs export at the same time


def _font_file(weight: str, slant: str = "normal") -> str:
    return _find(tuple(mpl.rcParams["font.family"]), weight, slant)


@cache
def _find(families: tuple[str, ...], weight: str, slant: Any) -> str:
    return str(
        font_manager.findfont(font_manager.FontProperties(family=list(families), style=slant, weight=weight))
    )


@cache
def _ruler(file: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, 100)


@cache
def _letters(file: str) -> set[int]:
    return {ord("\n"), *font_manager.get_font(file).get_charmap()}


def legible(text: str, weight: str = "normal", slant: str = "normal") -> str:
    """With each character that the font lacks written as its code, where Matplotlib would draw a box."""
    known = _letters(_font_file(weight, slant))
    return "".join(c if ord(c) in known else c.encode("unicode_escape").decode() for c in text)


def text_width(text: str, weight: str = "normal") -> float:
    """Of the longest line, in points, with 2% to spare: letters widen when they are fitted to pixels."""
    ruler = _ruler(_font_file(weight))
    return float(max(map(ruler.getlength, text.split("\n"))) * mpl.rcParams["font.size"] / 98)


def wrapped(text: str, width: float, weight: str = "normal") -> str:
    """Legible, and broken into lines of at most `width` points: at spaces and hyphens, or else inside a word."""
    lines = []
    for paragraph in legible(text, weight).split("\n"):
        line = ""
        for letter in paragraph:
            if line and letter != " " and text_width(line + letter, weight) > width:
                end = max(line.rfind(" "), line.rfind("-")) + 1 or len(line)
                lines.append(line[:end].rstrip(" "))
                line = line[end:]
            line += letter
        lines.append(line)
    return "\n".join(lines)


class Sheet:
    """Places text, boxes and axes on a Matplotlib figure whose height is not yet known."""

    def __init__(self, page: Any, font_size: float, *, captions: bool) -> None:
        self.page, self.font_size, self.line, self.captions = page, font_size, 1.3 * font_size, captions
        self._axes: list[tuple[Axes, Box]] = []
        top_left = ScaledTranslation(0, 1, page.transFigure)
        self._points = Affine2D().scale(1 / POINTS, -1 / POINTS) + page.dpi_scale_trans + top_left

    def centered(self, x: float, top: float, text: str, **style: Any) -> None:
        """Legible lines, one under another."""
        for i, line in enumerate(text.split("\n")):
            self.write(x, top + i * self.line, line, ha="center", **style)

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

    def axes(self, box: Box | None = None) -> Axes:
        """Without a box, `place` it once the size of its labels is known."""
        axes: Axes = self.page.add_axes((0, 0, 1, 1))
        if box:
            self.place(axes, box)
        return axes

    def place(self, axes: Axes, box: Box) -> None:
        self._axes.append((axes, box))

    def check_height(self, points: float) -> None:
        if points > TALLEST * POINTS:
            raise InputError(
                f"This figure would be over {TALLEST} inches tall. Choose fewer steps, a greater width or a smaller font."
            )

    def too_narrow(self) -> InputError:
        return InputError(
            f"This figure does not fit in {self.page.get_figwidth():g} inches at {self.font_size:g} points. "
            "Choose a greater width, a smaller font or fewer models."
        )

    def to_bytes(self, bottom: float, kind: str, dpi: int = 300, **settings: Any) -> bytes:
        """The content of its file, ending at `bottom`."""
        across, down = POINTS * self.page.get_figwidth(), bottom + MARGIN
        self.check_height(down)
        self.page.set_figheight(down / POINTS)
        for axes, (left, top, width, height) in self._axes:
            axes.set_position((left / across, 1 - (top + height) / down, width / across, height / down))
        self.page.savefig(file := io.BytesIO(), format=kind, dpi=dpi, **settings)
        return file.getvalue()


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
                raise self.sheet.too_narrow()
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

    def legend(self, keys: Sequence[Key]) -> None:
        sheet, handle = self.sheet, 2 * self.sheet.font_size
        labels = [wrapped(label, self.width - handle).split("\n") for label, _ in keys]
        widths = [handle + text_width(lines[0]) if len(lines) == 1 else self.width for lines in labels]
        for x, lines, (_, look) in zip(self.flow(widths, handle / 2), labels, keys, strict=True):
            middle = self.top + sheet.line / 2
            sheet.stroke([x, x + 0.4 * handle, x + 0.8 * handle], [middle] * 3, markevery=[1], **look)
            for i, line in enumerate(lines):
                self.skip(1 if i else 0)
                sheet.write(x + handle, self.top, line)

    def picture(self, image: Image.Image, alpha: float = 1, frame: str | None = None) -> None:
        """As wide as the column, unless it is much taller than wide."""
        height = self.width * min(1.2, image.height / image.width)
        axes = self.sheet.axes((self.left, self.top, self.width, height))
        axes.imshow(image, alpha=alpha, interpolation="none")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=bool(frame), color=frame or "none", linewidth=2.5)
        self.top += height + 2


@contextmanager
def blank_sheet(width: float, font_size: float, *, captions: bool) -> Iterator[Column]:
    """The one column of a page so many inches wide. Call `sheet.to_bytes` before leaving."""
    with _SETTINGS, mpl.rc_context(_STYLE | {"font.size": font_size}):
        FigureCanvasAgg(page := Figure((width, 1)))
        sheet = Sheet(page, font_size, captions=captions)
        if POINTS * width < 12 * font_size:
            raise sheet.too_narrow()
        yield Column(sheet, MARGIN, POINTS * width - 2 * MARGIN, MARGIN)


def block(color: Any) -> dict[str, Any]:
    """The look of a bar or a filled area in a legend."""
    return {"color": color, "linewidth": 6, "solid_capstyle": "butt"}
