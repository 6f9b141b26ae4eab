"""A view of traces on paper: its panels at one step, its steps as a strip, or as an animation."""

import io
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from PIL import Image

from adaptviz.chart import Chart, Series
from adaptviz.core.trace import Trace
from adaptviz.figures import overlay, positions, wording
from adaptviz.figures.axes import step_axis
from adaptviz.figures.paper import panels
from adaptviz.figures.paper.sheet import GREY, Column, blank_sheet
from adaptviz.figures.trace_charts import find_curve, step_charts
from adaptviz.figures.viewer_state import Side, StepView, can_flip
from adaptviz.figures.wording import Heading

NARROWEST = 22
"""A column's least width, in font sizes."""
MOST_TALLIED = 100_000
_FRAME, _ACROSS = 8.5, 6
"""A frame's least width in font sizes, and the most frames in a row."""
_MOVING = ("seen", "credit", "board", "text")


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
    if side.attribution:
        heading = wording.credit_heading(side.attribution)
        found.append(Panel(heading, partial(panels.credit, side=side, step=step)))
    if seen := wording.seen_heading(trace):
        found.append(Panel(seen, partial(panels.seen, trace=trace, step=step)))

    def chart_panel(chart: Chart, stop: int, subject: str = "") -> Panel:
        placed = chart._replace(x=step_axis(trace, cost=view.cost), stop=stop)
        draw = partial(panels.chart, shown=placed, step=cursor, steps=steps)
        return Panel(Heading(chart.name, chart.title, chart.caption), draw, subject=subject)

    if not trace.positions:
        found += [chart_panel(chart, view.flipped(trace).steps) for chart in _charts(view, trace)]
        if trace.objects or trace.removed:
            found.append(Panel(wording.OBJECTS, partial(panels.objects, trace=trace, step=step)))
        return found
    table = positions.positions_of(trace)
    at = view.position_in(trace)
    if trace.grid:
        wide = trace.grid[1] * max(2, *map(len, table.answers)) > 28
        found.append(Panel(positions.BOARD, partial(_board, trace=trace, table=table, step=step), wide))
    else:
        draw = partial(panels.text, trace=trace, table=table, step=step)
        found.append(Panel(positions.TEXT, draw, wide=True))
    found.append(chart_panel(positions.settling_chart(trace, table), trace.steps))
    subject = positions.subject(trace, at)
    found += [chart_panel(chart, table.stops[at], subject) for chart in step_charts(trace, at)]
    if not trace.grid:
        rows, around = own_steps(trace, steps), None if alone else at
        draw = partial(panels.guesses, trace=trace, table=table, steps=rows, around=around)
        found.append(Panel(positions.TABLE, draw, wide=True))
    return found


def own_steps(trace: Trace, steps: Sequence[int] | None) -> list[int]:
    """Those of the chosen steps that this trace has."""
    return [step for step in range(1, trace.max_steps + 1) if steps is None or step in steps]


def _board(column: Column, trace: Trace, table: positions.Positions, step: int) -> None:
    panels.board(column, trace, table, step)
    panels.board_key(column, table)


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
    rows: dict[object, dict[int, Panel]] = {"credit": {}, "seen": {}}
    for i, own in enumerate(listed):
        others = [panel for panel in own if panel.heading.name not in ("seen", "credit")]
        for panel in own:
            rows.setdefault(others.index(panel) if panel in others else panel.heading.name, {})[i] = panel
    for row in rows.values():
        with page.split(len(listed)) as columns:
            for i, panel in row.items():
                _draw(columns[i], panel)


def draw_strip(page: Column, view: StepView, steps: Sequence[int] | None) -> None:
    """Each side's steps in rows: the stop is framed, and the steps that it saved are pale."""
    panels.question(page, view)
    for side in view.sides:
        panels.verdict(page, view, side)
        side = side._replace(trace=view.flipped(side.trace))
        trace, own = side.trace, own_steps(side.trace, steps)
        page.skip(0.3)
        if trace.grid:
            _boards(page, side, own)
        elif trace.positions:
            page.caption(positions.TABLE.caption)
            panels.guesses(page, trace, positions.positions_of(trace), own)
        else:
            _frames(page, side, own)
        page.skip(0.5)


def _label(side: Side, step: int) -> str:
    return f"Step {step}, stop" if step == side.trace.steps else f"Step {step}"


def _key(side: Side) -> str:
    """How to read the frames."""
    lines = ["Each step’s answer so far; steps after the stop are pale."]
    if side.trace.image_attention is not None:
        lines.append("The lit parts have its attention.")
    if side.trace.word_attention is not None and side.trace.words:
        lines.append("In quotes, the word that it read most.")
    if side.attribution:
        lines.append(
            f"Underneath, {side.attribution.title}. {wording.credit_heading(side.attribution).caption}"
        )
    return " ".join(lines)


