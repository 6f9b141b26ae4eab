"""What `diagnose` finds in the chosen evaluations, at the head of the Compare page."""

from functools import lru_cache, partial

import streamlit as st

from adaptviz.analysis.diagnosis import Finding, diagnose
from adaptviz.core.evaluation import Evaluation
from adaptviz.ui import view
from adaptviz.ui.compare_examples import dialog, example_list, open_list
from adaptviz.ui.compare_selection import MOST_MODELS, Selection
from adaptviz.ui.parts import plain

diagnosed = lru_cache(maxsize=2 * MOST_MODELS)(diagnose)


def findings(selection: Selection) -> None:
    """A line for each fault, and one for the models that have none."""
    healthy, unchecked = [], dict[str, list[str]]()
    with st.container(key="findings", gap=None):
        for name, result in selection.chosen.items():
            found, title = diagnosed(result), selection.titles[name]
            for finding in found:
                if finding.kind == "unchecked":
                    unchecked.setdefault(finding.message, []).append(title)
                else:
                    _line(name, title, result, finding)
            if not found:
                healthy.append(title)
        notes = [f"No fault found in how these stop: {', '.join(healthy)}."] if healthy else []
        notes += [f"{', '.join(names)}: {message}" for message, names in unchecked.items()]
        if notes:
            st.caption(plain(" ".join(notes)))


def _line(name: str, title: str, result: Evaluation, finding: Finding) -> None:
    key = f"{name}:{finding.kind}"
    with st.container(horizontal=True, vertical_alignment="center", gap=None):
        st.markdown(
            f":orange[:material/warning:] **{plain(title)}:** {plain(finding.message)}",
            width="stretch",
        )
        st.button(
            "What to try →", f"finding-{key}", on_click=open_list, args=[{"finding": key}], type="tertiary"
        )
    if view.current().get("finding") == key:
        dialog("What to try", partial(_details, name, title, result, finding))


def _details(name: str, title: str, result: Evaluation, finding: Finding) -> None:
    st.markdown(f"**{plain(title)}, {plain(finding.kind)}.** {plain(finding.message)}")
    st.info(plain(finding.advice))
    st.caption("Examples that show it. Click one to see its steps.")
    example_list(name, result, result.table.iloc[finding.examples].assign(example=finding.examples))
