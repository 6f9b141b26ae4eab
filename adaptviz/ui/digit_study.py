"""The rotation study, on the Digits page."""

from statistics import mean

import streamlit as st

from adaptviz.analysis import stored
from adaptviz.ui.parts import URL, chart, data_table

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


def show() -> None:
    import pandas as pd  # with Plotly, only for this part of the page

    from adaptviz.tasks.digits.study_figures import digit_figures

    study = stored.study("digits")
    st.markdown(
        f"**The tutorial’s network does not ponder.** From upright to 90°, its mean steps go from {_figure(TUTORIAL, 'steps', 0):.1f} to {_figure(TUTORIAL, 'steps', -1):.1f}. "
        "It sees the whole digit at step 1 and later steps change nothing, so its gate learns only the prior. "
        "A turned digit excites it less, and the gate fades towards a fair coin: fewer steps under a prior of 0.2, and slightly more under one of 0.8. "
        f"**A network that gets a new glimpse at each step does:** its steps go from {_figure(GLIMPSES, 'steps', 0):.1f} to {_figure(GLIMPSES, 'steps', -1):.1f}, "
        f"and upright it takes {_figure(GLIMPSES, 'steps_wrong', 0):.1f} steps when wrong against {_figure(GLIMPSES, 'steps_right', 0):.1f} when right. "
        "Both are still confidently wrong at large angles."
    )
    which, how, where = st.columns([3, 1, 1])
    names = which.multiselect(
        "Networks", list(study["models"]), [GLIMPSES, TUTORIAL], key="networks", bind=URL
    )
    up_to = (
        how.selectbox("Turned by", ("a fixed angle", "up to an angle"), key="turned", bind=URL)
        != "a fixed angle"
    )
    angle = where.selectbox("Angle, where one is named", study["angles"], 2, key="angle", bind=URL)
    figures = digit_figures(study, names, up_to=up_to, angle=study["angles"].index(angle))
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
