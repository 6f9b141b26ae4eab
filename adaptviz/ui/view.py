"""What is on screen, as one value: the parameters of the URL.

A page is a function of that value and of the files that are open. Controls show it and ask for a
change; they keep nothing themselves. So Back, a reload, a link and an export cannot disagree.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast
from urllib.parse import urlencode

import streamlit as st

from adaptviz.errors import InputError
from adaptviz.ui.parts import web_file

T = TypeVar("T")
Value = str | int | float | bool | Iterable[str] | None
"""A parameter's value. `None` takes the parameter out."""
Changes = Mapping[str, Value]

IN_BROWSER = ("step", "position", "flip", "costs")
"""The viewer writes these into the URL itself, with no message to the server."""


def _texts(value: Value) -> tuple[str, ...]:
    if isinstance(value, bool):
        return (str(value).lower(),)
    if isinstance(value, str | int | float):
        return (str(value),)
    # A blank stands for an empty list, which would otherwise look like the default.
    return tuple(value or ()) or ("",)


@dataclass(frozen=True)
class View:
    """A page's parameters. One that is absent has its default."""

    parameters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __contains__(self, key: str) -> bool:
        return key in self.parameters

    def get(self, key: str, default: str = "") -> str:
        """The parameter's text."""
        return self.parameters[key][-1] if key in self else default

    def get_all(self, key: str) -> list[str]:
        """The items of a parameter that holds a list."""
        return [text for text in self.parameters.get(key, ()) if text]

    def changed(self, changes: Changes) -> "View":
        """This view with some parameters set, or taken out."""
        kept = {key: texts for key, texts in self.parameters.items() if key not in changes}
        return View(kept | {key: _texts(value) for key, value in changes.items() if value is not None})

    @property
    def query(self) -> str:
        """The part of the URL after the question mark."""
        return urlencode(self.parameters, doseq=True)


def _in_url() -> View:
    return View(
        {key: tuple(st.query_params.get_all(key)) for key in st.query_params if key not in IN_BROWSER}
    )


def begin(pages: Mapping[str, object] | None = None) -> None:
    """Take the view from the URL, once a run's callbacks are done. `pages` are for `link`, by title."""
    state = st.session_state
    if pages:
        state["pages"] = pages
    doubtful = state.pop("doubtful choices", [])
    if len(doubtful) == 1 and not state.get("view changed") and _in_url() == current():
        doubtful[0]()
    state["current view"] = _in_url()
    state.update({"view changed": False, "follower": None, "only the follower": False})


def unless_an_echo(choose: Callable[[], None]) -> None:
    """From a callback, for a widget that is back at an old value: `choose`, if that is all that happened.

    A user does one thing at a time. Beside any other change, the value is one that the browser sent
    before it had heard of the new one.
    """
    st.session_state.setdefault("doubtful choices", []).append(choose)


def from_a_timer() -> None:
    """From a part of the page that runs by itself. The user did nothing, so any old value that came along is an echo."""
    st.session_state.pop("doubtful choices", None)


def current() -> View:
    """The view that this run shows."""
    view: View = st.session_state["current view"]
    return view


def change(changes: Changes) -> None:
    """From a callback: go to the view with these changes, as one entry in the browser's history.

    It starts from the last view shown, because after two quick clicks the URL lags behind.
    """
    view = current().changed(changes)
    st.session_state["current view"], st.session_state["view changed"] = view, True
    if view != _in_url():
        st.query_params.from_dict(view.parameters)


def complete(changes: Changes, name: str = "files") -> None:
    """Write into the URL what the page took from this tab's files, so that a reload can name what it lacks.

    The browser does it, since `st.query_params` would add an entry to the history that Back could never pass.
    `name` tells a page's calls apart.
    """
    st.session_state["current view"] = current().changed(changes)
    wanted = {key: current().parameters.get(key, ()) for key in changes}
    with st.container(key=f"unseen-url-{name}"):
        st.components.v2.component("adaptviz_url", js=web_file("url.js"))(
            key=f"url-{name}", data=[wanted, current().query]
        )


def follower(key: str, draw: Callable[[], T], redraw: Callable[[], object] | None) -> T:
    """`draw` the one part of the page that depends on this parameter, which is so if `redraw` is given.

    A change of that parameter alone then runs only `redraw`. If it refuses, the whole page runs and says why.
    """
    state, drawn = st.session_state, False

    @st.fragment(key="follower")
    def part() -> T | None:
        if not drawn:
            return draw()
        if redraw and state.pop("only the follower", False):
            state["view changed"] = False
            with suppress(InputError):
                redraw()
                return None
        st.rerun()

    result, drawn = part(), True
    state["follower"] = redraw and (key, current().changed({key: None}))
    return cast(T, result)


def redraw_only_what_follows(key: str) -> None:
    """From a callback that has changed this parameter: spare the rest of the page, if it has a `follower`."""
    if st.session_state.get("follower") == (key, current().changed({key: None})):
        st.session_state["only the follower"] = True
        st.rerun("follower")


def link(page: str, label: str, parameters: Changes, **style: Any) -> None:
    """A link to exactly this view of the page with that title. `label` is Markdown.

    `st.switch_page` would not do: it first writes the new parameters into the old page's URL,
    and Back then lands there.
    """
    st.page_link(
        st.session_state["pages"][page],
        label=label,
        query_params=View().changed(parameters).parameters,
        **style,
    )