def _frames(page: Column, side: Side, steps: Sequence[int]) -> None:
    trace, across = side.trace, page.fitting(_FRAME, min(_ACROSS, max(2, len(steps))))
    guesses, chances = (values[:, 0].tolist() for values in trace.leaders())
    page.caption(_key(side))
    if side.attribution:
        panels.credit_key(page, side)
    for start in range(0, len(steps), across):
        # Refuse a strip that is too long before it is all drawn.
        page.sheet.check_height(page.top)
        row = steps[start : start + across]
        with page.split(across, gap=0.5) as columns:
            for column, step in zip(columns, row, strict=False):
                guess = wording.readable(trace.answers[guesses[step - 1]])
                ink = GREY if step > trace.steps else "black"
                column.text(_label(side, step), "bold", ink)
                column.text(f"{guess} ({wording.percent(chances[step - 1])})", color=ink)
        with page.split(across, gap=0.5) as columns:
            for column, step in zip(columns, row, strict=False):
                _frame(column, side, step)
        page.skip(0.4)


def _frame(column: Column, side: Side, step: int) -> None:
    trace, attribution, size = side.trace, side.attribution, panels.pixels(column)
    alpha, edge = 0.4 if step > trace.steps else 1, trace.rule.color if step == trace.steps else None
    for picture in overlay.overlays(trace, size, [step]):
        column.picture(picture, alpha, edge)
    if trace.word_attention is not None and trace.words:
        column.text(f"“{trace.words[int(trace.word_attention[step - 1].argmax())]}”", color=GREY)
    if attribution and (credited := overlay.credit_overlay(trace, attribution, size, step)):
        column.picture(credited, alpha, edge)
    if attribution and attribution.words is not None and trace.words:
        credit = attribution.words[step - 1]
        strongest = int(credit.abs().argmax())
        column.text(f"“{trace.words[strongest]}” {float(credit[strongest]):+.2f}", color=GREY)


def _boards(page: Column, side: Side, steps: Sequence[int]) -> None:
    trace, table, size = side.trace, positions.positions_of(side.trace), page.sheet.font_size
    assert trace.grid
    least = panels.cell_side(table, size)
    across = page.fitting(trace.grid[1] * least / size + 1, len(steps))
    page.sheet.check_height(len(steps) / across * trace.grid[0] * least)
    panels.board_key(page, table)
    for start in range(0, len(steps), across):
        with page.split(across) as columns:
            for column, step in zip(columns, steps[start : start + across], strict=False):
                column.text(_label(side, step), "bold", GREY if step > trace.steps else "black")
                panels.board(column, trace, table, step)
        page.skip(0.4)


def gif_bytes(
    view: StepView, steps: Sequence[int], width: float, font_size: float, *, captions: bool
) -> bytes:
    """A frame a step, at 100 pixels an inch: the words and picture, the board or the text, or else the answers."""
    offered = {panel.heading.name for side in view.sides for panel in side_panels(view, side)}
    frames = []
    for step in steps:
        with blank_sheet(width, font_size, captions=captions) as page:
            panels.question(page, view)
            draw_view(page, replace(view, step=step), only=offered & set(_MOVING) or {"answers"})
            page.text(_guesses(view, step))
            png = page.sheet.to_bytes(page.top, "png", 100, pil_kwargs={"compress_level": 0})
        frames.append(Image.open(io.BytesIO(png)).convert("RGB"))
    size = frames[0].width, max(frame.height for frame in frames)
    pages = [Image.new("RGB", size, "white") for _ in frames]
    for blank, frame in zip(pages, frames, strict=True):
        blank.paste(frame)
    pause = max(200, min(1000, 10_000 // len(pages)))
    durations = [pause] * (len(pages) - 1) + [2500]
    pages[0].save(
        file := io.BytesIO(), "GIF", save_all=True, append_images=pages[1:], duration=durations, loop=0
    )
    return file.getvalue()


def _guesses(view: StepView, step: int) -> str:
    """What each side would say at this step, and whether it stops."""
    lines = []
    for side in view.sides:
        trace = view.flipped(side.trace)
        at, said = min(step, trace.max_steps), ""
        if not trace.positions:
            guess, chance = (values[at - 1, 0].item() for values in trace.leaders())
            said = f"{wording.readable(trace.answers[int(guess)])} ({wording.percent(chance)}), "
        state = "goes on" if at < trace.steps else f"stops at step {trace.steps}"
        lines.append(f"{side.name}: {said}{state}")
    return "\n".join(lines)
