"""Small pieces that several pages use."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import streamlit as st

from adaptviz.errors import InputError
from adaptviz.halting import Confidence, Entropy, Fixed, Patience, Rule
from adaptviz.ui.opened import own as own

if TYPE_CHECKING:
    import pandas as pd

    from adaptviz.figures.exports import Exportable

T = TypeVar("T")
URL: Literal["query-params"] = "query-params"
"""For `bind`: the widget's value is kept in the URL."""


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
    """The text of a script or a stylesheet in `web/`."""
    return (files("adaptviz.ui") / "web" / name).read_text("utf-8")


def _export(thing: "Exportable | Callable[[], Exportable]", kind: str) -> bytes:
    from adaptviz.figures.exports import export_bytes  # Matplotlib loads at the first export

    return export_bytes(thing() if callable(thing) else thing, kind)


def download(label: str, make: Callable[[], bytes], name: str, **style: Any) -> None:
    st.download_button(label, make, name, on_click="ignore", key=f"download {name}", **style)


def downloads(
    thing: "Exportable | Callable[[], Exportable]",
    stem: str,
    kinds: tuple[str, ...] = ("png", "svg", "pdf"),
    lead: str = "Save as",
) -> None:
    """A function is called only when a file is asked for."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(lead, width="content")
        for kind in kinds:
            download(kind.upper(), partial(_export, thing, kind), f"{stem}.{kind}", type="tertiary")


def chart(figure: Any, stem: str, caption: str) -> None:
    st.plotly_chart(figure, key=f"chart {stem}", config={"displayModeBar": False})
    st.caption(caption)
    downloads(figure, stem)


def data_table(table: "pd.DataFrame", stem: str, caption: str = "") -> None:
    st.dataframe(table, hide_index=True, placeholder="", height="content" if len(table) < 30 else "auto")
    if caption:
        st.caption(caption)
    downloads(table, stem, ("csv",))


def threshold_rule(name: str, last: int) -> Rule:
    """The rule of this name, with a slider for its threshold."""
    if name == "Confidence":
        return Confidence(
            threshold=st.slider(
                "Stop at a confidence of", 0.3, 0.999, 0.9, 0.001, "%.3f", key="confidence", bind=URL
            )
        )
    if name == "Entropy":
        return Entropy(
            threshold=st.slider(
                "Stop at an entropy of", 0.001, 0.5, 0.1, 0.001, "%.3f", key="entropy", bind=URL
            )
        )
    if name == "Patience":
        return Patience(
            threshold=st.slider("Stop after equal answers", 1, max(2, last), 2, key="patience", bind=URL)
        )
    return Fixed(threshold=st.slider("Stop after steps", 1, max(2, last), 2, key="fixed", bind=URL))
