"""Figures of the rotation study. A line is the mean of the seeds, and its band their range."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from adaptviz.figures import Axis, Cells, Chart, Heatmap, Look, Series, banded, draw, method_color, shade

STEPS, ACCURACY = "Mean steps", "Accuracy (%)"
VIOLET, NEUTRAL = "#8662E0", "#85888E"
Study = Mapping[str, Any]
_TUTORIALS = {
    "": (0, "solid"),
    "-upright": (0.35, "dot"),
    "-0.1": (-0.25, "dash"),
    "-0.5": (0.35, "dash"),
    "-0.8": (0.5, "dashdot"),
    "-control": (-0.25, "dashdot"),
}


def _look(study: Study, name: str) -> Look:
    """The tutorial's networks are PonderNets too, but they are the contrast, so they have their own hue."""
    if name.startswith("mnist-tutorial"):
        share, dash = _TUTORIALS.get(name.removeprefix("mnist-tutorial"), (0, "dot"))
        return Look(shade(VIOLET, share), dash)
    return Look(method_color(study["models"][name]["rule"]["name"]))


def _conditions(study: Study, names: Sequence[str]) -> str:
    seeds = sorted({len(study["models"][name]["seeds"]) for name in names})
    return f"Measured on {study['pictures']:,} of MNIST’s test digits. Seeds: {' or '.join(map(str, seeds))}."


def digit_figures(
    study: Study, names: Sequence[str], *, up_to: bool = False, angle: int = 0
) -> dict[str, go.Figure]:
    """`up_to` turns by a random angle within each limit. `angle` indexes the study's angles."""
    view, angles = "up_to" if up_to else "fixed", study["angles"]
    turned = Axis("Turned by up to (°)" if up_to else "Turned by (°)", ticks=[(a, f"{a:g}") for a in angles])
    at, said = f"{'up to ' * up_to}{angles[angle]:g}°", _conditions(study, names)
    seeds = {name: [seed[view] for seed in study["models"][name]["seeds"]] for name in names}

    def over_angles(key: str, scale: float = 1, label: str = "", **look: Any) -> list[Series]:
        values = {name: [[point[key] for point in seed] for seed in seeds[name]] for name in names}
        return [
            banded(name + label, angles, scale * np.array(values[name], float), _look(study, name), **look)
            for name in names
        ]

    def chart(title: str, series: list[Series], x: Axis, y: str) -> go.Figure:
        bands = " A band is their range." if any(each.band for each in series) else ""
        return draw(Chart(title, title, "", series, x=x, y=Axis(y), conditions=said + bands))

    by_step, calibration = [], [Series("perfect", [0, 1], "curve", NEUTRAL, [0, 1], "dot")]
    for name in names:
        points, look = [seed[angle] for seed in seeds[name]], _look(study, name)
        shares = 100 * np.array([point["accuracy_by_step"] for point in points])
        by_step.append(banded(name, range(1, shares.shape[1] + 1), shares, look))
        x, y = (  # a bin that is empty in one seed has too few digits in the others to show
            np.ma.masked_invalid(np.array([p[key] for p in points], float).mean(0)).compressed().tolist()
            for key in ("bin_confidence", "bin_accuracy")
        )
        error = np.mean([point["calibration_error"] for point in points])
        calibration.append(banded(f"{name} (error {error:.3f})", x, [y], look))
    right_and_wrong = over_angles("steps_right", 1, ", right", dash="solid")
    right_and_wrong += over_angles("steps_wrong", 1, ", wrong", dash="dash")
    return {
        "steps": chart("Steps against rotation", over_angles("steps"), turned, STEPS),
        "accuracy": chart("Accuracy against rotation", over_angles("accuracy", 100), turned, ACCURACY),
        "right-and-wrong": chart("Steps for right and wrong answers", right_and_wrong, turned, STEPS),
        "gate": chart("The gate against rotation", over_angles("gate_logit"), turned, "Mean gate logit"),
        "accuracy-by-step": chart(f"Accuracy after each step, at {at}", by_step, Axis("Step"), ACCURACY),
        "calibration": chart(f"Calibration at {at}", calibration, Axis("Confidence"), "Share right"),
        **{f"digits-{name}": draw(_digit_heatmap(study, name, seeds[name], turned)) for name in names},
    }


def _digit_heatmap(study: Study, name: str, seeds: Sequence[Any], turned: Axis) -> Heatmap:
    steps = np.mean([[point["steps_by_digit"] for point in seed] for seed in seeds], 0)
    digits = Axis("Digit", ticks=[(digit, str(digit)) for digit in range(10)], places=range(10))
    return Heatmap(
        f"Steps by digit: {name}",
        [Cells("", "", steps.round(2).tolist(), digits)],
        [label for _, label in turned.ticks],
        Axis(STEPS),
        _look(study, name).color,
        row_title=turned.title,
        conditions=_conditions(study, [name]),
    )
