"""What a trace's charts show. The viewer and the exported figures both draw these."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from adaptviz.core.trace import Trace
from adaptviz.figures.palette import SERIES
from adaptviz.figures.wording import readable
from adaptviz.halting.charts import Chart as Chart
from adaptviz.halting.charts import Series as Series
from adaptviz.halting.charts import curve_chart

LEADING = 4


def step_charts(trace: Trace, position: int | None = None) -> list[Chart]:
    """The answers first, then the rule's own charts, then the signals that it does not read.

    A trace with positions gets those of `position`: by default the one that answers for it, or stops last.
    """
    if trace.positions:
        trace = trace.at(first_position(trace) if position is None else position)
    signals = [
        curve_chart(name, name, "A signal that the model puts out.", trace.rule.color, values.tolist())
        for name, values in trace.signals.items()
        if name != trace.rule.reads
    ]
    named = [chart._replace(name=f"signal {chart.name}") for chart in signals]
    return [answers_chart(trace), *trace.rule.charts(trace.curves), *named]


def first_position(trace: Trace) -> int:
    """The position of the headline, or else the one that stops, and then settles, last."""
    if trace.answer_at is not None:
        return trace.answer_at
    guesses = trace.leaders()[0][: trace.steps, :, 0]
    unsettled = (guesses != guesses[-1]).sum(0)
    return int((torch.tensor(trace.position_steps) * trace.max_steps + unsettled).argmax())


def find_curve(charts: Sequence[Chart], curve: Tensor) -> tuple[int, int] | None:
    """Which chart draws this curve [steps], and as which of its series."""
    values = curve.tolist()
    for i, chart in enumerate(charts[1:], 1):
        for j, series in enumerate(chart.series):
            if series.values == values:
                return i, j
    return None


def answers_chart(trace: Trace) -> Chart:
    """The leading answers' probabilities over the steps of a trace without positions."""
    rule, a, y = trace.rule, _by_answer(trace, own=False), _by_answer(trace, own=True)
    rank = torch.fmax(a, y).nan_to_num().amax(0)
    rank[a[-1].nan_to_num().argmax()] = 2  # what all the steps would have said, however faintly
    rank[trace.answers.index(trace.answer)] = 3
    leading, series = rank.topk(min(LEADING, len(rank))).indices.tolist(), []
    colors = [rule.color, *(color for color in SERIES if color != rule.color)]
    for i, color in zip(leading, colors, strict=False):
        series.append(Series(readable(trace.answers[i]), _known(a[:, i]), "line", color))
        if rule.mixes:
            series.append(Series(readable(trace.answers[i]), _known(y[:, i]), "dot", color))
    own, so_far = _written(y[:, leading[0]]), ["0.000", *_written(a[:, leading[0]])]
    name, p = readable(trace.answer), [1.0, *trace.curves["p"].tolist()]
    formulas = [rule.answer_formula(n, name, own[n - 1], so_far, p) for n in range(1, len(a) + 1)]
    caption = "The probability of each leading answer in that step’s own guess, yₙ."
    if rule.mixes:
        caption = "Lines: the answer so far, aₙ. Rings: each step’s own guess, yₙ."
    return Chart("answers", "How the answer forms", caption, series, formulas)


def _by_answer(trace: Trace, *, own: bool) -> Tensor:
    """[steps, answers]. NaN where a large vocabulary's class was not among those kept."""
    classes, chances = trace.leaders(len(trace.answers), own=own)
    return torch.full([trace.max_steps, len(trace.answers)], math.nan).scatter(1, classes, chances.float())


def _known(chances: Tensor) -> list[float | None]:
    return [None if math.isnan(chance) else chance for chance in chances.tolist()]


def _written(chances: Tensor) -> list[str]:
    return ["(not kept)" if chance is None else f"{chance:.3f}" for chance in _known(chances)]
