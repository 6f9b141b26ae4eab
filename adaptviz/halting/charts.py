"""What the viewer draws of each rule, with its formulas filled in step by step."""

import math
from collections.abc import Mapping, Sequence

from torch import Tensor

from adaptviz.chart import Chart, Series

ACCENT, NEUTRAL = "#E69F00", "#85888E"
"""Beside a rule's own colour: for its gate or its rival, and for lines to compare with."""


def _numbers(curves: Mapping[str, Tensor]) -> dict[str, list[float]]:
    """The curves that are one number a step, as lists."""
    return {name: curve.tolist() for name, curve in curves.items() if curve.ndim == 1}


def curve_chart(name: str, title: str, caption: str, color: str, values: Sequence[float]) -> Chart:
    """One line on an axis that holds all of it."""
    known = [float(value) for value in values if math.isfinite(value)]
    line = Series(name, [float(value) if math.isfinite(value) else None for value in values], "line", color)
    formulas = [f"{name} = {value:z.4g}" for value in values]
    return Chart(name, title, caption, [line], formulas, max([1.0, *known]), min([0.0, *known]))


def plain_charts(
    label: str, color: str, curves: Mapping[str, Tensor], drawn: Sequence[str] | None, *, gated: bool
) -> list[Chart]:
    """A chart for each of the curves that `drawn` names, or else for all that say something."""
    values = _numbers(curves)
    if drawn is None:
        hidden = {"stop", "ready", "key", "read"}
        if not gated:
            hidden |= {"gate", "p"}
        drawn = [name for name in values if name not in hidden]
    return [
        curve_chart(name, f"{label}: {name}", "As the rule computes it at each step.", color, values[name])
        for name in drawn
        if name in values
    ]


def dact_formula(n: int, answer: str, own: str, so_far: list[str], p: list[float]) -> str:
    return (
        f"a_{n} = y_{n}·p_{n - 1} + a_{n - 1}·(1 − p_{n - 1})\n"
        f"For “{answer}”: {own}·{p[n - 1]:z.3f} + {so_far[n - 1]}·{1 - p[n - 1]:z.3f} = {so_far[n]}"
    )


def dact_gate(curves: Mapping[str, Tensor], color: str) -> Chart:
    h, p = curves["gate"].tolist(), [1.0, *curves["p"].tolist()]
    return Chart(
        "gate",
        "Can a later step still matter?",
        "pₙ is the weight left for later steps. Each step multiplies it by its gate, hₙ.",
        [Series("later steps’ say, pₙ", p[1:], "bar", color), Series("gate “go on”, hₙ", h, "line", ACCENT)],
        [
            f"p_{n} = h_{n}·p_{n - 1} = {h[n - 1]:z.3f}·{p[n - 1]:z.3f} = {p[n]:z.3f}"
            for n in range(1, len(p))
        ],
    )


def dact_bounds(curves: Mapping[str, Tensor], color: str, bound: str) -> Chart:
    c, last, formulas = _numbers(curves), len(curves["p"]), []
    for i, (best, second) in enumerate(curves["answer"].topk(2).values[:-1].tolist()):
        n, p, d = i + 1, c["p"][i], last - i - 1
        w, lower, upper = (1 - p) ** d, c["lower"][i], c["upper"][i]
        if bound == "published":
            rival = f"a_{n}[second] + p_{n}·d = {second:z.3f} + {p:.4f}·{d}"
        else:
            rival = f"w·a_{n}[second] + 1 − w = {w:z.3f}·{second:z.3f} + {1 - w:z.3f}"
        formulas.append(
            f"The {bound} bound: d = {d} steps left, w = (1 − p_{n})^d = {w:z.3f}\n"
            f"Leader: w·a_{n}[best] = {w:z.3f}·{best:z.3f} = {lower:z.3f}\n"
            f"Rival: {rival} = {upper:z.3f}\n"
            f"{'Safe to stop.' if lower >= upper else 'Not safe yet.'}"
        )
    return Chart(
        "bounds",
        "Is the answer safe?",
        "It stops once the leader at its worst still beats any rival at its best.",
        [
            Series("leader at worst", [*c["lower"][:-1], None], "line", color),
            Series("rival at best", [*c["upper"][:-1], None], "dash", ACCENT),
        ],
        [*formulas, "No step is left, so no bound is needed."],
        top=1.5 if bound == "published" else 1.0,
    )


