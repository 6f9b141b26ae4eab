"""The viewer's panels on paper. Steps count from 1, and positions from 0."""

from collections.abc import Sequence

import torch
from torch import Tensor

from adaptviz.chart import Chart, Series, amount
from adaptviz.core.trace import Trace
from adaptviz.figures import overlay, wording
from adaptviz.figures.axes import edges
from adaptviz.figures.palette import AMBER, VIOLET
from adaptviz.figures.paper.plots import draw_figure
from adaptviz.figures.paper.sheet import GREY, POINTS, Column, block, legible, text_width
from adaptviz.figures.plotly_figures import draw, shaded
from adaptviz.figures.positions import Positions, block_side
from adaptviz.figures.viewer_state import Side, StepView

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_WRONG, _DOUBT = "#D55E00", "#8A5A00"


def pixels(column: Column) -> int:
    """The longer side of a picture that is sharp in print at this width."""
    return min(1200, max(200, round(column.width / POINTS * 250)))


def question(column: Column, view: StepView) -> None:
    """What the first side was asked. Of a board or a text, whose panel shows the rest, only the start."""
    trace = view.sides[0].trace
    if trace.question:
        column.text(wording.opening(trace.question, 90) if trace.positions else trace.question, "bold")
    if view.remark:
        column.text(view.remark)


def verdict(column: Column, view: StepView, side: Side, *, brief: bool = False) -> None:
    """Whose answer it is and what doubts it; unless `brief`, also how it came about."""
    trace = view.flipped(side.trace)
    said = wording.headline(trace)
    column.text(side.name if said.lead else f"{side.name} → {said.answer}", "bold", trace.rule.color)
    for doubt in wording.doubts(trace):
        column.text(doubt, "bold", _DOUBT)
    if said.lead:
        column.text(f"{said.lead} {said.answer}")
    if not brief:
        column.text(f"{trace.rule.label} · {said.detail}")
        for note in (*view.differences(side), *said.notes):
            column.text(note, color=GREY)


def _words(column: Column, words: Sequence[str], weights: Tensor | None, colors: Sequence[str]) -> None:
    """`colors` are those of negative and of positive weights."""
    weights = torch.zeros(len(words)) if weights is None else weights
    if words:
        shares = (weights / weights.abs().max().clamp(min=1e-9)).tolist()
        column.chips(words, [{"facecolor": (colors[share > 0], 0.6 * abs(share))} for share in shares])


def seen(column: Column, trace: Trace, step: int) -> None:
    """The words and the picture under one step's attention. Steps count from 1."""
    weights = None if trace.word_attention is None else trace.word_attention[step - 1]
    _words(column, trace.words, weights, [trace.rule.color] * 2)
    for frame in overlay.overlays(trace, pixels(column), [step]):
        column.picture(frame)


def objects(column: Column, trace: Trace, step: int) -> None:
    """What perception reported, each with its share of the attention."""
    names = [thing.name for thing in trace.objects]
    if trace.image_attention is not None and trace.image_attention.ndim == 2:
        shares = map(wording.percent, trace.image_attention[step - 1].tolist())
        names = [f"{name} {share}" for name, share in zip(names, shares, strict=True)]
    names += [f"{thing.name} removed" for thing in trace.removed]
    column.chips(names, [{"edgecolor": "#BBBBBB", "linewidth": 0.5}] * len(names))


def credit(column: Column, side: Side, step: int) -> None:
    """The words and the picture under one step's attribution."""
    trace, attribution = side.trace, side.attribution
    assert attribution
    if attribution.words is not None:
        _words(column, trace.words, attribution.words[step - 1], [VIOLET, AMBER])
    if frame := overlay.credit_overlay(trace, attribution, pixels(column), step):
        column.picture(frame)
    credit_key(column, side)
    column.text(wording.credit_checks(attribution)[step - 1], color=GREY)


def credit_key(column: Column, side: Side) -> None:
    """Which colour speaks for what."""
    assert side.attribution
    against, towards = side.attribution.poles
    column.legend([(f"for {towards}", block(AMBER)), (f"for {against}", block(VIOLET))])


def chart(column: Column, shown: Chart, step: int | None, steps: Sequence[int] | None) -> None:
    """With a cursor and readings at `step`, if given, and only from the first of `steps` to the last."""
    ends, last = edges(shown.x), len(shown.x.places)
    figure = draw(shown._replace(series=[_read(shown, series, step) for series in shown.series]))
    if steps:
        figure.layout.xaxis.range = ends[min(last, *steps) - 1], ends[min(last, max(steps))]
    if step:
        figure.layout.shapes += (shaded(ends[step - 1], ends[step], 0.3),)
    draw_figure(column, figure, 0.36)


def _read(shown: Chart, series: Series, step: int | None) -> Series:
    value = series.values[step - 1] if step else None
    if value is None:
        return series
    reading = wording.percent(value) if shown.name == "answers" else amount(value)
    return series._replace(name=f"{series.name}: {reading}")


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
            raise sheet.too_narrow()
        if indent + used + width > column.width:
            bands.append({})
            used = 0
        bands[-1][i], used = width, used + width
    if around is not None and len(bands) > 1:
        bands = [band for band in bands if around in band]
        column.text(f"Tokens {min(bands[0]) + 1} to {max(bands[0]) + 1} of {len(table.names)}.", color=GREY)
    sheet.check_height(len(bands) * (len(steps) + 1.5) * sheet.line)  # refuse before the work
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
        raise sheet.too_narrow()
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
    if span := block_side(trace):
        for i in range(rows):
            left, top = column.left + span * side * (i % span), column.top + span * side * (i // span)
            sheet.box(left, top, span * side, span * side, edgecolor="black", linewidth=0.6)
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
