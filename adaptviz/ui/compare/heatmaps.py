"""Compare's first view: where each kind of example stops, and the examples behind a cell."""

from functools import lru_cache, partial
from typing import Any

import streamlit as st

from adaptviz.analysis.grouping import ROW_NAMES, groupings
from adaptviz.analysis.stops import Moment, Order, Stops, stops
from adaptviz.figures.heatmaps import heatmap_data, heatmap_figure
from adaptviz.figures.web import stylesheet
from adaptviz.ui import controls, view
from adaptviz.ui.compare import head
from adaptviz.ui.compare.examples import LIST_KEYS, dialog, example_list, open_list
from adaptviz.ui.compare.selection import Selection
from adaptviz.ui.export_menu import export_menu
from adaptviz.ui.parts import plain, web_file

_ORDERS: dict[str, Order] = {
    "Family": "family",
    "Mean steps": "steps",
    "Difference": "difference",
    "Program length": "length",
}
_COMPACT: dict[str, Any] = {"width": 178, "label_visibility": "collapsed"}
counted_stops = lru_cache(maxsize=8)(stops)


def heatmaps(selection: Selection) -> None:
    """The controls, the table, and what it leaves out."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="heatmap-controls"):
        table = _chosen_table(selection)
        st.space("stretch")
        export_menu(partial(heatmap_figure, table, selection.cost), "heatmaps")
    _draw(table, selection)
    with st.container(key="summary"):
        if table.notes:
            st.caption(plain(" ".join(table.notes)))
    if "cell" in view.current() and "finding" not in view.current():
        dialog("Examples in this cell", partial(_cell, table, selection))


def _chosen_table(selection: Selection) -> Stops:
    runs = selection.runs
    by = controls.select(
        "Rows",
        "rows",
        groupings(runs),
        head.chosen_grouping(selection),
        drops=["fold", *LIST_KEYS],
        format_func=lambda way: f"Rows: {ROW_NAMES[way][1]}",
        **_COMPACT,
    )
    has_programs = any(run.table["program_length"].notna().any() for run in runs)
    order = controls.select(
        "Sort by",
        "sort",
        [name for name in _ORDERS if has_programs or _ORDERS[name] != "length"],
        format_func=lambda name: f"Sort by {'name' if name == 'Family' else name.lower()}",
        **_COMPACT,
    )
    several = len(selection.entries) > 1
    difference = several and controls.toggle("Difference from the first", "difference", drops=["settles"])
    settles = controls.toggle(
        "Where answers settle",
        "settles",
        drops=["difference", *LIST_KEYS],
        help="Beside each model’s stops: the step from which its guess no longer changes. Any later stop is wasted.",
    )
    models = tuple(entry.runs for entry in selection.entries)
    table = counted_stops(
        models, by, _ORDERS[order], difference, selection.comparison.order, settles, controls.is_on("small")
    )
    if table.folded or controls.is_on("small"):
        controls.toggle("Unfold small rows", "small", drops=LIST_KEYS)
    return table


def _draw(table: Stops, selection: Selection) -> None:
    def clicked() -> None:
        if cell := st.session_state["heatmap"].get("cell"):
            at = None if cell["at"] == "steps" else cell["at"]
            name = selection.entries[cell["place"]].name
            open_list({"cell": name, "row": cell["row"], "stop": cell["stop"], "at": at})

    mount = st.components.v2.component(
        "adaptviz_heatmap",
        html='<div id="heatmap"></div>',
        css=stylesheet("heatmap"),
        js=web_file("heatmap-mount.js"),
    )
    mount(key="heatmap", data=[heatmap_data(table, selection.cost)], on_cell_change=clicked)


def _cell(table: Stops, selection: Selection) -> None:
    """Without `stop`, the whole row."""
    name, label, stop = (view.current().get(key) for key in ("cell", "row", "stop"))
    at: Moment = "settles" if view.current().get("at") == "settles" else "steps"
    names, spans = [entry.name for entry in selection.entries], {str(span[0]): span for span in table.columns}
    if name not in names or label not in table.rows or (stop and stop not in spans):
        st.warning(
            plain(f"These heatmaps have no cell “{label}” of {name}{f' at step {stop}' if stop else ''}.")
        )
        return
    place = names.index(name)
    entry, rows = selection.entries[place], table.cell(place, label)
    seeds = f", counting each of its {len(entry.runs)} seeds" if len(entry.runs) > 1 else ""
    text = f"{entry.title} on all {len(rows):,} of “{label}”{seeds}."
    if stop:
        (first, last), in_row = spans[stop], len(rows)
        rows = table.cell(place, label, first, at)
        steps = f"step {first}" if first == last else f"steps {first} to {last}"
        verb = "stopped" if at == "steps" else "settled on its answer"
        text = f"In “{label}”, {entry.title} {verb} at {steps} on {len(rows):,} of {in_row:,}{seeds}."
    if wrong := (rows["right"] == 0).sum():
        which = "Answers that the last step would change" if entry.first.accuracy is None else "Wrong answers"
        text += f" {which} come first{' in each seed' if seeds else ''}: {wrong:,} of them."
    if found := table.differing.get(label):
        ours, theirs = (each.title for each in selection.entries[:2])
        head.link_to_both(
            selection,
            found,
            plain(f"◆ Here {theirs} differs from {ours} by {found}. See both on one example →"),
            "stretch",
        )
    st.caption(plain(f"{text} Click one to see its steps."))
    example_list(list(zip(entry.sources, entry.runs, strict=True)), rows)