def act_formula(n: int, answer: str, own: str, so_far: list[str], p: list[float]) -> str:
    rest = max(0.0, 1 - sum(p[1:n]))
    return (
        f"a_{n} = softmax(the earlier logits, each by its weight, + {rest:z.3f}·logits_{n})\n"
        f"For “{answer}”: {so_far[n]}"
    )


def act_weights(curves: Mapping[str, Tensor], color: str) -> Chart:
    c, formulas = _numbers(curves), []
    stop = c.get("ready", c["stop"]).index(True) + 1
    for n, (h, p, total) in enumerate(zip(c["gate"], c["p"], c["sum"], strict=True), 1):
        if n < stop:
            formulas.append(f"p_{n} = h_{n} = {h:z.3f}")
        elif n == stop:
            formulas.append(f"p_{n} = R = 1 − {total - h:z.3f} = {p:z.3f}")
        else:
            formulas.append(f"p_{n} = 0, because it stopped at step {stop}")
    return Chart(
        "gate",
        "How much does each step count?",
        "A step’s weight in the answer is its gate. The stop gets what is left.",
        [Series("weight, pₙ", c["p"], "bar", color), Series("gate “stop”, hₙ", c["gate"], "line", ACCENT)],
        formulas,
    )


def act_sum(curves: Mapping[str, Tensor], color: str, line: float) -> Chart:
    gates, sums = curves["gate"].tolist(), curves["sum"].tolist()
    return Chart(
        "sum",
        "Have the gates added up?",
        "It stops when the gates so far add up to the dashed line, just under 1.",
        [Series("sum of gates", sums, "line", color), Series("1 − ε", [line] * len(sums), "dash", NEUTRAL)],
        [
            f"Σh = {total - h:z.3f} + {h:z.3f} = {total:z.3f} {'≥' if total >= line else '<'} 1 − ε = {line:g}"
            for h, total in zip(gates, sums, strict=True)
        ],
        top=1.5,
    )


def pondernet_gate(curves: Mapping[str, Tensor], color: str, *, coins: bool) -> Chart:
    c = _numbers(curves)
    if coins:
        caption, other = (
            "It stops at the first step whose coin, a random number, is under the gate.",
            Series("coin", c["coin"], "dot", NEUTRAL),
        )
        tests = [
            (f"coin = {coin:z.3f}, λ_{n} = {lam:z.3f}", coin < lam)
            for n, (coin, lam) in enumerate(zip(c["coin"], c["gate"], strict=True), 1)
        ]
    else:
        caption = "It stops once the chances of having stopped add up to a half."
        other = Series("stopped by now", [1 - left for left in c["left"]], "line", color)
        tests = [
            (f"p_1 + … + p_{n} = {1 - left:z.3f}, against 0.5", left <= 0.5)
            for n, left in enumerate(c["left"], 1)
        ]
    return Chart(
        "gate",
        "Stop now?",
        caption,
        [
            Series("stop here, pₙ", c["p"], "bar", color),
            Series("gate “stop”, λₙ", c["gate"], "line", ACCENT),
            other,
        ],
        [f"{test}: {'stop' if passed else 'go on'}" for test, passed in tests],
    )


def pondernet_prior(curves: Mapping[str, Tensor], color: str, rate: float, prior: list[float]) -> Chart:
    c = _numbers(curves)
    left = [1.0, *c["left"]]
    return Chart(
        "prior",
        "Where is it likely to stop?",
        "The chance of each stop. Training pulls it towards the dashed prior.",
        [Series("stop here, pₙ", c["p"], "bar", color), Series("prior", prior, "dash", NEUTRAL)],
        [
            f"p_{n} = λ_{n}·P(not stopped yet) = {lam:z.3f}·{left[n - 1]:z.3f} = {p:z.3f}\n"
            f"Prior, with λp = {rate:g}: {prior[n - 1]:z.3f}"
            for n, (lam, p) in enumerate(zip(c["gate"], c["p"], strict=True), 1)
        ],
        top=min(1.0, round(max(*c["p"], *prior) + 0.1, 1)),
    )
