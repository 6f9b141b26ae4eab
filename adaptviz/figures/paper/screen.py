"""A view on paper: the panels that are on screen, at its step."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

import torch

from adaptviz.core.trace import Trace
from adaptviz.figures import positions, wording
from adaptviz.figures.chart_axes import step_axis
from adaptviz.figures.paper import panels, position_panels
from adaptviz.figures.paper.sheet import Column
from adaptviz.figures.steps import Chart, Series, find_curve, first_position, step_charts
from adaptviz.figures.viewer_state import Side, StepView, can_flip
from adaptviz.figures.wording import Heading

NARROWEST = 22
"""A column's least width, in font sizes."""
MOST_TALLIED = 100_000


class Panel(NamedTuple):
    heading: Heading
    draw: Callable[[Column], None]
    wide: bool = False
    subject: str = ""
    """The position that it shows."""


def side_panels(
    view: StepView, side: Side, steps: Sequence[int] | None = None, *, alone: bool = False
) -> list[Panel]:
    """In the viewer's order. A panel that is to stand `alone` is whole, and has no cursor unless a step is set."""
    trace, found = side.trace, []
    step = min(view.shown_step, trace.max_steps)
    cursor = None if alone and view.step is None else step
    if heading := wording.seen_heading(trace):
        found.append(Panel(heading, partial(panels.seen, trace=trace, step=step)))
    if side.attribution:
        heading = wording.credit_heading(side.attribution)
        found.append(Panel(heading, partial(panels.credit, side=side, step=step)))

    def chart_panel(chart: Chart, stop: int, subject: str = "") -> Panel:
        axis = step_axis(trace, cost=view.cost)
        draw = partial(panels.chart, shown=chart, axis=axis, stop=stop, step=cursor, steps=steps)
        return Panel(Heading(chart.name, chart.title, chart.caption), draw, subject=subject)

    if not trace.positions:
        found += [chart_panel(chart, view.flipped(trace).steps) for chart in _charts(view, trace)]
        if trace.objects or trace.removed:
            found.append(Panel(wording.OBJECTS, partial(panels.objects, trace=trace, step=step)))
        return found
    table = positions.positions_of(trace)
    at = first_position(trace) if view.position is None else min(view.position, len(table.names) - 1)
    if trace.grid:
        wide = trace.grid[1] * max(2, *map(len, table.answers)) > 28
        found.append(Panel(positions.BOARD, partial(_board, trace=trace, table=table, step=step), wide))
    else:
        draw = partial(position_panels.text, trace=trace, table=table, step=step)
        found.append(Panel(positions.TEXT, draw, wide=True))
    found.append(chart_panel(positions.settling_chart(trace, table), trace.steps))
    subject = positions.subject(trace, at)
    found += [chart_panel(chart, table.stops[at], subject) for chart in step_charts(trace, at)]
    if not trace.grid:
        rows, around = own_steps(trace, steps), None if alone else at
        draw = partial(position_panels.guesses, trace=trace, table=table, steps=rows, around=around)
        found.append(Panel(positions.TABLE, draw, wide=True))
    return found


def own_steps(trace: Trace, steps: Sequence[int] | None) -> list[int]:
    """Those of the chosen steps that this trace has."""
    return [step for step in range(1, trace.max_steps + 1) if steps is None or step in steps]


def _board(column: Column, trace: Trace, table: positions.Positions, step: int) -> None:
    position_panels.board(column, trace, table, step)
    position_panels.board_key(column, table)


def _charts(view: StepView, trace: Trace) -> list[Chart]:
    """Under the coins that are on screen, with the tally of the flips so far."""
    charts = step_charts(view.flipped(trace))
    if not view.flip or not can_flip(trace) or trace.gate_logits is None:
        return charts
    if coins := find_curve(charts, view.flipped(trace).curves["coin"]):
        keys = trace.key + torch.arange(max(0, view.flip - MOST_TALLIED), view.flip) + 1
        gates = trace.gate_logits.expand(len(keys), -1)
        stops = trace.rule.replay(torch.zeros(*gates.shape, 1), gates, keys).steps
        shares = ((stops - 1).bincount(minlength=trace.max_steps) / len(keys)).tolist()
        i, tally = coins[0], Series(f"share of {len(keys)} flips", shares, "tally", "black")
        charts[i] = charts[i]._replace(series=[*charts[i].series, tally])
    return charts


def draw_view(
    page: Column, view: StepView, steps: Sequence[int] | None = None, only: Collection[str] | None = None
) -> None:
    """A column for each side where they fit, or else one under another. `only` names the panels to draw."""
    alone = only is not None
    if not alone:
        panels.question(page, view)
    count = len(view.sides) if page.fitting(NARROWEST, len(view.sides)) == len(view.sides) else 1
    for start in range(0, len(view.sides), count):
        sides = view.sides[start : start + count]
        with page.split(count) as columns:
            for column, side in zip(columns, sides, strict=True):
                panels.verdict(column, view, side, brief=alone)
        listed = [
            [p for p in side_panels(view, side, steps, alone=alone) if only is None or p.heading.name in only]
            for side in sides
        ]
        if not alone or view.step or {"seen", "credit", "objects", "board", "text"} & set(only or ()):
            page.text(f"Shown at step {view.shown_step} of {view.last}")
        if count == 1:
            _pack(page, listed[0])
        else:
            _align(page, listed)
        page.skip(0.5)


def _draw(column: Column, panel: Panel) -> None:
    column.skip(0.5)
    column.text(panel.heading.title, "bold")
    column.caption(panel.heading.caption)
    if panel.subject:
        column.text(panel.subject)
    panel.draw(column)


def _pack(page: Column, waiting: list[Panel]) -> None:
    """One side's panels in up to two columns, each going to the shorter."""
    while waiting:
        narrow = next((i for i, panel in enumerate(waiting) if panel.wide), len(waiting))
        run, waiting = waiting[: max(1, narrow)], waiting[max(1, narrow) :]
        with page.split(page.fitting(NARROWEST, min(2, len(run)))) as columns:
            for panel in run:
                _draw(min(columns, key=lambda column: column.top), panel)


def _align(page: Column, listed: Sequence[list[Panel]]) -> None:
    """Several sides' panels, like beside like."""
    rows: dict[object, dict[int, Panel]] = {"seen": {}, "credit": {}}
    for i, own in enumerate(listed):
        others = [panel for panel in own if panel.heading.name not in ("seen", "credit")]
        for panel in own:
            rows.setdefault(others.index(panel) if panel in others else panel.heading.name, {})[i] = panel
    for row in rows.values():
        with page.split(len(listed)) as columns:
            for i, panel in row.items():
                _draw(columns[i], panel)
