"""A view's steps as a strip for a paper, or as an animation."""

import io
from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from adaptviz.figures import overlay, positions, wording
from adaptviz.figures.paper import panels, position_panels
from adaptviz.figures.paper.page import POINTS, set_height
from adaptviz.figures.paper.screen import draw_view, own_steps, side_panels
from adaptviz.figures.paper.sheet import GREY, Column, blank_sheet
from adaptviz.figures.viewer_state import Side, StepView

_FRAME, _ACROSS = 8.5, 6
"""A frame's least width in font sizes, and the most frames in a row."""
_MOVING = ("seen", "credit", "board", "text")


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
            position_panels.guesses(page, trace, positions.positions_of(trace), own)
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
        set_height(page.sheet.page, page.top / POINTS)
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
    least = position_panels.cell_side(table, size)
    across = page.fitting(trace.grid[1] * least / size + 1, len(steps))
    set_height(page.sheet.page, len(steps) / across * trace.grid[0] * least / POINTS)
    position_panels.board_key(page, table)
    for start in range(0, len(steps), across):
        with page.split(across) as columns:
            for column, step in zip(columns, steps[start : start + across], strict=False):
                column.text(_label(side, step), "bold", GREY if step > trace.steps else "black")
                position_panels.board(column, trace, table, step)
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
            page.sheet.end_at(page.top)
            page.sheet.page.savefig(
                file := io.BytesIO(), format="png", dpi=100, pil_kwargs={"compress_level": 0}
            )
        frames.append(Image.open(file).convert("RGB"))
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
