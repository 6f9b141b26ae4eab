"""The rotation study, on the Digits page."""

from statistics import mean

import pandas as pd
import streamlit as st

from adaptviz.analysis import stored
from adaptviz.tasks import registry
from adaptviz.ui import controls
from adaptviz.ui.parts import Waiting, chart, data_table

GLIMPSES, TUTORIAL = "mnist-pondernet", "mnist-tutorial"
_CAPTIONS = {
    "steps": "A network that ponders takes more steps on harder digits.",
    "accuracy": "They learned turns of up to 22.5°, so larger ones are new to them.",
    "right-and-wrong": "Dashed above solid means that it thinks longer when it is in trouble.",
    "accuracy-by-step": "Another step is worth taking only where this line still rises.",
    "gate": "The tutorial’s gate fades towards 0, a fair coin, from either side: add mnist-tutorial-0.8 to see it.",
    "calibration": "Below the diagonal, a network is surer than it should be.",
}


def _figure(name: str, key: str, angle: int) -> float:
    return float(mean(seed["fixed"][angle][key] for seed in stored.study("digits")["models"][name]["seeds"]))


def _introduction() -> None:
    def span(name: str) -> str:
        return f"from {_figure(name, 'steps', 0):.1f} to {_figure(name, 'steps', -1):.1f}"

    st.markdown(
        "**Does a network think longer about a digit that is turned?** “The tutorial” is a public walk-through of "
        "PonderNet on MNIST that asks this. `mnist-tutorial` is our rebuild of its network. Its variants change one thing each: "
        "`-0.1`, `-0.5` and `-0.8` the *prior*, the chance of stopping at each step that training pulls towards (otherwise 0.2); "
        "`-upright` never saw a turned digit; `-control` has the tutorial’s own loss. "
        "`mnist-pondernet`, `mnist-dact` and `mnist-act` get a new glimpse of the digit at each step.\n\n"
        f"**The tutorial’s network does not ponder.** From upright to 90°, its mean steps go {span(TUTORIAL)}. "
        "It sees the whole digit at step 1 and later steps change nothing, so its gate learns only the prior. "
        "A turned digit excites it less, and the gate fades towards a fair coin: fewer steps under a prior of 0.2, and slightly more under one of 0.8. "
        f"**A network that gets glimpses does:** its steps go {span(GLIMPSES)}, "
        f"and upright it takes {_figure(GLIMPSES, 'steps_wrong', 0):.1f} steps when wrong against {_figure(GLIMPSES, 'steps_right', 0):.1f} when right. "
        "Both are still confidently wrong at large angles."
    )


def show() -> None:
    study = stored.study("digits")
    _introduction()
    with st.container(horizontal=True):
        names = controls.multiselect("Networks", "networks", study["models"], [GLIMPSES, TUTORIAL])
        turned = controls.select("Turned by", "turned", ("a fixed angle", "up to an angle"), width=170)
        angle = controls.select(
            "Angle, where one is named", "angle", study["angles"], study["angles"][2], width=190
        )
    if not names:
        raise Waiting("Pick a network.")
    draw = registry.offered("rotation figures")
    figures = draw(study, names, up_to=turned == "up to an angle", angle=study["angles"].index(angle))
    cells = [cell for _ in range(0, len(figures), 2) for cell in st.columns(2)]
    for cell, (name, figure) in zip(cells, figures.items(), strict=False):
        with cell:
            chart(figure, name, _CAPTIONS.get(name, "Mean steps for each digit at each angle."))
    rows = [
        {
            "Network": name,
            "Seeds": len(entry["seeds"]),
            "Upright accuracy (%)": 100 * _figure(name, "accuracy", 0),
            "Mean steps": _figure(name, "steps", 0),
            "Prior’s mean": entry.get("prior_mean"),
            "Steps at 90°": _figure(name, "steps", -1),
        }
        for name, entry in study["models"].items()
    ]
    data_table(
        pd.DataFrame(rows).round(2),
        "digit-study",
        f"On all {study['pictures']:,} test digits. Lines are means over seeds, and bands their range.",
    )
