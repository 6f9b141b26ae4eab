"""What the viewer draws of PonderNet."""

from collections.abc import Mapping

from torch import Tensor

from adaptviz.halting.charts import ACCENT, NEUTRAL, Chart, Series, numbers


def gate_chart(curves: Mapping[str, Tensor], color: str, *, coins: bool) -> Chart:
    c = numbers(curves)
    if coins:
        caption, other = (
            "It stops at the first step whose coin, a random number, is under the gate.",
            Series("coin", c["coin"], "dot", NEUTRAL),
        )
        tests = [
            (f"coin = {coin:.3f}, λ_{n} = {lam:.3f}", coin < lam)
            for n, (coin, lam) in enumerate(zip(c["coin"], c["gate"], strict=True), 1)
        ]
    else:
        caption = "It stops once the chances of having stopped add up to a half."
        other = Series("stopped by now", [1 - left for left in c["left"]], "line", color)
        tests = [
            (f"p_1 + … + p_{n} = {1 - left:.3f}, against 0.5", left <= 0.5)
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


def prior_chart(curves: Mapping[str, Tensor], color: str, rate: float, prior: list[float]) -> Chart:
    c = numbers(curves)
    left = [1.0, *c["left"]]
    return Chart(
        "prior",
        "Where is it likely to stop?",
        "The chance of each stop. Training pulls it towards the dashed prior.",
        [Series("stop here, pₙ", c["p"], "bar", color), Series("prior", prior, "dash", NEUTRAL)],
        [
            f"p_{n} = λ_{n}·P(not stopped yet) = {lam:.3f}·{left[n - 1]:.3f} = {p:.3f}\n"
            f"Prior, with λp = {rate:g}: {prior[n - 1]:.3f}"
            for n, (lam, p) in enumerate(zip(c["gate"], c["p"], strict=True), 1)
        ],
        top=min(1.0, round(max(*c["p"], *prior) + 0.1, 1)),
    )
