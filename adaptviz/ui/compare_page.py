"""Compare: the methods side by side, from stored evaluations."""

from dataclasses import replace
from functools import lru_cache

import streamlit as st

from adaptviz.analysis import stored
from adaptviz.core.evaluation import Evaluation
from adaptviz.halting import ACT, DACT
from adaptviz.ui import compare_views as views
from adaptviz.ui.parts import URL, own

OFFICIAL, EVERYDAY, PHOTOS, YOURS = (
    "CLEVR’s 90 families",
    "Everyday CLEVR forms",
    "Photo questions",
    "Your evaluations",
)
_OFFICIAL_FAMILIES = 90
VIEWS = {
    "Heatmaps": views.heatmaps,
    "Accuracy": views.accuracy,
    "Steps": views.steps,
    "Learning": views.learning,
    "Disagreements": views.disagreeing,
    "Other rules": views.other_rules,
    "Attention": views.attention,
}


@lru_cache(maxsize=64)
def _stored(name: str, questions: str) -> Evaluation:
    result = replace(stored.evaluation(name), data="generated, held out")
    if questions == PHOTOS:
        return result
    rows = (result.table["family"].astype(int) < _OFFICIAL_FAMILIES).to_numpy() == (questions == OFFICIAL)
    return result.select(rows)


def _names(lead: str) -> list[str]:
    return [name for name in stored.evaluation_names() if name.startswith(lead)]


def _trio(lead: str) -> list[str]:
    """The paper's figures. For CLEVR: ACT, DACT at the nearest mean steps, and DACT at the next
    lower cost. For photos: DACT as its cost falls.
    """
    names, summary = _names(lead), stored.study(f"{lead}-zoo")
    acts, dacts = (
        [n for n in names if summary[n]["rule"] == rule.name and not summary[n]["control"]]
        for rule in (ACT, DACT)
    )
    dacts.sort(key=lambda name: summary[name]["cost"])
    if lead == "photo":
        return dacts[::-1][:3]
    pairs = [(act, i) for act in acts for i in range(1, len(dacts))]
    act, i = min(
        pairs, key=lambda pair: abs(summary[pair[0]]["mean_steps"] - summary[dacts[pair[1]]]["mean_steps"])
    )
    return [act, dacts[i], dacts[i - 1]]


def warm_up() -> None:
    """Work out the view that the page opens on."""
    views.cached_stops(tuple(_stored(name, OFFICIAL) for name in _trio("clevr")), "family", "family", False)


def show() -> None:
    yours = own(Evaluation)
    which, models = st.columns([1, 3])
    questions = which.selectbox(
        "Questions", [*[YOURS] * bool(yours), OFFICIAL, EVERYDAY, PHOTOS], key="questions", bind=URL
    )
    lead = "photo" if questions == PHOTOS else "clevr"
    names = list(yours) if questions == YOURS else _names(lead)
    key, first = ("yours", names[:3]) if questions == YOURS else (lead, _trio(lead))
    chosen = models.multiselect("Models (up to three)", names, first, max_selections=3, key=key, bind=URL)
    offered = [name for name in VIEWS if name != "Attention" or questions == OFFICIAL]
    view = st.segmented_control(
        "View", offered, default="Heatmaps", required=True, key="view", bind=URL, label_visibility="collapsed"
    )
    if not chosen:
        st.info("Pick a model.")
        return
    VIEWS[view](
        views.Selection(
            chosen, names, yours.__getitem__ if questions == YOURS else lambda name: _stored(name, questions)
        )
    )
