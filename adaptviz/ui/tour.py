"""For a newcomer: what this is, and a short tour of real examples."""

import streamlit as st

from adaptviz.core.task import TourStop
from adaptviz.tasks import registry
from adaptviz.ui import model_lookup, rules, view
from adaptviz.ui.model_picker import AUTOMATIC
from adaptviz.ui.opened import COMMAND_LINE
from adaptviz.ui.parts import plain
from adaptviz.ui.what_if import ABOUT_THE_INPUT

DISMISSED = "adaptviz-welcomed"
"""The cookie that `web/page.js` sets when the welcome is dismissed."""
_NOT_THE_EXAMPLE = ("tour", "tool", "side")


def _stops() -> list[TourStop]:
    return registry.tour()


def _parameters(stop: TourStop) -> dict[str, view.Value]:
    """Automatic stands in for its own first choice, so that a photo uploaded afterwards finds its model."""
    if stop.parameters.get("model") == registry.DEFAULT:
        return {**stop.parameters, "model": AUTOMATIC}
    return dict(stop.parameters)


def _number() -> int | None:
    """The stop that the view is at, from 1."""
    wanted = view.current().get("tour")
    return int(wanted) if wanted and wanted in map(str, range(1, len(_stops()) + 1)) else None


def _go(number: int) -> None:
    view.change(
        dict.fromkeys(view.current().parameters) | _parameters(_stops()[number - 1]) | {"tour": number}
    )


def ending() -> view.Changes:
    """The changes that end the tour. What it chose goes with it, and what the user chose since stays."""
    number, now = _number(), view.current()
    ours = _parameters(_stops()[number - 1]) if number else {}
    gone = [key for key, value in ours.items() if now.get(key) == value]
    if {"model", "versus"} & set(gone):
        gone += [*rules.keys(), *rules.keys("versus-"), "side", *ABOUT_THE_INPUT]
    return dict.fromkeys(["tour", *gone])


def _dismiss() -> None:
    st.session_state[DISMISSED] = True


def welcome() -> None:
    """It stands beside the viewer and takes none of its room. Once dismissed, one quiet button is left."""
    if COMMAND_LINE.things.keys() - set(model_lookup.on_page("Ask")):
        view.link("Open", f"**Your files are open ({len(COMMAND_LINE.things)}) →**", {})
    if _number():
        return
    if COMMAND_LINE.things or DISMISSED in st.session_state or st.context.cookies.get(DISMISSED) == "1":
        st.button("Take the tour", "tour-start", on_click=_go, args=[1], type="tertiary")
        return
    with st.container(border=True, key="welcome", gap="xsmall"):
        st.markdown(
            "**Watch a network think.** It answers in steps, and decides when to stop. "
            "Ask it something, then drag through the steps."
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Take the tour", "tour-start", on_click=_go, args=[1], type="primary")
            st.button("Dismiss", "dismiss", on_click=_dismiss, type="tertiary")


def caption() -> None:
    """The caption of the stop that the view is at. It is shown only while it is true of the screen."""
    if (number := _number()) is None:
        return
    stops = _stops()
    stop = stops[number - 1]
    here = view.current().changed(dict.fromkeys(_NOT_THE_EXAMPLE)) == view.View().changed(_parameters(stop))
    with st.container(border=True, key="tour", gap="xsmall"):
        text = plain(stop.caption) if here else "You have left this example."
        st.markdown(f"**{number} of {len(stops)}. {plain(stop.title)}.** {text}")
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            if not here:
                st.button("Return", "tour-return", on_click=_go, args=[number])
            else:
                st.button("Previous", "tour-previous", on_click=_go, args=[number - 1], disabled=number == 1)
            if number < len(stops):
                st.button("Next", "tour-next", on_click=_go, args=[number + 1], type="primary")
            else:
                view.link("Compare", "Compare →", {})
            st.button("End", "tour-end", on_click=lambda: view.change(ending()), type="tertiary")
