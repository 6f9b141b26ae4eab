"""What a trace's charts show. The viewer and the exported figures both draw these."""

import math

import torch
from torch import Tensor

from adaptviz.core.trace import Trace
from adaptviz.figures.palette import SERIES
from adaptviz.halting.charts import Chart as Chart
from adaptviz.halting.charts import Series as Series
from adaptviz.halting.charts import curve_chart

LEADING = 4


def step_charts(trace: Trace) -> list[Chart]:
    """The answers first, then the rule's own charts, then the signals that it does not read.

    A trace with positions gets those of the position that answers for it, or that stops last.
    """
    if trace.positions:
        slowest = trace.position_steps.index(trace.steps)
        trace = trace.at(slowest if trace.answer_at is None else trace.answer_at)
    signals = [
        curve_chart(name, name, "A signal that the model puts out.", trace.rule.color, values.tolist())
        for name, values in trace.signals.items()
        if name != trace.rule.reads
    ]
    named = [chart._replace(name=f"signal {chart.name}") for chart in signals]
    return [answers_chart(trace), *trace.rule.charts(trace.curves), *named]


def answers_chart(trace: Trace) -> Chart:
    """The leading answers' probabilities over the steps of a trace without positions."""
    rule, a, y = trace.rule, _by_answer(trace, own=False), _by_answer(trace, own=True)
    rank = torch.fmax(a, y).nan_to_num().amax(0)
    rank[trace.answers.index(trace.answer)] = math.inf
    leading, series = rank.topk(min(LEADING, len(rank))).indices.tolist(), []
    colors = [rule.color, *(color for color in SERIES if color != rule.color)]
    for i, color in zip(leading, colors, strict=False):
        series.append(Series(trace.answers[i], _known(a[:, i]), "line", color))
        if rule.mixes:
            series.append(Series(trace.answers[i], _known(y[:, i]), "dot", color))
    own, so_far = _written(y[:, leading[0]]), ["0.000", *_written(a[:, leading[0]])]
    p = [1.0, *trace.curves["p"].tolist()]
    formulas = [rule.answer_formula(n, trace.answer, own[n - 1], so_far, p) for n in range(1, len(a) + 1)]
    caption = "This step’s own guess, yₙ."
    if rule.mixes:
        caption = "Thick: the answer so far, aₙ. Thin: this step’s own guess, yₙ."
    return Chart("answers", "How the answer forms", caption, series, formulas)


def _by_answer(trace: Trace, *, own: bool) -> Tensor:
    """[steps, answers]. NaN where a large vocabulary's class was not among those kept."""
    classes, chances = trace.leaders(len(trace.answers), own=own)
    return torch.full([trace.max_steps, len(trace.answers)], math.nan).scatter(1, classes, chances.float())


def _known(chances: Tensor) -> list[float | None]:
    return [None if math.isnan(chance) else chance for chance in chances.tolist()]


def _written(chances: Tensor) -> list[str]:
    return ["(not kept)" if chance is None else f"{chance:.3f}" for chance in _known(chances)]
