"""Where a chart's marks and ticks fall, and a chart as the JSON that web/plot.js draws."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from adaptviz.chart import Axis, Chart, Series, Tick, Values, amount
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError


def has_costs(trace: Trace) -> bool:
    """Whether cost can stand in for its steps."""
    return trace.costs is not None and bool(trace.costs.any())


def costs_so_far(trace: Trace) -> list[float]:
    """[N]: the cost of stopping at each step."""
    if trace.costs is None or not has_costs(trace):
        raise InputError(f"The trace of {trace.model} has no costs, so it can only be shown in steps.")
    return (trace.fixed_cost + trace.costs.double().cumsum(0)).tolist()


def step_axis(trace: Trace, *, cost: bool = False) -> Axis:
    """The x axis of all of this trace's charts: its steps at their numbers, or at the cost of stopping there."""
    if not cost:
        return numbered_axis(trace.max_steps)
    places = costs_so_far(trace)
    margin = ((places[-1] - places[0]) / max(1, len(places) - 1) or places[0]) / 2
    low, high = places[0] - margin, places[-1] + margin
    return Axis("Cost", (low, high), levels(max(0, low), high, 5), places)


def numbered_axis(last: int) -> Axis:
    """Steps 1 to `last`, evenly spaced."""
    places = list(range(1, last + 1))
    numbers = places if last <= 12 else _round_numbers(1, last, 9)
    return Axis("Step", (0.5, last + 0.5), [(n, f"{n:g}") for n in numbers], places)


def edges(axis: Axis) -> list[float]:
    """[N + 1]: each step has the room from one to the next."""
    assert axis.range
    return [axis.range[0], *((a + b) / 2 for a, b in pairwise(axis.places)), axis.range[1]]


def levels(bottom: float, top: float, most: int = 4) -> list[Tick]:
    """Ticks at round numbers."""
    return [(value, amount(value, 5)) for value in _round_numbers(bottom, top, most)]


def _round_numbers(low: float, high: float, most: int) -> list[float]:
    """The multiples of 1, 2 or 5 times a power of ten that lie in this range: fewer than `most` gaps apart."""
    if not low < high:
        return [low]
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    gap = next(gap for gap in (power, 2 * power, 5 * power, 10 * power) if (high - low) / gap < most)
    return [i * gap for i in range(math.ceil(low / gap - 1e-9), math.floor(high / gap + 1e-9) + 1)]


def short(values: Iterable[float | None]) -> list[float | None]:
    """In five digits, with None for what is not finite, which JSON cannot hold."""
    return [None if v is None or not math.isfinite(v) else float(f"{v:.5g}") for v in values]


def chart_data(chart: Chart) -> dict[str, Any]:
    """With both axes settled. A chart over a trace's steps has no `x`, as the viewer chooses steps or cost."""
    y = chart.y or Axis(range=(chart.bottom, chart.top))
    ys = [part for s in chart.series for part in (s.values, *(s.band or ()), *(s.interval or ()))]
    xs = [part for s in chart.series if s.x is not None for part in (s.x, *(s.x_interval or ()))]
    return {
        "name": chart.name,
        "title": chart.title,
        "caption": " ".join(filter(None, [chart.caption, chart.conditions])),
        "formulas": chart.formulas,
        "series": [_series_data(series) for series in chart.series],
        "x": _settled(chart.x, xs, 6)._asdict() if xs or chart.x.places else None,
        "y": _settled(y, ys, 6 if chart.y else 4)._asdict(),
    }


def _series_data(series: Series) -> dict[str, Any]:
    """Without what is at its default, as a long text has thousands of series."""
    data = {
        k: v
        for k, v in series._asdict().items()
        if k not in (usual := Series._field_defaults) or v != usual[k]
    }
    pairs = {
        name: list(map(short, data[name])) for name in ("band", "interval", "x_interval") if name in data
    }
    return data | pairs | {"values": short(series.values)}


def _settled(axis: Axis, marks: Iterable[Values], most_ticks: int) -> Axis:
    if not axis.range:
        known = [v for values in marks for v in short(values) if v is not None] + [0.0] * axis.from_zero
        low, high = min(known, default=0.0), max(known, default=1.0)
        margin = 0.05 * (high - low) or 0.1 * abs(high) or 1
        axis = axis._replace(range=(low if axis.from_zero and not low else low - margin, high + margin))
    assert axis.range
    return axis._replace(ticks=axis.ticks or levels(*axis.range, most_ticks))
