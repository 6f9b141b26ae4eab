"""Training: how halting changed over a run, on one scrubber."""

import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import streamlit as st

from adaptviz.analysis import stored
from adaptviz.core.training_run import TrainingRun
from adaptviz.figures.training_runs import training_data, training_figures, training_table
from adaptviz.figures.web import stylesheet
from adaptviz.ui import controls, view
from adaptviz.ui.export_menu import export_menu
from adaptviz.ui.opened import not_open, own
from adaptviz.ui.parts import Waiting, plain, remembered, web_file

if TYPE_CHECKING:
    from adaptviz.figures.exports import Exportable

MOST_RUNS = 3
TABLE = "All numbers, as a table"
_HOW = """with adaptviz.TrainingLogger("mine.run", model, probe, labels, groups) as log:
    for batch in batches:
        ...  # one update
        log.step(loss=loss)

# With Lightning: Trainer(callbacks=[log.callback()])"""


def show() -> None:
    st.markdown(
        "How a network **learns when to stop**. One fixed set of examples, the probe, was run at intervals "
        "during training. Press Play, or drag the slider."
    )
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        runs = _chosen_runs()
    data = remembered("training data", list(map(id, runs)), lambda: (runs, training_data(runs)))[1]
    update = _scrubber(data)
    with bar:
        titles = ["Stops", *["Gates"] * any(side["series"] for side in data["sides"])]
        titles += [*(curve["title"] for curve in data["curves"]), TABLE]
        title = controls.select("To export", "figure", titles, width=200)
        export_menu(partial(_exported, runs, title, update), "training")
    with st.expander("Record your own training"):
        st.code(_HOW, "python", wrap_lines=True)
        view.link("Open", "Then open the file here, or start with `adaptviz mine.run` →", {})


def _chosen_runs() -> list[TrainingRun]:
    yours = own(TrainingRun)
    known = stored.training_runs() | yours
    missing = [name for name in view.current().get_all("runs") if name not in known]
    names = controls.multiselect(
        "Runs",
        "runs",
        [*known, *missing],
        list(yours or known)[-2:],
        drops=["figure"],
        max_selections=MOST_RUNS,
        width=420,
    )
    for name in missing:
        st.warning(plain(not_open(name)))
    if not (runs := [known[name] for name in names if name in known]):
        raise Waiting("" if missing else "Choose a run.")
    return runs


def _scrubber(data: dict[str, Any]) -> int | None:
    """Show the runs. Gives the update on screen, which the browser tells when the user turns to Export."""
    mount = st.components.v2.component(
        "adaptviz_training",
        html='<div id="viewer"></div>',
        css=stylesheet("viewer", "training"),
        js=web_file("viewer-mount.js"),
    )
    told = mount(key="training", data=[data | {"query": view.current().query}], on_shown_change=lambda: None)
    state, updates = json.loads(told.shown or "{}"), data["updates"]
    if state.get("id") != data["id"] or not state.get("step"):
        return None
    return int(updates[: state["step"]][-1])


def _exported(runs: Sequence[TrainingRun], title: str, update: int | None) -> "Exportable":
    return training_table(runs) if title == TABLE else training_figures(runs, update)[title]
