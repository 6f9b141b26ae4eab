"""What the viewer draws of ACT."""

from collections.abc import Mapping

from torch import Tensor

from adaptviz.halting.charts import ACCENT, NEUTRAL, Chart, Series, numbers


def answer_formula(n: int, answer: str, own: str, so_far: list[str], p: list[float]) -> str:
    rest = max(0.0, 1 - sum(p[1:n]))
    return (
        f"a_{n} = softmax(the earlier logits, each by its weight, + {rest:.3f}·logits_{n})\n"
        f"For “{answer}”: {so_far[n]}"
    )


def weight_chart(curves: Mapping[str, Tensor], color: str) -> Chart:
    c, formulas = numbers(curves), []
    stop = c.get("ready", c["stop"]).index(True) + 1
    for n, (h, p, total) in enumerate(zip(c["gate"], c["p"], c["sum"], strict=True), 1):
        if n < stop:
            formulas.append(f"p_{n} = h_{n} = {h:.3f}")
        elif n == stop:
            formulas.append(f"p_{n} = R = 1 − {total - h:.3f} = {p:.3f}")
        else:
            formulas.append(f"p_{n} = 0, because it stopped at step {stop}")
    return Chart(
        "gate",
        "How much does each step count?",
        "A step’s weight in the answer is its gate. The stop gets what is left.",
        [Series("weight, pₙ", c["p"], "bar", color), Series("gate “stop”, hₙ", c["gate"], "line", ACCENT)],
        formulas,
    )


def sum_chart(curves: Mapping[str, Tensor], color: str, line: float) -> Chart:
    gates, sums = curves["gate"].tolist(), curves["sum"].tolist()
    return Chart(
        "sum",
        "Have the gates added up?",
        "It stops when the gates so far add up to the dashed line, just under 1.",
        [Series("sum of gates", sums, "line", color), Series("1 − ε", [line] * len(sums), "dash", NEUTRAL)],
        [
            f"Σh = {total - h:.3f} + {h:.3f} = {total:.3f} {'≥' if total >= line else '<'} 1 − ε = {line:g}"
            for h, total in zip(gates, sums, strict=True)
        ],
        top=1.5,
    )
