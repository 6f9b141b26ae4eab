"""What the app says about the rotation study. Every figure in it is read from the stored results."""

import json
from functools import cache
from statistics import mean
from typing import Any

from adaptviz import checkpoint

GLIMPSES, TUTORIAL = "mnist-pondernet", "mnist-tutorial"
FIRST = (GLIMPSES, TUTORIAL)
"""The networks that the study opens on."""
NETWORKS = "Those named “tutorial” see the whole digit at once. The others get a new glimpse at each step."
CAPTIONS = {
    "steps": "A network that ponders takes more steps on harder digits.",
    "accuracy": "They learned turns of up to 22.5°, so larger ones are new to them.",
    "right-and-wrong": "Dashed above solid means that it thinks longer when it is in trouble.",
    "accuracy-by-step": "Another step is worth taking only where this line still rises.",
    "gate": "The tutorial’s gate fades towards 0, a fair coin, from either side: add mnist-tutorial-0.8 to see it.",
    "calibration": "Below the diagonal, a network is surer than it should be.",
}


@cache
def stored_study() -> dict[str, Any]:
    return dict(json.loads((checkpoint.SHIPPED / "results" / "digits.json").read_text("utf-8")))


def _figure(name: str, key: str, angle: int) -> float:
    return float(mean(seed["fixed"][angle][key] for seed in stored_study()["models"][name]["seeds"]))


def introduction() -> str:
    """The question, the networks and the findings, as Markdown."""

    def span(name: str) -> str:
        return f"from {_figure(name, 'steps', 0):.1f} to {_figure(name, 'steps', -1):.1f}"

    return (
        "**Does a network think longer about a digit that is turned?** “The tutorial” is a public walk-through of "
        "PonderNet on MNIST that asks this. `mnist-tutorial` is our rebuild of its network. Its variants change one thing each: "
        "`-0.1`, `-0.5` and `-0.8` the *prior*, the chance of stopping at each step that training pulls towards (otherwise 0.2); "
        "`-upright` never saw a turned digit; `-control` has the tutorial’s own loss. "
        "`mnist-pondernet`, `mnist-dact` and `mnist-act` get a new glimpse of the digit at each step. "
        "So that all had the same data, these three are measured before their last stage, which adds pen strokes.\n\n"
        f"**The tutorial’s network does not ponder.** From upright to 90°, its mean steps go {span(TUTORIAL)}. "
        "It sees the whole digit at step 1 and later steps change nothing, so its gate learns only the prior. "
        "A turned digit excites it less, and the gate fades towards a fair coin: fewer steps under a prior of 0.2, and slightly more under one of 0.8. "
        f"**A network that gets glimpses does:** its steps go {span(GLIMPSES)}, "
        f"and upright it takes {_figure(GLIMPSES, 'steps_wrong', 0):.1f} steps when wrong against {_figure(GLIMPSES, 'steps_right', 0):.1f} when right. "
        "Both are still confidently wrong at large angles."
    )


def summary() -> list[dict[str, object]]:
    """A row for each network."""
    return [
        {
            "Network": name,
            "Seeds": len(entry["seeds"]),
            "Upright accuracy (%)": 100 * _figure(name, "accuracy", 0),
            "Mean steps": _figure(name, "steps", 0),
            "Prior’s mean": entry.get("prior_mean"),
            "Steps at 90°": _figure(name, "steps", -1),
        }
        for name, entry in stored_study()["models"].items()
    ]
