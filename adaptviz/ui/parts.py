"""The parts that pages are made of: the panes, messages, charts and tables."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from adaptviz.errors import InputError
from adaptviz.figures.web import linked
from adaptviz.ui.export_menu import export_menu

if TYPE_CHECKING:
    import pandas as pd

    from adaptviz.figures.exports import Exportable

T = TypeVar("T")


class Panes(NamedTuple):
    """A narrow column of guide, inputs and settings, beside notices above the answer. On a phone those come first."""

    guide: DeltaGenerator
    inputs: DeltaGenerator
    settings: DeltaGenerator
    notices: DeltaGenerator
    main: DeltaGenerator


def panes() -> Panes:
    """Each pane keeps its place even when it is empty, so that a notice does not rebuild what stands below it."""
    with st.container(key="panes"):
        guide = st.container(key="guide")
        with st.container(key="side"):
            inputs, settings = st.container(key="inputs"), st.container(key="settings")
            st.button("Input and model ↓", "to-inputs", type="tertiary")  # for a phone: see web/page.js
        with st.container(key="wide"):
            return Panes(guide, inputs, settings, st.container(key="notices"), st.container(key="main"))


def plain(text: object) -> str:
    """Text for a place where Streamlit reads Markdown. The joiners stop links and emoji codes."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", escaped)


class Waiting(InputError):
    """The page cannot go on until the user does something. With no text, it has already said what."""


@contextmanager
def refusals() -> Iterator[None]:
    """Show refused input as a message, and go on with the page."""
    try:
        yield
    except Waiting as request:
        if str(request):
            st.info(plain(request))
    except InputError as error:
        st.error(plain(error))


def remembered(name: str, key: object, make: Callable[[], T]) -> T:
    """This tab's last result under `name`, made again only when `key` changes."""
    slot = f"remembered {name}"
    if slot not in st.session_state or st.session_state[slot][0] != key:
        st.session_state[slot] = key, make()
    value: T = st.session_state[slot][1]
    return value


@cache
def web_file(name: str) -> str:
    """The text of a stylesheet in `web/`, or of a script with all that it imports."""
    path = Path(__file__).parent / "web" / name
    return linked(path) if path.suffix == ".js" else path.read_text("utf-8")


def chart(figure: Any, stem: str, caption: str) -> None:
    """A Plotly figure, a line on how to read it, and its export. `stem` names the file."""
    shown = figure
    if conditions := (figure.layout.meta or {}).get("conditions", ""):
        # They move from the subtitle to the caption, because Plotly cannot wrap them on a phone.
        shown = type(figure)(figure).update_layout(title_subtitle_text="", margin_t=56)
    st.plotly_chart(shown, key=f"chart {stem}", config={"displayModeBar": False})
    _footer(figure, stem, f"{caption} {plain(conditions)}".strip())


def data_table(table: "pd.DataFrame", stem: str, caption: str = "") -> None:
    """As `chart`, for a table."""
    st.dataframe(table, hide_index=True, placeholder="", height="content" if len(table) < 30 else "auto")
    _footer(table, stem, caption)


def _footer(thing: "Exportable", stem: str, caption: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="right"):
        if caption:
            st.caption(caption, width="stretch")
        export_menu(thing, stem)
