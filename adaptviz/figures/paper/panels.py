"""The viewer's words, pictures and charts on paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from adaptviz.core.trace import Trace
from adaptviz.figures import overlay, wording
from adaptviz.figures.chart_axes import StepAxis, levels, round_numbers
from adaptviz.figures.palette import AMBER, VIOLET
from adaptviz.figures.paper.page import POINTS, text_width, wrapped
from adaptviz.figures.paper.sheet import GREY, Column
from adaptviz.figures.steps import Chart, Series
from adaptviz.figures.viewer_state import Side, StepView

_RIVALS = ("--", ":", "-.")
_ABOVE: dict[str, Any] = {"linestyle": "none", "marker": "^", "markersize": 3}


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
    trace, said = side.trace, wording.headline(view.flipped(side.trace))
    column.text(f"{side.name} → {said.answer}", "bold", trace.rule.color)
    if not brief:
        column.text(f"{trace.rule.label} · {said.detail}")
    for warning in trace.warnings:
        column.text(f"⚠ In doubt: {warning}", "bold", "#8A5A00")
    for note in () if brief else view.notes(side):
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
    legend(column, [(f"for {towards}", _look("bar", AMBER)), (f"for {against}", _look("bar", VIOLET))])


def _look(style: str, color: str) -> dict[str, Any]:
    looks: dict[str, dict[str, Any]] = {
        "line": {"linestyle": "-", "marker": "o", "markersize": 2.2},
        "dash": {"linestyle": "--"},
        "dot": {"linestyle": "none", "marker": "o", "markersize": 3.5, "markerfacecolor": "white"},
        "bar": {"linewidth": 6, "solid_capstyle": "butt"},
        "tally": {"linewidth": 3, "solid_capstyle": "butt"},
    }
    return {"color": color, "linewidth": 1.3} | looks[style]


def legend(column: Column, keys: Sequence[tuple[str, dict[str, Any]]]) -> None:
    """Each label after a short line in its look."""
    sheet, handle = column.sheet, 2 * column.sheet.font_size
    labels = [wrapped(label, column.width - handle).split("\n") for label, _ in keys]
    widths = [handle + text_width(lines[0]) if len(lines) == 1 else column.width for lines in labels]
    for x, lines, (_, look) in zip(column.flow(widths, handle / 2), labels, keys, strict=True):
        middle = column.top + sheet.line / 2
        sheet.stroke([x, x + 0.4 * handle, x + 0.8 * handle], [middle] * 3, markevery=[1], **look)
        for i, line in enumerate(lines):
            column.skip(1 if i else 0)
            sheet.write(x + handle, column.top, line)


def _drawn(chart: Chart) -> list[tuple[Series, dict[str, Any]]]:
    """Each series with its look. As on screen, rival answers differ by their dashes, not by colour."""
    if chart.name != "answers":
        return [(series, _look(series.style, series.color)) for series in chart.series]
    leader, *rivals = (series for series in chart.series if series.style == "line")
    drawn = [(leader, _look("line", leader.color))]
    if (own := chart.series[1]).style == "dot":
        drawn.append((own._replace(name=f"{own.name}, this step alone"), _look("dot", own.color)))
    dashed = zip(rivals, _RIVALS, strict=False)
    return drawn + [(series, _look("dash", GREY) | {"linestyle": dash}) for series, dash in dashed]


def chart(
    column: Column, shown: Chart, axis: StepAxis, stop: int, step: int | None, steps: Sequence[int] | None
) -> None:
    """With a cursor and readings at `step`, if given, and only from the first of `steps` to the last."""
    sheet, edges, last = column.sheet, axis.edges, len(axis.places)
    heights, labels = zip(*levels(shown.bottom, shown.top), strict=True)
    indent, height = max(map(text_width, labels)) + 7, max(6 * sheet.font_size, 0.36 * column.width)
    width = column.width - indent - sheet.font_size
    column.skip(1.15)
    axes = sheet.axes(column.left + indent, column.top, width, height)
    first, final = (min(last, *steps), min(last, max(steps))) if steps else (1, last)
    margin, keys = 0.04 * (shown.top - shown.bottom), []
    for series, look in _drawn(shown):
        _series(axes, series, look, axis, shown.top, room=width / (final - first + 1))
        keys.append((_reading(shown, series, step), look))
    if any(value is not None and value > shown.top + 1e-6 for one in shown.series for value in one.values):
        keys.append(("off the chart", {"color": GREY} | _ABOVE))
    _ticks(axes, axis, first, final, width / (2.2 * sheet.font_size))
    axes.set_yticks(heights, labels)
    axes.set(xlim=(edges[first - 1], edges[final]), ylim=(shown.bottom - margin, shown.top + margin))
    axes.tick_params(length=2, pad=2)
    axes.set_xlabel(axis.title, labelpad=1)
    axes.axvspan(edges[stop], edges[-1], color="black", alpha=0.05, linewidth=0, zorder=0)
    axes.axvline(at := axis.places[stop - 1], color=GREY, linestyle=":", linewidth=0.8)
    if first <= stop <= final:
        axes.text(at, 1.02, "stop", transform=axes.get_xaxis_transform(), ha="center", va="bottom")
    if step:
        axes.axvspan(edges[step - 1], edges[step], color=GREY, alpha=0.18, linewidth=0, zorder=0)
    column.top += height + 2.3 * sheet.line
    legend(column, keys)


def _ticks(axes: Axes, axis: StepAxis, first: int, final: int, most: float) -> None:
    """At most so many, from step `first` to step `final`."""
    if axis.title == "Cost":
        places = round_numbers(max(0, axis.edges[first - 1]), axis.edges[final], max(3, int(most / 2)))
    else:
        places = [n for n in round_numbers(first, final, max(3, int(most))) if n == round(n)]
    axes.set_xticks(places, [wording.amount(place, 5) for place in places])


def _series(
    axes: Axes, series: Series, look: dict[str, Any], axis: StepAxis, top: float, room: float
) -> None:
    """`room` is each step's, in points."""
    values, places = np.array(series.values, float), np.array(axis.places)
    if series.style in ("bar", "tally"):
        widths = np.minimum(places - axis.edges[:-1], axis.edges[1:] - places) * 2
        axes.bar(places, values, widths * (0.68 if series.style == "bar" else 0.28), color=series.color)
    else:
        size = min(look.get("markersize", 0), 0.6 * room)
        axes.plot(places, values, **dict[str, Any](look, markersize=size, markeredgewidth=size / 4))
    above = places[values > top + 1e-6]
    axes.plot(above, np.full(len(above), top), color=series.color, **_ABOVE)


def _reading(shown: Chart, series: Series, step: int | None) -> str:
    value = series.values[step - 1] if step else None
    if value is None:
        return series.name
    return f"{series.name}: {wording.percent(value) if shown.name == 'answers' else wording.amount(value)}"
