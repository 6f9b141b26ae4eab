"""What the viewer draws of DACT."""

from collections.abc import Mapping

from torch import Tensor

from adaptviz.halting.charts import ACCENT, Chart, Series, numbers


def answer_formula(n: int, answer: str, own: str, so_far: list[str], p: list[float]) -> str:
    return (
        f"a_{n} = y_{n}·p_{n - 1} + a_{n - 1}·(1 − p_{n - 1})\n"
        f"For “{answer}”: {own}·{p[n - 1]:.3f} + {so_far[n - 1]}·{1 - p[n - 1]:.3f} = {so_far[n]}"
    )


def gate_chart(curves: Mapping[str, Tensor], color: str) -> Chart:
    h, p = curves["gate"].tolist(), [1.0, *curves["p"].tolist()]
    return Chart(
        "gate",
        "Can a later step still matter?",
        "pₙ is the weight left for later steps. Each step multiplies it by its gate, hₙ.",
        [Series("later steps’ say, pₙ", p[1:], "bar", color), Series("gate “go on”, hₙ", h, "line", ACCENT)],
        [f"p_{n} = h_{n}·p_{n - 1} = {h[n - 1]:.3f}·{p[n - 1]:.3f} = {p[n]:.3f}" for n in range(1, len(p))],
    )


def bounds_chart(curves: Mapping[str, Tensor], color: str, bound: str) -> Chart:
    c, last, formulas = numbers(curves), len(curves["p"]), []
    for i, (best, second) in enumerate(curves["answer"].topk(2).values[:-1].tolist()):
        n, p, d = i + 1, c["p"][i], last - i - 1
        w, lower, upper = (1 - p) ** d, c["lower"][i], c["upper"][i]
        if bound == "published":
            rival = f"a_{n}[second] + p_{n}·d = {second:.3f} + {p:.4f}·{d}"
        else:
            rival = f"w·a_{n}[second] + 1 − w = {w:.3f}·{second:.3f} + {1 - w:.3f}"
        formulas.append(
            f"The {bound} bound: d = {d} steps left, w = (1 − p_{n})^d = {w:.3f}\n"
            f"Leader: w·a_{n}[best] = {w:.3f}·{best:.3f} = {lower:.3f}\n"
            f"Rival: {rival} = {upper:.3f}\n"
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
