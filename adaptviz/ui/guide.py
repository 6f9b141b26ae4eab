"""For a newcomer: what this is, and a short tour of real examples."""

import streamlit as st

from adaptviz.core.task import TourStop
from adaptviz.tasks import registry
from adaptviz.ui import model_choice, view
from adaptviz.ui.model_picker import AUTOMATIC
from adaptviz.ui.opened import COMMAND_LINE
from adaptviz.ui.parts import plain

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


def _go(number: int) -> None:
    stop = _stops()[number - 1]
    st.session_state["suggested"] = stop.parameters.get("q")
    view.change(dict.fromkeys(view.current().parameters) | _parameters(stop) | {"tour": number})


def _dismiss() -> None:
    st.session_state[DISMISSED] = True


def welcome() -> None:
    """It stands beside the viewer and takes none of its room. Once dismissed, one quiet button is left."""
    if COMMAND_LINE.things.keys() - set(model_choice.on_page("Ask")):
        view.link("Open", f"**Your files are open ({len(COMMAND_LINE.things)}) →**", {})
    if "tour" in view.current():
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


def tour() -> None:
    """The caption of the stop that the view is at. It is shown only while it is true of the screen."""
    stops = _stops() if "tour" in view.current() else []
    number = next((n for n in range(1, len(stops) + 1) if str(n) == view.current().get("tour")), None)
    if number is None:
        return
    stop = stops[number - 1]
    here = view.current().changed(dict.fromkeys(_NOT_THE_EXAMPLE)) == view.View().changed(_parameters(stop))
    with st.container(border=True, key="tour", horizontal=True, vertical_alignment="center", gap="xsmall"):
        caption = plain(stop.caption) if here else "You have left this example."
        st.markdown(f"**{number} of {len(stops)}. {plain(stop.title)}.** {caption}", width="stretch")
        if not here:
            st.button("Return", "tour-return", on_click=_go, args=[number])
        else:
            st.button("Previous", "tour-previous", on_click=_go, args=[number - 1], disabled=number == 1)
        if number < len(stops):
            st.button("Next", "tour-next", on_click=_go, args=[number + 1], type="primary")
        else:
            view.link("Compare", "Compare →", {})
        st.button("End", "tour-end", on_click=view.change, args=[{"tour": None}], type="tertiary")
