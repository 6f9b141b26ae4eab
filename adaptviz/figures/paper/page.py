"""A Matplotlib page of a given width and font size, and the measuring of text on it."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import ImageFont

from adaptviz.errors import InputError

POINTS = 72
"""To the inch."""
TALLEST = 100
"""In inches."""
_STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "figure.titleweight": "bold",
    "legend.frameon": False,
    "savefig.bbox": "standard",
}
_SETTINGS = Lock()  # Matplotlib's settings are global, and tabs export at the same time


@contextmanager
def blank_page(width: float, font_size: float) -> Iterator[Figure]:
    """A figure so many inches wide, in the house style. Set its height and save it before leaving."""
    with _SETTINGS, mpl.rc_context(_STYLE | {"font.size": font_size}):
        page = Figure((width, 1))
        FigureCanvasAgg(page)
        yield page


def set_height(page: Figure, inches: float) -> None:
    if inches > TALLEST:
        raise InputError(
            f"This figure would be over {TALLEST} inches tall. Choose fewer steps, a greater width or a smaller font."
        )
    page.set_figheight(inches)


def too_narrow(page: Figure) -> InputError:
    return InputError(
        f"This figure does not fit in {page.get_figwidth():g} inches at {mpl.rcParams['font.size']:g} points. "
        "Choose a greater width, a smaller font or fewer models."
    )


def check_fit(page: Figure) -> None:
    """Lay the page out, and refuse it if anything would be cut off at its edge."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            page.draw_without_rendering()
        except UserWarning as warning:
            raise too_narrow(page) from warning
    ink, sheet = page.get_tightbbox(), page.bbox_inches.padded(0.02)
    if not (sheet.contains(ink.x0, ink.y0) and sheet.contains(ink.x1, ink.y1)):
        raise too_narrow(page)


def to_bytes(page: Figure, kind: str) -> bytes:
    page.savefig(file := io.BytesIO(), format=kind, dpi=300)
    return file.getvalue()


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
    """Legible, and broken into lines of at most `width` points: at spaces, or else inside a word."""
    lines = []
    for paragraph in legible(text, weight).split("\n"):
        line = ""
        for letter in paragraph:
            if line and letter != " " and text_width(line + letter, weight) > width:
                head, _, line = line.rpartition(" ") if " " in line else (line, "", "")
                lines.append(head)
            line += letter
        lines.append(line)
    return "\n".join(lines)
