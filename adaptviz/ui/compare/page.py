"""The Compare page: the pickers, the verdict, the faults found, and one view."""

import streamlit as st

from adaptviz.analysis.grouping import groupings
from adaptviz.analysis.measures import estimate
from adaptviz.analysis.stops import verdict_on
from adaptviz.ui import controls
from adaptviz.ui.compare import head, views
from adaptviz.ui.compare.examples import LIST_KEYS
from adaptviz.ui.compare.heatmaps import counted_stops, heatmaps
from adaptviz.ui.compare.other_rules import other_rules
from adaptviz.ui.compare.selection import Selection, pick, shipped_entry, shipped_sets
from adaptviz.ui.export_menu import export_menu
from adaptviz.ui.parts import plain

VIEWS = {
    "Heatmaps": heatmaps,
    "Differences": views.differences,
    "Accuracy": views.accuracy,
    "Steps": views.steps,
    "Other rules": other_rules,
    "Disagreements": views.disagreements,
    "Learning": views.learning,
    "Attention": views.attention,
}
_CLUSTERS = "Intervals are 95%. Examples that share a picture or a text are one cluster, and count as one draw in them."


def show() -> None:
    # The head is one element however many notices it has, so that they do not rebuild the view below.
    with st.container(key="compare-head", gap="xsmall"):
        pickers = st.container(horizontal=True, vertical_alignment="center", key="pickers")
        selection = pick(pickers)
        with pickers:
            export_menu([entry.runs for entry in selection.entries], "comparison", label="Share")
        with st.container(key="findings", gap=None):
            head.verdict(selection)
            head.training(selection)
            head.findings(selection)
    offered = [name for name in VIEWS if name != "Attention" or selection.comparison.attention]
    VIEWS[controls.tabs("View", "view", offered, drops=LIST_KEYS)](selection)
    st.caption(plain(_sources(selection)))


def _sources(selection: Selection) -> str:
    """What each model was measured on, and what its figures assume."""
    models: dict[str, list[str]] = {}
    for entry in selection.entries:
        marked = f", marked {entry.first.scoring}" if entry.first.scoring else ", without labels"
        files = "" if entry.shipped else f" ({', '.join(entry.sources)})"
        models.setdefault(estimate(entry.first, "steps").conditions + marked, []).append(entry.title + files)
    notes = dict.fromkeys(note for run in selection.runs for note in run.details.get("notes", []))
    sources = [f"{', '.join(names)}: {source}." for source, names in models.items()]
    return " ".join([*sources, *notes, _CLUSTERS])


def warm_up() -> None:
    """Work out the view that the page opens on."""
    comparison = shipped_sets()[0]
    models = tuple(shipped_entry(name, comparison).runs for name in comparison.first)
    by = groupings([runs[0] for runs in models])[0]
    counted_stops(models, by, "family", False, comparison.order, False, False)
    verdict_on(models[0], models[1], "group")  # the head turns to it where no family differs
    for runs in models:
        for run in runs:
            head.diagnosed(run)
