"""What a chart shows, as plain data. Every chart of ours is described so, once.

`figures/web/plot.js` draws a description in our own pages. `figures.draw` makes a Plotly figure of it,
and `figures/paper` puts any Plotly figure on paper. Names and titles are plain text, never markup.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

Values = Sequence[float | None]
"""None leaves a gap."""
Tick = tuple[float, str]


class Axis(NamedTuple):
    title: str = ""
    range: tuple[float, float] | None = None
    """By default, one that holds every mark."""
    ticks: Sequence[Tick] = ()
    """By default, round numbers."""
    places: Sequence[float] = ()
    """Where steps 1 to N lie, on an axis of steps or of their cost."""
    from_zero: bool = False


class Series(NamedTuple):
    """One line, set of bars or set of points."""

    name: str
    values: Values
    style: Literal["line", "curve", "dash", "dot", "bar", "tally"]
    """A line has a marker at each value, and a curve has none. A tally is a thin bar."""
    color: str
    x: Sequence[float] | None = None
    """By default, there is a value for each step."""
    dash: str = ""
    """As Plotly names them, such as "dot" or "dashdot"."""
    marker: str = ""
    """As Plotly names them, such as "square" or "diamond-open"."""
    size: float = 0
    """Of the markers, in pixels."""
    band: tuple[Values, Values] | None = None
    """The least and the greatest at each value, such as the seeds' range."""
    interval: tuple[Values, Values] | None = None
    """The ends of each value's whisker."""
    x_interval: tuple[Values, Values] | None = None
    hover: Sequence[str] = ()
    """What each value says under the pointer."""
    group: str = ""
    """The model that it belongs to, where several series are one model's."""
    shown: Literal["named", "unnamed", "hidden"] = "named"
    """An unnamed series stays out of the legend. A hidden one is only there to be read."""


class Chart(NamedTuple):
    """Series over two axes. A rule's chart leaves out `x` and `y`: it runs over the trace's steps,
    from `bottom` to `top`.
    """

    name: str
    title: str
    caption: str
    series: list[Series]
    formulas: Sequence[str] = ()
    """One for each step, filled in with its numbers."""
    top: float = 1.0
    bottom: float = 0.0
    x: Axis = Axis("Step")
    y: Axis | None = None
    stop: int | None = None
    """The step to mark as the stop, from 1."""
    conditions: str = ""
    """What it was measured on, how many examples, what was not counted, and what its intervals are."""


class Cells(NamedTuple):
    """One panel of a heatmap."""

    name: str
    detail: str
    values: Sequence[Values]
    """[rows, columns]"""
    x: Axis
    """Its `places` are those of the columns."""
    hover: Sequence[Sequence[str]] = ()
    """[rows, columns]"""


class Heatmap(NamedTuple):
    """Panels that share their rows and one colour scale, which runs from the page's colour to `color`."""

    title: str
    panels: list[Cells]
    rows: Sequence[str]
    scale: Axis
    color: str
    below_zero: str = ""
    """The colour of negative values, on a scale that has 0 in its middle."""
    row_title: str = ""
    sizes: Sequence[Sequence[int]] = ()
    """[rows, panels]: how many examples each row counts."""
    conditions: str = ""


def amount(value: float, digits: int = 3) -> str:
    """A number in few characters: 0.5, 120, 1.5k, 32G."""
    value = float(f"{value:.{digits}g}")
    thousands = min(5, int(math.log10(abs(value)) // 3)) if 1 <= abs(value) < math.inf else 0
    return f"{value / 1000**thousands:z.{digits}g}{' kMGTP'[thousands]}".strip()
