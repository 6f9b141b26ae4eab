"""Figures that set evaluations side by side. With `cost=True`, cost stands in for steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from adaptviz.analysis.stops import distinct_names
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_table import wilson
from adaptviz.figures.base import ACCURACY, STEPS, Mark, band, figure, line, text
from adaptviz.figures.measures import (
    accuracy_title,
    cost_by_step,
    cost_title,
    effort,
    effort_title,
    evaluations,
    judged,
)
from adaptviz.figures.palette import shade

MOST_NAMED = 12
"""Beyond so many points, the legend names methods and not models."""
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_SYMBOLS = ("square-open", "circle-open", "diamond-open", "triangle-up-open", "cross", "star")


class _Styled(NamedTuple):
    result: Evaluation
    name: str
    color: str
    dash: str
    symbol: str

    def line(self, x: Sequence[float], y: Sequence[float], note: str = "") -> Mark:
        marker = {"color": self.color, "symbol": self.symbol, "size": 6}
        return line(self.name + note, x, y, self.color, self.dash, legendgroup=text(self.name), marker=marker)


def _styled(results: Sequence[Evaluation]) -> Iterator[_Styled]:
    """Each with its method's colour, and a shade, dash and marker that none of its siblings has."""
    colors = [result.rule.color for result in results]
    for i, (result, name) in enumerate(zip(results, distinct_names(results), strict=True)):
        earlier, pairs = colors[:i].count(colors[i]), max(1, colors.count(colors[i]) // 2)
        # The first keeps the colour itself; the others go lighter and darker in turn.
        share = (0.5 if earlier % 2 else -0.45) * ((earlier + 1) // 2) / pairs
        symbol = _SYMBOLS[(earlier - 1) % len(_SYMBOLS)] if earlier else result.rule.symbol
        yield _Styled(result, name, shade(colors[i], share), DASHES[earlier % len(DASHES)], symbol)


def points(name: str, results: Sequence[Evaluation], marker: Mark, cost: bool, joined: bool = False) -> Mark:
    """Accuracy against steps or cost, with 95% intervals on both."""
    results = sorted(results, key=lambda r: effort(r, cost).mean())
    efforts = [effort(r, cost) for r in results]
    rights = [judged(r) for r in results]
    shares = np.array([right.mean() for right in rights], float)
    limits = np.array([wilson(int(right.sum()), int(right.count())) for right in rights])
    bars = {"thickness": 1, "width": 0, "color": marker["color"]}
    return line(
        name,
        [each.mean() for each in efforts],
        list(100 * shares),
        marker["color"],
        mode="lines+markers" if joined else "markers",
        line={"color": marker["color"], "width": 1},
        marker={"size": 11} | marker,
        error_y={
            "array": list(100 * (limits[:, 1] - shares)),
            "arrayminus": list(100 * (shares - limits[:, 0])),
            **bars,
        },
        error_x={"array": [1.96 * each.std() / len(each) ** 0.5 for each in efforts], **bars},
        hovertext=[text(r.model) for r in results],
        hovertemplate="%{hovertext}<br>%{y:.2f}% at %{x:.3s}<extra></extra>",
    )


def _by_method(results: Sequence[Evaluation], cost: bool) -> list[Mark]:
    """A mark for each method and ponder cost, darker at a higher cost. Fixed depths are joined by a line."""
    prices = sorted({r.rule.ponder_cost for r in results if r.rule.ponder_cost is not None})
    groups: dict[tuple[str, str, str], list[Evaluation]] = {}
    for r in results:
        name, color, symbol = r.rule.label, r.rule.color, r.rule.symbol
        if (price := r.rule.ponder_cost) is not None:
            name = f"{name} τ={price:g}"
            color = shade(color, 0.7 - 1.2 * (prices.index(price) + 0.5) / len(prices))
        if r.details.get("gated"):
            name, symbol = "Gated", "diamond-open"
        if r.details.get("control"):
            name, symbol = r.model, "square-open"
        groups.setdefault((name, color, symbol), []).append(r)
    return [
        points(name, members, {"color": color, "symbol": symbol}, cost, joined=symbol.startswith("diamond"))
        for (name, color, symbol), members in sorted(groups.items())
    ]


def accuracy_against_steps(results: Sequence[Evaluation], *, cost: bool = False) -> go.Figure:
    """One point a model, with 95% intervals."""
    results = [r for r in evaluations(results) if r.accuracy is not None]
    if len(results) > MOST_NAMED and len({r.rule for r in results}) > 1:
        marks = _by_method(results, cost)
    else:
        marks = [
            points(s.name, [s.result], {"color": s.color, "symbol": s.symbol}, cost) for s in _styled(results)
        ]
    title = f"Accuracy against {'cost' if cost else 'steps'}"
    return figure(title, marks, effort_title(results, cost), accuracy_title(results), 500, showlegend=True)


def halting_distributions(results: Sequence[Evaluation], *, cost: bool = False) -> go.Figure:
    """The share that stops at each step. Many steps, or costs, are drawn as lines."""
    results = evaluations(results)
    marks, last = [], max((r.max_steps for r in results), default=1)
    for styled in _styled(results):
        stops = styled.result.answered["steps"]
        shares = (100 * np.bincount(stops, minlength=styled.result.max_steps + 1)[1:] / len(stops)).tolist()
        x = cost_by_step(styled.result) if cost else range(1, len(shares) + 1)
        if cost or last > 24 or len(results) > 3:
            marks.append(styled.line(x, shares))
        else:
            marks.append(
                {
                    "type": "bar",
                    "name": text(styled.name),
                    "x": list(x),
                    "y": shares,
                    "marker": {"color": styled.color},
                }
            )
    axis = {"title": cost_title(results, "Cost")} if cost else {"title": "Step", "dtick": 1 + last // 16}
    return figure("Where each model stops", marks, axis, "Share of the stops (%)", showlegend=True)


def steps_against_cost(results: Sequence[Evaluation], *, cost: bool = False) -> go.Figure:
    """Against the ponder cost of training. Those are evenly spaced, so that 0 has a place."""
    results = evaluations(results)
    priced = [
        (r.rule.ponder_cost, r)
        for r in results
        if r.rule.ponder_cost is not None and not r.details.get("control")
    ]
    prices, marks = sorted({price for price, _ in priced}), []
    for label, color in {r.rule.label: r.rule.color for _, r in priced}.items():
        own = sorted(
            (prices.index(price), effort(r, cost).mean()) for price, r in priced if r.rule.label == label
        )
        marks.append(line(label, [place for place, _ in own], [mean for _, mean in own], color))
    x = {
        "title": "Ponder cost τ",
        "tickvals": list(range(len(prices))),
        "ticktext": [f"{price:g}" for price in prices],
    }
    y = {"title": effort_title(results, cost), "rangemode": "tozero"}
    return figure(f"{'Cost' if cost else 'Steps'} against ponder cost", marks, x, y, showlegend=True)


def steps_against_length(results: Sequence[Evaluation], *, cost: bool = False) -> go.Figure:
    """Against the length of each question's program. Lengths with few questions are left out."""
    results = evaluations(results)
    marks = []
    for styled in _styled(results):
        table, rho = (
            styled.result.table.assign(effort=effort(styled.result, cost)),
            styled.result.length_correlation(),
        )
        means = table.groupby("program_length")["effort"].agg(["mean", "size"])
        means = means[means["size"] >= min(10, means["size"].max())]
        marks.append(
            styled.line(
                means.index.tolist(), means["mean"].tolist(), "" if rho is None else f" (ρ = {rho:.2f})"
            )
        )
    y = {"title": effort_title(results, cost), "rangemode": "tozero"}
    title = f"{'Cost' if cost else 'Steps'} against program length"
    return figure(title, marks, "Functions in the question’s program", y, showlegend=True)


def learning_curves(results: Sequence[Evaluation], measure: str = "accuracy") -> go.Figure:
    """`accuracy` or `mean_steps` over the last training stage: the mean of the seeds, and their range."""
    results = evaluations(results)
    marks, scale = [], 100 if measure == "accuracy" else 1
    for styled in _styled(results):
        if curves := [c for c in styled.result.details.get("curves", []) if c and measure in c[0]]:
            seen = [point["examples"] for point in curves[0]]
            runs = [[scale * point[measure] for point in c] for c in curves]
            marks += band(styled.name, seen, runs, styled.color, styled.dash)
    name = ACCURACY if measure == "accuracy" else STEPS
    return figure(
        f"{name.removesuffix(' (%)')} while learning to halt", marks, "Examples seen", name, showlegend=True
    )
