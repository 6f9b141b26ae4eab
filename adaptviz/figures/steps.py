"""What a trace's charts show, rule by rule. The viewer and the exported figures both draw these."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch

from adaptviz.core.trace import Trace
from adaptviz.figures.palette import AMBER, NEUTRAL, SERIES, method_color
from adaptviz.halting import ACT, DACT, Fixed, PonderNet
from adaptviz.halting.thresholds import Threshold

LEADING = 4


class Series(NamedTuple):
    name: str
    values: Sequence[float | None]
    style: Literal["line", "dash", "bar", "dot"]
    color: str


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    series: list[Series]
    formulas: list[str]
    """One for each step, filled in with its numbers."""
    top: float = 1.0


def step_charts(trace: Trace) -> list[Chart]:
    """The answers first, then the rule's own charts."""
    rule, color = trace.rule, method_color(trace.rule.name)
    c = {name: curve.tolist() for name, curve in trace.curves.items() if curve.ndim == 1}
    charts = [_answers(trace)]
    if isinstance(rule, DACT):
        charts += [_dact_gate(c, color), _dact_bounds(trace, rule, c, color)]
    elif isinstance(rule, ACT):
        charts += _act(rule, c, color)
    elif isinstance(rule, PonderNet):
        charts += _pondernet(rule, c, color)
    elif isinstance(rule, Threshold) and not isinstance(rule, Fixed):
        charts += [_threshold(rule, c["signal"], color)]
    return charts


def _answers(trace: Trace) -> Chart:
    a, y, p = trace.curves["answer"], trace.logits.softmax(-1), [1.0, *trace.curves["p"].tolist()]
    rank = torch.maximum(a, y).amax(0) + 2 * (torch.arange(a.shape[1]) == a[trace.steps - 1].argmax())
    leading = rank.topk(min(LEADING, a.shape[1])).indices.tolist()
    mixes, name, series = isinstance(trace.rule, DACT | ACT), trace.answer, []
    for i, color in zip(leading, (method_color(trace.rule.name), *SERIES), strict=False):
        series += [Series(trace.answers[i], a[:, i].tolist(), "line", color)]
        series += [Series(trace.answers[i], y[:, i].tolist(), "dot", color)] * mixes
    running, own, formulas = [0.0, *a[:, leading[0]].tolist()], y[:, leading[0]].tolist(), []
    for n in range(1, len(a) + 1):
        if isinstance(trace.rule, DACT):
            formulas.append(
                f"a_{n} = y_{n}·p_{n - 1} + a_{n - 1}·(1 − p_{n - 1})\nFor “{name}”: {own[n - 1]:.3f}·{p[n - 1]:.3f} + {running[n - 1]:.3f}·{1 - p[n - 1]:.3f} = {running[n]:.3f}"
            )
        elif mixes:
            rest = max(0.0, 1 - sum(p[1:n]))
            formulas.append(
                f"a_{n} = softmax(the earlier logits, each by its weight, + {rest:.3f}·logits_{n})\nFor “{name}”: {running[n]:.3f}"
            )
        else:
            formulas.append(f"y_{n} = softmax(logits_{n})\nFor “{name}”: {own[n - 1]:.3f}")
    caption = (
        "Thick: the answer so far, aₙ. Thin: this step’s own guess, yₙ."
        if mixes
        else "This step’s own guess, yₙ."
    )
    return Chart("answers", "How the answer forms", caption, series, formulas)


def _dact_gate(c: dict[str, list[float]], color: str) -> Chart:
    h, p = c["gate"], [1.0, *c["p"]]
    return Chart(
        "gate",
        "Can a later step still matter?",
        "Each gate shrinks later steps’ say.",
        [Series("later steps’ say, pₙ", p[1:], "bar", color), Series("gate “go on”, hₙ", h, "line", AMBER)],
        [f"p_{n} = h_{n}·p_{n - 1} = {h[n - 1]:.3f}·{p[n - 1]:.3f} = {p[n]:.3f}" for n in range(1, len(p))],
    )


