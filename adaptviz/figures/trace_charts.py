"""The charts of one trace. The viewer and the exported figures both draw these."""

import math
from collections.abc import Mapping, Sequence

import plotly.graph_objects as go
import torch
from torch import Tensor

from adaptviz.chart import Axis, Chart, Series
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.figures.axes import step_axis
from adaptviz.figures.palette import AMBER, METHODS, NEUTRAL
from adaptviz.figures.plotly_figures import draw
from adaptviz.figures.positions import first_position
from adaptviz.figures.wording import doubts, readable
from adaptviz.halting.charts import curve_chart

_RIVALS = ("dash", "dot", "dashdot")
"""Rivals are told apart by dashes, because answers are often colours, and an amber line named "cyan" misleads."""


def trace_figures(trace: Trace, *, position: int | None = None, cost: bool = False) -> dict[str, go.Figure]:
    """The viewer's charts by name: `answers` and, as the rule has them, `gate`, `bounds`, `sum`, `prior`, `threshold`.

    `position` chooses a token or cell, from 0. With `cost`, they run over cost in place of steps.
    """
    if not isinstance(trace, Trace):
        raise InputError(f"trace_figures takes one trace, not a {type(trace).__name__}.")
    axis, said = step_axis(trace, cost=cost), " ".join(doubts(trace))
    if trace.positions or position is not None:
        trace = trace.at(first_position(trace) if position is None else position)
    return {c.name: draw(c._replace(x=axis, stop=trace.steps, conditions=said)) for c in step_charts(trace)}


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
    leading, series = rank.topk(min(1 + len(_RIVALS), len(rank))).indices.tolist(), []
    for i, dash in zip(leading, ("", *_RIVALS), strict=False):
        name, color = readable(trace.answers[i]), NEUTRAL if dash else rule.color
        series.append(Series(name, _known(a[:, i]), "curve" if dash else "line", color, dash=dash))
        if rule.mixes:
            alone = Series(f"{name}, this step", _known(y[:, i]), "dot", color, group=name)
            series.append(alone._replace(shown="hidden") if dash else alone)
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


def deletion_figure(
    curves: Mapping[str, Sequence[float]],
    title: str = "What happens as objects are removed",
    *,
    conditions: str = "",
) -> go.Figure:
    """The curves of `adaptviz.deletion`. `conditions` says what they were measured on."""
    colors, series = {"attention": METHODS["dact"], "attribution": AMBER, "random": NEUTRAL}, []
    for name, curve in curves.items():
        removed = [100 * i / (len(curve) - 1) for i in range(len(curve))]
        series.append(
            Series(f"{name} order", curve, "dash" if name == "random" else "line", colors[name], removed)
        )
    x, y = Axis("Objects removed (%)"), Axis("Probability of the answer", (-0.02, 1.03))
    return draw(Chart("deletion", title, "", series, x=x, y=y, conditions=conditions))
