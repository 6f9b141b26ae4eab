"""The parts of the app that run in the browser: the step viewer, the heatmaps and the drawing pad."""

import base64
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import streamlit as st
from PIL import Image, ImageOps

from adaptviz.core.trace import Trace
from adaptviz.figures import viewer
from adaptviz.figures.palette import AMBER, INDIGO, VIOLET

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution
    from adaptviz.analysis.stops import Stops


@cache
def _web(name: str) -> str:
    return (files("adaptviz.ui") / "web" / name).read_text("utf-8")


def step_viewer(
    traces: Sequence[Trace],
    titles: Sequence[str] = (),
    attribution: "Attribution | None" = None,
    on_pick: Callable[[int], None] | None = None,
    show_question: bool = False,
) -> None:
    def picked() -> None:
        if on_pick and (number := st.session_state["viewer"].get("picked")):
            on_pick(number - 1)

    mount = st.components.v2.component(
        "adaptviz_viewer",
        html='<div id="viewer"></div>',
        css=viewer.stylesheet(),
        js=viewer.script() + _web("viewer-mount.js"),
    )
    data = viewer.viewer_data(traces, titles, attribution) | {
        "pickable": bool(on_pick),
        "showQuestion": show_question,
    }
    # In a list, because Streamlit searches a dictionary for tables, and loads pandas to do so.
    mount(key="viewer", data=[data], on_picked_change=picked)


def heatmap_table(stops: "Stops", difference: bool) -> tuple[int, str, int] | None:
    """The cell just clicked, if any: its evaluation's place, its row and its step."""
    mount = st.components.v2.component(
        "adaptviz_heatmap",
        html='<div id="heatmap"></div>',
        css=_web("heatmap.css"),
        js=viewer.script(("dom",)) + _web("heatmap.js"),
    )
    data = stops._asdict() | {
        "panels": [panel._asdict() for panel in stops.panels],
        "difference": difference,
        "steps": len(stops.columns),
        "colors": [VIOLET, AMBER if difference else INDIGO],
    }
    cell: tuple[int, str, int] | None = mount(key="heatmap", data=data, on_cell_change=lambda: None).cell
    return cell


def drawing_pad(image: Image.Image, drawn: bool, on_draw: Callable[[bytes], None]) -> None:
    def finished() -> None:
        if url := st.session_state["pad"].get("drawing"):
            on_draw(base64.b64decode(url.partition(",")[2]))

    page = '<div id="pad"><canvas width="280" height="280" role="img" aria-label="Draw a digit here"></canvas><button>Clear</button></div>'
    mount = st.components.v2.component("adaptviz_pad", html=page, css=_web("pad.css"), js=_web("pad.js"))
    mount(
        key="pad",
        data={"picture": viewer.data_url(ImageOps.contain(image, (280, 280))), "drawn": drawn},
        on_drawing_change=finished,
    )
