"""Figures that set evaluations side by side."""

from collections.abc import Iterator, Sequence

import numpy as np
import plotly.graph_objects as go

from adaptviz.analysis.replay import sweeps
from adaptviz.core.evaluation import Evaluation, wilson
from adaptviz.errors import InputError
from adaptviz.figures.base import ACCURACY, STEPS, Mark, band, figure, line, text
from adaptviz.figures.palette import NEUTRAL, SERIES, method_color, shade
from adaptviz.halting import ACT, DACT

_SYMBOLS = {"dact": "circle", "act": "x", "pondernet": "triangle-up", "fixed": "diamond"}
_DASHES = ("solid", "dash", "dot", "dashdot")


def _styled(results: Sequence[Evaluation]) -> Iterator[tuple[Evaluation, str, str]]:
    """Each with its method's colour, and a shade and dash that tell it from its siblings."""
    for i, result in enumerate(results):
        earlier = sum(other.rule.name == result.rule.name for other in results[:i])
        yield (
            result,
            shade(method_color(result.rule.name), (0, 0.4, -0.3, 0.6)[earlier % 4]),
            _DASHES[earlier % 4],
        )


def _points(name: str, results: Sequence[Evaluation], marker: Mark, joined: bool = False) -> Mark:
    results = sorted(results, key=lambda r: r.mean_steps)
    shares = np.array([r.accuracy for r in results], float)
    limits = np.array([wilson(int(r.right.sum()), int(r.right.count())) for r in results])
    bars = {"thickness": 1, "width": 0, "color": marker["color"]}
    return line(
        name,
        [r.mean_steps for r in results],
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
        error_x={
            "array": [1.96 * r.table["steps"].to_numpy().std() / len(r.table) ** 0.5 for r in results],
            **bars,
        },
        hovertext=[text(r.model) for r in results],
        hovertemplate="%{hovertext}<br>%{y:.2f}% at %{x:.2f} steps<extra></extra>",
    )


def accuracy_against_steps(results: Sequence[Evaluation]) -> go.Figure:
    """One point a model, with 95% intervals. DACT is darker at a higher cost."""
    results, marks = [r for r in results if r.accuracy is not None], []
    costs = sorted({r.rule.cost for r in results if isinstance(r.rule, DACT)})
    groups: dict[tuple[str, str, str], list[Evaluation]] = {}
    for r in results:
        name, color, symbol = r.rule.label, method_color(r.rule.name), _SYMBOLS.get(r.rule.name, "square")
        if isinstance(r.rule, DACT):
            name, color = (
                f"DACT τ={r.rule.cost:g}",
                shade(color, 0.8 - 1.4 * (costs.index(r.rule.cost) + 0.5) / len(costs)),
            )
        if r.details.get("gated"):
            name, symbol = "Gated", "diamond-open"
        if r.details.get("control"):
            name, symbol = text(r.model), "square-open"
        groups.setdefault((name, color, symbol), []).append(r)
    for (name, color, symbol), members in sorted(groups.items()):
        marks.append(
            _points(name, members, {"color": color, "symbol": symbol}, joined=symbol.startswith("diamond"))
        )
    return figure("Accuracy against steps", marks, STEPS, ACCURACY, 500, showlegend=True)


def halting_distributions(results: Sequence[Evaluation]) -> go.Figure:
    marks = []
    for result, color, _ in _styled(results):
        shares = 100 * result.table["steps"].value_counts(normalize=True).sort_index()
        marks.append(
            {
                "type": "bar",
                "name": text(result.model),
                "x": shares.index.tolist(),
                "y": shares.tolist(),
                "marker": {"color": color},
            }
        )
    return figure(
        "Where each model stops", marks, {"title": "Step", "dtick": 1}, "Questions (%)", showlegend=True
    )


def steps_against_cost(results: Sequence[Evaluation]) -> go.Figure:
    """Costs are evenly spaced, so that a cost of 0 has a place."""
    costed = [
        (r.rule.cost, r) for r in results if isinstance(r.rule, DACT | ACT) and not r.details.get("control")
    ]
    costs, marks = sorted({cost for cost, _ in costed}), []
    for method in (DACT, ACT):
        if own := sorted(
            ((costs.index(cost), r.mean_steps) for cost, r in costed if isinstance(r.rule, method))
        ):
            places, steps = zip(*own, strict=True)
            marks.append(line(method.label, places, steps, method_color(method.name)))
    x = {
        "title": "Ponder cost τ",
        "tickvals": list(range(len(costs))),
        "ticktext": [f"{cost:g}" for cost in costs],
    }
    return figure(
        "Steps against ponder cost", marks, x, {"title": STEPS, "rangemode": "tozero"}, showlegend=True
    )


def steps_against_length(results: Sequence[Evaluation]) -> go.Figure:
    marks = []
    for result, color, dash in _styled(results):
        means, rho = (
            result.table.groupby("program_length")["steps"].agg(["mean", "size"]),
            result.length_correlation(),
        )
        means = means[means["size"] >= min(10, means["size"].max())]
        marks.append(
            line(
                result.model + ("" if rho is None else f" (ρ = {rho:.2f})"),
                means.index.tolist(),
                means["mean"].tolist(),
                color,
                dash,
            )
        )
    return figure(
        "Steps against program length",
        marks,
        "Functions in the question’s program",
        {"title": STEPS, "rangemode": "tozero"},
        showlegend=True,
    )


def learning_curves(results: Sequence[Evaluation], measure: str = "accuracy") -> go.Figure:
    """`accuracy` or `mean_steps` over the last training stage: the mean of the seeds, and their range."""
    marks, scale = [], 100 if measure == "accuracy" else 1
    for result, color, dash in _styled(results):
        if curves := [c for c in result.details.get("curves", []) if c and measure in c[0]]:
            marks += band(
                result.model,
                [point["examples"] for point in curves[0]],
                [[scale * point[measure] for point in c] for c in curves],
                color,
                dash,
            )
    name = ACCURACY if measure == "accuracy" else STEPS
    return figure(
        f"{name.removesuffix(' (%)')} while learning to halt", marks, "Questions seen", name, showlegend=True
    )


def rule_replay(result: Evaluation, chosen: Evaluation | None = None) -> go.Figure:
    """What other rules make of the same steps, at every threshold. `chosen` is ringed."""
    if result.accuracy is None:
        raise InputError("Replay is judged by accuracy, and this evaluation has no answers.")
    marks = []
    for (name, points), color in zip(sweeps(result).items(), (*SERIES[:3], NEUTRAL), strict=True):
        thresholds, steps, accuracies = zip(*points, strict=True)
        marks.append(
            line(
                name,
                steps,
                [100 * a for a in accuracies],
                color,
                hovertext=[f"threshold {t:g}" for t in thresholds],
            )
        )
    color = method_color(result.rule.name)
    marks.append(
        _points(
            f"Its own rule ({result.rule.label})",
            [result],
            {"color": color, "symbol": _SYMBOLS.get(result.rule.name, "square")},
        )
    )
    if isinstance(result.rule, DACT) and result.rule.bound == "published":
        marks.append(
            _points(
                "Tight bound", [result.replay(DACT(bound="tight"))], {"color": color, "symbol": "circle-open"}
            )
        )
    marks.append(_points("Oracle", [result.oracle()], {"color": NEUTRAL, "symbol": "star", "size": 14}))
    if chosen:
        marks.append(
            _points("Your choice", [chosen], {"color": SERIES[3], "symbol": "circle-open", "size": 20})
        )
    return figure(f"Other rules on the steps of {text(result.model)}", marks, STEPS, ACCURACY, 500)
