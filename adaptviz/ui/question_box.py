"""The question: typed, or taken from what the model suggests."""

from collections.abc import Mapping

import streamlit as st

from adaptviz.core.capabilities import HasSamples, Suggests
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.ui import controls, view
from adaptviz.ui.parts import plain, remembered
from adaptviz.ui.picture_choice import ABOUT_THE_INPUT


def _take(question: str, also: tuple[str, ...] = ()) -> None:
    st.session_state["suggested"] = question
    view.change(dict.fromkeys(ABOUT_THE_INPUT + also) | {"q": question})


def kept() -> dict[str, view.Value]:
    """The change that keeps the question on screen for a model which would suggest another."""
    if "q" in view.current() or not (shown := st.session_state.get("control-q")):
        return {}
    st.session_state["suggested"] = shown
    return {"q": shown}


def text_samples(model: Model) -> Mapping[str, str]:
    """The inputs that a model which takes no picture offers, by name."""
    samples = model.samples() if isinstance(model, HasSamples) else []
    return {sample.name: sample.question for sample in samples}


def sample_buttons(model: Model) -> None:
    """For a model that takes no picture."""
    samples = text_samples(model)
    if not samples:
        return
    shown = None if "case" in view.current() else view.current().get("q", next(iter(samples.values())))
    st.caption("Pick an example, or type your own")
    with st.container(horizontal=True, gap="xsmall"):
        for i, (name, question) in enumerate(samples.items()):
            style = "primary" if question == shown else "secondary"
            st.button(plain(name), f"text-{i}", on_click=_take, args=[question, ("case",)], type=style)  # type: ignore[arg-type]


def suggestions(model: Model, given: object, perception: Perception) -> list[str]:
    """From easy to hard, for what the model made of `given`."""
    if not isinstance(model, Suggests):
        return []
    return remembered("suggestions", (model, given), lambda: model.suggest(perception))


def question(model: Model, suggested: list[str], default: str = "") -> str:
    """What the view asks. If it asks nothing: `default`, or else a suggestion that takes some thought."""

    def take_suggestion() -> None:
        if picked := st.session_state["suggestion"]:
            _take(picked)
        st.session_state["suggestion"] = None

    if not default and suggested:
        default = suggested[2 * len(suggested) // 3]
    with st.container(horizontal=True, vertical_alignment="bottom", key="question"):
        typed = controls.text(
            "Question",
            "q",
            default,
            drops=ABOUT_THE_INPUT,
            multiline=model.multiline,
            placeholder=model.prompt,
            label_visibility="collapsed",
            **({"height": "content"} if model.multiline else {}),
        )
        if model.multiline:
            # Leaving the box sends it. A phone has no Ctrl+Enter, so this gives somewhere to go.
            st.button("Run", "run", help="Or press Ctrl+Enter in the box.")
        if suggested:
            st.selectbox(
                "Suggested questions",
                suggested,
                None,
                key="suggestion",
                on_change=take_suggestion,
                placeholder="Suggestions, easy to hard",
                label_visibility="collapsed",
                width=260,
            )
    return typed
