"""Compare's first view: where each kind of example stops, and the examples behind a cell."""

from functools import lru_cache, partial
from typing import Any

import streamlit as st

from adaptviz.analysis.costs import amount
from adaptviz.analysis.grouping import ROW_NAMES, grouped, groupings
from adaptviz.analysis.stops import Order, Stops, stops
from adaptviz.figures.heatmaps import heatmap_figure
from adaptviz.figures.measures import cost_by_step
from adaptviz.figures.palette import AMBER, INDIGO, VIOLET
from adaptviz.figures.web import stylesheet
from adaptviz.ui import controls, view
from adaptviz.ui.compare_examples import LIST_KEYS, dialog, example_list, open_list
from adaptviz.ui.compare_selection import Selection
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
    """The controls, a line on how the models differ, and the table."""
    results = selection.results
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="heatmap-controls"):
        table = _chosen_table(selection)
        st.space("stretch")
        export_menu(partial(heatmap_figure, results, table, selection.cost), "heatmaps")
    with st.container(key="summary"):
        st.markdown(plain(" ".join([table.summary, *table.notes])))
    _draw(table, selection)
    if "cell" in view.current() and "finding" not in view.current():
        dialog("Examples in this cell", partial(_cell, table, selection))


def _chosen_table(selection: Selection) -> Stops:
    results = selection.results
    ways = groupings(results)
    folded = view.current().get("fold").lower() == "true" and "group" in ways  # as older links say it
    by = controls.select(
        "Rows",
        "rows",
        ways,
        "group" if folded else None,
        drops=["fold", *LIST_KEYS],
        format_func=lambda way: f"Rows: {ROW_NAMES[way][1]}",
        **_COMPACT,
    )
    has_programs = any(result.table["program_length"].notna().any() for result in results)
    order = controls.select(
        "Sort by",
        "sort",
        [name for name in _ORDERS if has_programs or _ORDERS[name] != "length"],
        format_func=lambda name: f"Sort by {'name' if name == 'Family' else name.lower()}",
        **_COMPACT,
    )
    several = len(results) > 1
    difference = controls.toggle("Difference from the first", "difference", disabled=not several)
    return counted_stops(
        tuple(results), by, _ORDERS[order], difference and several, selection.comparison.order
    )


def _draw(table: Stops, selection: Selection) -> None:
    names, results = list(selection.chosen), selection.results

    def clicked() -> None:
        if cell := st.session_state["heatmap"].get("cell"):
            open_list({"cell": names[cell["place"]], "row": cell["row"], "stop": cell["stop"]})

    panels: list[dict[str, Any]] = [
        panel._asdict()
        | {
            "color": results[panel.place].rule.color,
            "costs": selection.cost and [amount(cost) for cost in cost_by_step(results[panel.place])],
        }
        for panel in table.panels
    ]
    data = {
        "rows": table.rows,
        "columns": table.columns,
        "panels": panels,
        "difference": table.difference,
        "first": selection.titles[names[0]],
        "noun": ROW_NAMES[table.by][0],
        "unit": results[0].details.get("cost_unit", ""),
        "colors": [VIOLET, AMBER if table.difference else INDIGO],
    }
    mount = st.components.v2.component(
        "adaptviz_heatmap",
        html='<div id="heatmap"></div>',
        css=stylesheet("heatmap"),
        js=web_file("heatmap-mount.js"),
    )
    mount(key="heatmap", data=[data], on_cell_change=clicked)


def _cell(table: Stops, selection: Selection) -> None:
    """Without `stop`, the whole row."""
    name, label, stop = (view.current().get(key) for key in ("cell", "row", "stop"))
    spans = {str(first): (first, last) for first, last in table.columns} | {"": (1, table.columns[-1][1])}
    if name not in selection.chosen or label not in table.rows or stop not in spans:
        st.warning(
            plain(f"These heatmaps have no cell “{label}” of {name}{f' at step {stop}' if stop else ''}.")
        )
        return
    result, (first, last) = selection.chosen[name], spans[stop]
    counted = grouped(selection.results, table.by)[list(selection.chosen).index(name)]
    in_row = counted[counted["row"] == label]
    rows = in_row[in_row["steps"].between(first, last)].sort_values("right", kind="stable")
    steps = f"step {first}" if first == last else f"steps {first} to {last}"
    text = f"In “{label}”, {selection.titles[name]} stopped at {steps} on {len(rows):,} of {len(in_row):,}."
    if not stop:
        text = f"{selection.titles[name]} on all {len(rows):,} of “{label}”."
    if wrong := (rows["right"] == 0).sum():
        text += f" Wrong answers come first: {wrong:,} of them."
    st.caption(plain(f"{text} Click one to see its steps."))
    example_list(name, result, rows)