def _dact_bounds(trace: Trace, rule: DACT, c: dict[str, list[float]], color: str) -> Chart:
    last, formulas = len(trace.logits), []
    for i, (best, second) in enumerate(trace.curves["answer"].topk(2).values[:-1].tolist()):
        n, p, d = i + 1, c["p"][i], last - i - 1
        w = (1 - p) ** d
        rival = (
            f"a_{n}[second] + p_{n}·d = {second:.3f} + {p:.4f}·{d}"
            if rule.bound == "published"
            else f"w·a_{n}[second] + 1 − w = {w:.3f}·{second:.3f} + {1 - w:.3f}"
        )
        formulas.append(
            f"The {rule.bound} bound: d = {d} steps left, w = (1 − p_{n})^d = {w:.3f}\nLeader: w·a_{n}[best] = {w:.3f}·{best:.3f} = {c['lower'][i]:.3f}\nRival: {rival} = {c['upper'][i]:.3f}\n{'Safe to stop.' if c['stop'][i] else 'Not safe yet.'}"
        )
    return Chart(
        "bounds",
        "Is the answer safe?",
        "It stops where the two lines cross.",
        [
            Series("leader at worst", [*c["lower"][:-1], None], "line", color),
            Series("rival at best", [*c["upper"][:-1], None], "dash", AMBER),
        ],
        [*formulas, "No step is left, so no bound is needed."],
        top=1.5 if rule.bound == "published" else 1.0,
    )


def _act(rule: ACT, c: dict[str, list[float]], color: str) -> list[Chart]:
    last, stop, line = len(c["p"]), c["stop"].index(True) + 1, 1 - rule.epsilon
    weights, sums = [], []
    for n, (h, p, total) in enumerate(zip(c["gate"], c["p"], c["sum"], strict=True), 1):
        weights.append(
            f"p_{n} = h_{n} = {h:.3f}"
            if n < stop
            else f"p_{n} = R = 1 − {total - h:.3f} = {p:.3f}"
            if n == stop
            else f"p_{n} = 0, because it stopped at step {stop}"
        )
        sums.append(
            f"Σh = {total - h:.3f} + {h:.3f} = {total:.3f} {'≥' if total >= line else '<'} 1 − ε = {line:g}"
        )
    return [
        Chart(
            "gate",
            "How much does each step count?",
            "Its gate; the last gets what is left.",
            [Series("weight, pₙ", c["p"], "bar", color), Series("gate “stop”, hₙ", c["gate"], "line", AMBER)],
            weights,
        ),
        Chart(
            "sum",
            "Have the gates added up?",
            "It stops when their sum reaches the line.",
            [
                Series("sum of gates", c["sum"], "line", color),
                Series("1 − ε", [line] * last, "dash", NEUTRAL),
            ],
            sums,
            top=1.5,
        ),
    ]


def _pondernet(rule: PonderNet, c: dict[str, list[float]], color: str) -> list[Chart]:
    prior, left, coins = rule.log_prior(len(c["p"])).exp().tolist(), [1.0, *c["left"]], rule.decide == "draw"
    flips, chances = [], []
    for n, (lam, coin, p) in enumerate(zip(c["gate"], c["coin"], c["p"], strict=True), 1):
        test = (
            f"coin = {coin:.3f}, λ_{n} = {lam:.3f}"
            if coins
            else f"p_1 + … + p_{n} = {1 - left[n]:.3f}, against 0.5"
        )
        flips.append(f"{test}: {'stop' if c['stop'][n - 1] else 'go on'}")
        chances.append(
            f"p_{n} = λ_{n}·P(not stopped yet) = {lam:.3f}·{left[n - 1]:.3f} = {p:.3f}\nPrior, with λp = {rule.prior:g}: {prior[n - 1]:.3f}"
        )
    gate = Series("gate “stop”, λₙ", c["gate"], "line", AMBER)
    return [
        Chart(
            "gate",
            "Stop now?",
            "It stops at the first coin under the gate."
            if coins
            else "It stops once half the chance is used.",
            [
                gate,
                Series("coin", c["coin"], "dot", NEUTRAL)
                if coins
                else Series("stopped by now", [1 - x for x in left[1:]], "line", color),
            ],
            flips,
        ),
        Chart(
            "prior",
            "Where is it likely to stop?",
            "Training pulls this towards the prior.",
            [Series("stop here, pₙ", c["p"], "bar", color), Series("prior", prior, "dash", NEUTRAL)],
            chances,
            top=min(1.0, round(max(*c["p"], *prior) + 0.1, 1)),
        ),
    ]


def _threshold(rule: Threshold, signal: list[float], color: str) -> Chart:
    return Chart(
        "threshold",
        f"{rule.label} against its threshold",
        "It stops when the two meet.",
        [
            Series(rule.name, signal, "line", color),
            Series("threshold", [rule.threshold] * len(signal), "dash", NEUTRAL),
        ],
        [f"{rule.name} = {value:.3f}, threshold = {rule.threshold:g}" for value in signal],
        top=max(1.0, rule.threshold, *signal),
    )
