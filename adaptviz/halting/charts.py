"""A rule's charts as plain data. The viewer and the exported figures both draw these."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from torch import Tensor

ACCENT, NEUTRAL = "#E69F00", "#85888E"
"""Beside a rule's own colour: for its gate or its rival, and for lines to compare with."""


class Series(NamedTuple):
    name: str
    values: Sequence[float | None]
    """One for each step; None leaves a gap."""
    style: Literal["line", "dash", "bar", "dot", "tally"]
    color: str


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    series: list[Series]
    formulas: list[str]
    """One for each step, filled in with its numbers."""
    top: float = 1.0
    bottom: float = 0.0


def numbers(curves: Mapping[str, Tensor]) -> dict[str, list[float]]:
    """The curves that are one number a step, as lists."""
    return {name: curve.tolist() for name, curve in curves.items() if curve.ndim == 1}


def curve_chart(name: str, title: str, caption: str, color: str, values: Sequence[float]) -> Chart:
    """One line on an axis that holds all of it."""
    known = [float(value) for value in values if math.isfinite(value)]
    line = Series(name, [float(value) if math.isfinite(value) else None for value in values], "line", color)
    formulas = [f"{name} = {value:.4g}" for value in values]
    return Chart(name, title, caption, [line], formulas, max([1.0, *known]), min([0.0, *known]))


def plain_charts(
    label: str, color: str, curves: Mapping[str, Tensor], drawn: Sequence[str] | None, *, gated: bool
) -> list[Chart]:
    """A chart for each of the curves that `drawn` names, or else for all that say something."""
    values = numbers(curves)
    if drawn is None:
        hidden = {"stop", "ready", "key", "read"}
        if not gated:
            hidden |= {"gate", "p"}
        drawn = [name for name in values if name not in hidden]
    return [
        curve_chart(name, f"{label}: {name}", "As the rule computes it at each step.", color, values[name])
        for name in drawn
        if name in values
    ]
