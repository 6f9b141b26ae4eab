"""The one export control, for whatever a page shows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import streamlit as st

from adaptviz.errors import InputError
from adaptviz.figures.export_options import FONT_SIZE, FONT_SIZES, WIDTHS, Options, parse_steps

if TYPE_CHECKING:
    from adaptviz.figures.exports import Exportable

_CAPTIONS = (
    "The line under each panel. Without them, a figure’s title and conditions go into the file’s properties."
)


def export_menu(
    thing: "Exportable | Callable[[], Exportable]",
    stem: str = "",
    *,
    opened: bool = False,
    label: str = "Export",
) -> None:
    """A button that opens the settings and the download. A function is called only while it is open.

    `stem` names the file, and tells a page's menus apart. A view of traces names its own file.
    """
    key = f"export-menu-{stem}"
    if opened:
        st.session_state.setdefault(key, True)
    menu = st.popover(label, icon=":material/download:", key=key, on_change="rerun")
    if menu.open:
        with menu, st.container(width=420):
            try:
                _settings(thing() if callable(thing) else thing, stem, key)
            except InputError as error:
                with st.container(border=True):
                    st.text(str(error))


def _settings(thing: "Exportable", stem: str, key: str) -> None:
    from adaptviz.figures import exports  # Matplotlib loads at the first export

    kinds = exports.formats(thing)
    kind = st.segmented_control(
        "Format", kinds, default=kinds[0], required=True, format_func=str.upper, key=f"{key} format"
    )
    offer, chosen = exports.offer(thing, kind), dict[str, Any]()
    if offer.charts:
        chosen["chart"] = st.selectbox(
            "What", offer.charts, format_func=offer.charts.__getitem__, key=f"{key} chart"
        )
    if len(offer.models) > 1 and kind == "trace":
        chosen["models"] = [st.selectbox("Model", offer.models)]
    elif len(offer.models) > 1:
        chosen["models"] = st.multiselect("Show", offer.models, offer.models)
    with st.container(horizontal=True):
        if offer.sized:
            chosen["width"] = st.number_input(
                "Width (inches)", *WIDTHS, 7.0, 0.25, key=f"{key} width", help="One column is about 3.3."
            )
            chosen["font_size"] = st.number_input(
                "Font (points)", *FONT_SIZES, FONT_SIZE, 0.5, "%g", key=f"{key} font"
            )
        if offer.steps and (typed := st.text_input("Steps", key=f"{key} steps", placeholder="all, or 1-4,8")):
            chosen["steps"] = parse_steps(typed)
    if offer.captions:
        chosen["captions"] = st.checkbox("Captions", True, key=f"{key} captions", help=_CAPTIONS)
    options = Options(**chosen)
    content, name = exports.export_bytes(thing, kind, options), exports.file_name(thing, kind, options, stem)
    st.download_button("Download", content, name, on_click="ignore", type="primary", key=f"{key} download")
    st.text(name)
    if kind == "png":
        st.image(content)
