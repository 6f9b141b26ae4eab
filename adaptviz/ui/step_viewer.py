"""The step viewer, mounted in the app. It runs in the browser."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from adaptviz.figures.viewer import viewer_data
from adaptviz.figures.viewer_state import StepView
from adaptviz.figures.web import stylesheet
from adaptviz.ui import view
from adaptviz.ui.parts import web_file


def mount(key: str, css: str, data: Mapping[str, Any], **callbacks: Any) -> dict[str, Any]:
    """Show traces or training runs. Gives where the user is in them, as told when they turn to Export."""
    component = st.components.v2.component(
        f"adaptviz_{key}", html='<div id="viewer"></div>', css=css, js=web_file("viewer-mount.js")
    )
    # A change of the view takes the viewer's state out of the URL, and mounting anew puts it back.
    data = {**data, "query": view.current().query}
    # In a list, because Streamlit searches a dictionary for tables, and loads pandas to do so.
    told = component(key=key, data=[data], on_shown_change=lambda: None, **callbacks).shown
    state: dict[str, Any] = json.loads(told or "{}")
    return state if state.get("id") == data["id"] else {}


def step_viewer(
    shown: StepView,
    on_pick: Callable[[int], None] | None = None,
    on_cover: Callable[[tuple[int, int, int, int]], None] | None = None,
    show_question: bool = False,
) -> StepView:
    """Show the traces on one scrubber, and return what is on screen, for `export_menu`.

    `on_pick` gets the index of an object of the first trace, and `on_cover` a box of its picture.
    """

    def picked() -> None:
        if on_pick and (number := st.session_state["viewer"].get("picked")):
            on_pick(number - 1)

    def covered() -> None:
        if on_cover and (box := st.session_state["viewer"].get("covered")):
            on_cover(tuple(box))

    data = viewer_data(replace(shown, remark=""))  # the page says that itself
    data |= {"pickable": bool(on_pick), "coverable": bool(on_cover), "showQuestion": show_question}
    state = mount("viewer", stylesheet("viewer"), data, on_picked_change=picked, on_covered_change=covered)
    step, position = state.get("step"), state.get("position")
    return replace(
        shown,
        step=step and min(step, shown.last),
        position=position and position - 1,
        flip=state.get("flip") or 0,
        cost=bool(state.get("costs")),
    )
