"""The axes of a trace's charts. The viewer and the exported figures both draw these."""

import math
from itertools import pairwise
from typing import NamedTuple

from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.figures.wording import amount

Tick = tuple[float, str]


class StepAxis(NamedTuple):
    """Where N steps lie along a chart: at their numbers, or at the cost of stopping there."""

    title: str
    places: list[float]
    """[N]"""
    edges: list[float]
    """[N + 1]: each step has the room from one to the next."""
    ticks: list[Tick]


def has_costs(trace: Trace) -> bool:
    """Whether cost can stand in for its steps."""
    return trace.costs is not None and bool(trace.costs.any())


def costs_so_far(trace: Trace) -> list[float]:
    """[N]: the cost of stopping at each step."""
    if trace.costs is None or not has_costs(trace):
        raise InputError(f"The trace of {trace.model} has no costs, so it can only be shown in steps.")
    return (trace.fixed_cost + trace.costs.double().cumsum(0)).tolist()


def step_axis(trace: Trace, *, cost: bool = False) -> StepAxis:
    """The x axis of all of this trace's charts."""
    if not cost:
        return numbered_axis(trace.max_steps)
    places = costs_so_far(trace)
    margin = ((places[-1] - places[0]) / max(1, len(places) - 1) or places[0]) / 2
    edges = [places[0] - margin, *((a + b) / 2 for a, b in pairwise(places)), places[-1] + margin]
    ticks = [(value, amount(value, 5)) for value in round_numbers(max(0, edges[0]), edges[-1], 5)]
    return StepAxis("Cost", places, edges, ticks)


def numbered_axis(last: int) -> StepAxis:
    """Steps 1 to `last`, evenly spaced."""
    places = list(map(float, range(1, last + 1)))
    numbers = places if last <= 12 else round_numbers(1, last, 9)
    return StepAxis("Step", places, [n + 0.5 for n in range(last + 1)], [(n, f"{n:g}") for n in numbers])


def levels(bottom: float, top: float) -> list[Tick]:
    """The ticks of a chart's y axis."""
    return [(value, amount(value)) for value in round_numbers(bottom, top, 4)]


def round_numbers(low: float, high: float, most: int) -> list[float]:
    """The multiples of 1, 2 or 5 times a power of ten that lie in this range: fewer than `most` gaps apart."""
    if not low < high:
        return [low]
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    gap = next(gap for gap in (power, 2 * power, 5 * power, 10 * power) if (high - low) / gap < most)
    return [i * gap for i in range(math.ceil(low / gap - 1e-9), math.floor(high / gap + 1e-9) + 1)]
