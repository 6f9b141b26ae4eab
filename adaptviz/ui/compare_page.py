"""Compare: models side by side, from their evaluations."""

import streamlit as st

from adaptviz.analysis.grouping import groupings
from adaptviz.ui import compare_selection, compare_views, controls
from adaptviz.ui.compare_examples import LIST_KEYS
from adaptviz.ui.compare_findings import diagnosed, findings
from adaptviz.ui.compare_heatmaps import counted_stops, heatmaps
from adaptviz.ui.compare_rules import other_rules
from adaptviz.ui.parts import plain

VIEWS = {
    "Heatmaps": heatmaps,
    "Accuracy": compare_views.accuracy,
    "Steps": compare_views.steps,
    "Other rules": other_rules,
    "Disagreements": compare_views.disagreements,
    "Learning": compare_views.learning,
    "Attention": compare_views.attention,
}


def show() -> None:
    """The pickers, the findings, and one view."""
    # The head is one element however many notices it has, so that they do not rebuild the view below.
    with st.container(key="compare-head", gap="xsmall"):
        selection = compare_selection.pick()
        findings(selection)
    offered = [name for name in VIEWS if name != "Attention" or selection.comparison.attention]
    VIEWS[controls.tabs("View", "view", offered, drops=LIST_KEYS)](selection)
    st.caption(plain(_sources(selection)))


def _sources(selection: compare_selection.Selection) -> str:
    """What each model was measured on, and what its figures assume."""
    models: dict[str, list[str]] = {}
    of_the_set = compare_selection.names_in(selection.comparison)
    for name, result in selection.chosen.items():
        data = selection.comparison.data if name in of_the_set else ""
        source = f"{len(result.table):,} examples, {data or result.data}".rstrip(", .")
        models.setdefault(source, []).append(
            name if name == result.model else f"{name} is {selection.titles[name]}"
        )
    notes = dict.fromkeys(note for result in selection.results for note in result.details.get("notes", []))
    return " ".join([*(f"{', '.join(names)}: {source}." for source, names in models.items()), *notes])


def warm_up() -> None:
    """Work out the view that the page opens on."""
    comparison = compare_selection.shipped_sets()[0]
    results = tuple(compare_selection.load(name, comparison) for name in comparison.first)
    counted_stops(results, groupings(results)[0], "family", False, comparison.order)
    for result in results:
        diagnosed(result)
