"""The viewer's text, table of guesses and board on paper. Steps count from 1, and positions from 0."""

from collections.abc import Sequence

from adaptviz.core.trace import Trace
from adaptviz.figures.paper.page import POINTS, legible, set_height, text_width, too_narrow
from adaptviz.figures.paper.sheet import GREY, Column
from adaptviz.figures.positions import Positions, block_side

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_WRONG = "#D55E00"


def text(column: Column, trace: Trace, table: Positions, step: int) -> None:
    """Tokens shaded and numbered by their stops. Those that go on after `step` have a dashed edge."""
    styles = [
        {"facecolor": (trace.rule.color, 0.05 + 0.55 * stop / trace.max_steps), "linewidth": 0.5}
        | ({"edgecolor": "black", "linestyle": (0, (2, 2))} if stop > step else {})
        for stop in table.stops
    ]
    numbers = [str(stop).translate(_SUBSCRIPTS) for stop in table.stops]
    column.chips([name + number for name, number in zip(table.names, numbers, strict=True)], styles)
    if running := sum(stop > step for stop in table.stops):
        column.text(f"Dashed: the {running} of {len(styles)} that go on after step {step}.", color=GREY)


def guesses(
    column: Column, trace: Trace, table: Positions, steps: Sequence[int], around: int | None = None
) -> None:
    """Steps by tokens, in as many bands as it takes; or only the band that holds the token `around`."""
    sheet, bands, used = column.sheet, [dict[int, float]()], 0.0
    indent = text_width("step") + 4
    for i, name in enumerate(table.names):
        cells = {name, *(table.answers[table.guesses[step - 1][i]] for step in steps)}
        width = max(text_width(legible(cell, "bold"), "bold") for cell in cells) + 4
        if indent + width > column.width:
            raise too_narrow(sheet.page)
        if indent + used + width > column.width:
            bands.append({})
            used = 0
        bands[-1][i], used = width, used + width
    if around is not None and len(bands) > 1:
        bands = [band for band in bands if around in band]
        column.text(f"Tokens {min(bands[0]) + 1} to {max(bands[0]) + 1} of {len(table.names)}.", color=GREY)
    set_height(sheet.page, len(bands) * (len(steps) + 1.5) * sheet.line / POINTS)  # refuse before the work
    for band in bands:
        for row, label in enumerate(["step", *map(str, steps)]):
            sheet.write(
                column.left + indent - 4, column.top + row * sheet.line, label, ha="right", color=GREY
            )
        x = column.left + indent
        for i, width in band.items():
            _token_column(Column(sheet, x, width, column.top), trace, table, steps, i)
            x += width
        column.skip(len(steps) + 1.5)


def _token_column(column: Column, trace: Trace, table: Positions, steps: Sequence[int], i: int) -> None:
    sheet = column.sheet
    sheet.write(column.left + 2, column.top, legible(table.names[i], "bold"), weight="bold")
    for step in steps:
        column.skip(1)
        saved, edge = step > table.stops[i], "black" if step == table.stops[i] else "none"
        shade = trace.rule.color, (0.2 if saved else 0.55) * table.chances[step - 1][i]
        sheet.box(
            column.left, column.top, column.width - 1, sheet.line - 0.5, facecolor=shade, edgecolor=edge
        )
        guess = table.answers[table.guesses[step - 1][i]]
        if saved:
            sheet.write(
                column.left + 2, column.top, legible(guess, slant="italic"), color=GREY, style="italic"
            )
        else:
            sheet.write(column.left + 2, column.top, legible(guess))


def cell_side(table: Positions, font_size: float) -> float:
    """The least that holds any answer, in points."""
    return max(1.45 * font_size, 3 + max(text_width(legible(name), "bold") for name in table.answers))


def board(column: Column, trace: Trace, table: Positions, step: int) -> None:
    """Clues are bold on grey, changes have a corner, mistakes are struck out, and a bar is confidence."""
    assert trace.grid
    sheet, (rows, columns), apart = column.sheet, trace.grid, len(set(table.stops)) > 1
    least = cell_side(table, sheet.font_size)
    side = min(column.width / columns, 2 * least)
    if side < least - 0.01:
        raise too_narrow(sheet.page)
    for i in range(rows * columns):
        x, y = column.left + side * (i % columns), column.top + side * (i // columns)
        clue, name = table.clues[i], table.answers[table.standing[step - 1][i]]
        sheet.box(
            x, y, side, side, facecolor="#DDDDDD" if clue else "none", edgecolor="#BBBBBB", linewidth=0.3
        )
        weight = "bold" if clue else "normal"
        sheet.write(
            x + side / 2, y + (side - sheet.line) / 2, legible(name, weight), ha="center", weight=weight
        )
        if not clue:
            sure = table.standing_chances[step - 1][i]
            sheet.box(x, y + 0.91 * side, side * sure, 0.09 * side, facecolor=trace.rule.color)
        if table.has_changed(step - 1, i):
            corner = [(x + 0.68 * side, y), (x + side, y), (x + side, y + 0.32 * side)]
            sheet.polygon(corner, facecolor="black")
        if table.is_wrong(step - 1, i):
            sheet.box(x, y, side, side, facecolor=(_WRONG, 0.2))
            sheet.stroke([x, x + side], [y + side, y], color=_WRONG, linewidth=0.8)
        if apart and not clue and table.stops[i] <= step:
            sheet.box(x + 0.08 * side, y + 0.08 * side, 0.14 * side, 0.14 * side, facecolor=GREY)
    if block := block_side(trace):
        for i in range(rows):
            left, top = column.left + block * side * (i % block), column.top + block * side * (i // block)
            sheet.box(left, top, block * side, block * side, edgecolor="black", linewidth=0.6)
    sheet.box(column.left, column.top, side * columns, side * rows, edgecolor="black")
    column.top += side * rows + 3


def board_key(column: Column, table: Positions) -> None:
    """What the board's marks mean."""
    keys = ["Corner: changed at this step.", "Bar: how sure."]
    if any(table.clues):
        keys.insert(0, "Bold on grey: given.")
    if any(label is not None for label in table.labels):
        keys.append("Struck out: wrong.")
    if len(set(table.stops)) > 1:
        keys.append("Small square: has stopped.")
    column.text(" ".join(keys), color=GREY)
