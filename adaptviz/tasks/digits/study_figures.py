"""Figures of the rotation study. A line is the mean of the seeds, and its band their range."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from adaptviz.figures.base import ACCURACY, STEPS, band, figure, line
from adaptviz.figures.palette import NEUTRAL, VIOLET, faded, method_color, shade

Study = Mapping[str, Any]
Seed = Mapping[str, Sequence[Mapping[str, Any]]]
_TUTORIALS = {
    "": (0, "solid"),
    "-upright": (0.35, "dot"),
    "-0.1": (-0.25, "dash"),
    "-0.5": (0.35, "dash"),
    "-0.8": (0.5, "dashdot"),
    "-control": (-0.25, "dashdot"),
}


def _style(study: Study, name: str) -> tuple[str, str]:
    """The tutorial's networks are PonderNets too, but they are the contrast, so they have their own hue."""
    if name.startswith("mnist-tutorial"):
        share, dash = _TUTORIALS.get(name.removeprefix("mnist-tutorial"), (0, "dot"))
        return shade(VIOLET, share), dash
    return method_color(study["models"][name]["rule"]["name"]), "solid"


def _bands(
    study: Study,
    name: str,
    values: Callable[[Seed], Sequence[float]],
    x: Sequence[float] | None = None,
    label: str = "",
    dash: str = "",
) -> list[dict[str, Any]]:
    runs = [[np.nan if v is None else v for v in values(seed)] for seed in study["models"][name]["seeds"]]
    color, own_dash = _style(study, name)
    return band(name + label, x or range(1, len(runs[0]) + 1), runs, color, dash or own_dash)


def digit_figures(
    study: Study, names: Sequence[str], *, up_to: bool = False, angle: int = 0
) -> dict[str, go.Figure]:
    """`up_to` turns by a random angle within each limit. `angle` indexes the study's angles."""
    view, angles = "up_to" if up_to else "fixed", study["angles"]
    turned = {"title": "Turned by up to (°)" if up_to else "Turned by (°)", "tickvals": angles}
    at = f"{'up to ' * up_to}{angles[angle]:g}°"

    def over_angles(key: str, scale: float = 1, label: str = "", dash: str = "") -> list[dict[str, Any]]:
        def values(seed: Seed) -> list[float]:
            return [np.nan if point[key] is None else scale * point[key] for point in seed[view]]

        return [mark for name in names for mark in _bands(study, name, values, angles, label, dash)]

    def by_step(seed: Seed) -> list[float]:
        return [100 * share for share in seed[view][angle]["accuracy_by_step"]]

    calibration = [line("perfect", [0, 1], [0, 1], NEUTRAL, "dot", mode="lines")]
    for name in names:
        points = [seed[view][angle] for seed in study["models"][name]["seeds"]]
        x, y = (  # a bin that is empty in one seed has too few digits in the others to show
            np.ma.masked_invalid(np.array([p[key] for p in points], float).mean(0)).compressed().tolist()
            for key in ("bin_confidence", "bin_accuracy")
        )
        calibration.append(
            line(
                f"{name} (error {np.mean([p['calibration_error'] for p in points]):.3f})",
                x,
                y,
                *_style(study, name),
            )
        )
    return {
        "steps": figure("Steps against rotation", over_angles("steps"), turned, STEPS),
        "accuracy": figure("Accuracy against rotation", over_angles("accuracy", 100), turned, ACCURACY),
        "right-and-wrong": figure(
            "Steps for right and wrong answers",
            over_angles("steps_right", 1, ", right", "solid")
            + over_angles("steps_wrong", 1, ", wrong", "dash"),
            turned,
            STEPS,
        ),
        "gate": figure("The gate against rotation", over_angles("gate_logit"), turned, "Mean gate logit"),
        "accuracy-by-step": figure(
            f"Accuracy after each step, at {at}",
            [mark for name in names for mark in _bands(study, name, by_step)],
            "Step",
            ACCURACY,
        ),
        "calibration": figure(f"Calibration at {at}", calibration, "Confidence", "Share right"),
        **{f"digits-{name}": _digit_heatmap(study, name, view, turned["title"]) for name in names},
    }


def _digit_heatmap(study: Study, name: str, view: str, title: str) -> go.Figure:
    steps = np.mean(
        [[point["steps_by_digit"] for point in seed[view]] for seed in study["models"][name]["seeds"]], 0
    )
    color, angles = _style(study, name)[0], study["angles"]
    mark = {
        "type": "heatmap",
        "z": steps.round(2).tolist(),
        "x": list(range(10)),
        "y": list(range(len(angles))),
        "colorscale": [[0, faded(color, 0.08)], [1, color]],
        "xgap": 1,
        "ygap": 1,
        "colorbar": {"title": {"text": STEPS, "side": "right"}, "thickness": 10},
        "hovertemplate": "digit %{x}: %{z} steps<extra></extra>",
    }
    return figure(
        f"Steps by digit: {name}",
        [mark],
        {"title": "Digit", "dtick": 1},
        {"title": title, "tickvals": mark["y"], "ticktext": [f"{a:g}" for a in angles]},
    )
