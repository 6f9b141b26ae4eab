"""Digits: draw one, turn it, and see whether the network ponders."""

from uuid import uuid4

import streamlit as st

from adaptviz.core.model import Model
from adaptviz.core.pictures import Picture, read_picture
from adaptviz.errors import InputError
from adaptviz.tasks.digits.perception import see_digit
from adaptviz.tasks.digits.samples import DIGITS, sample_digit
from adaptviz.tasks.registry import load, shipped_cards, task_of
from adaptviz.ui import digit_study
from adaptviz.ui.components import drawing_pad
from adaptviz.ui.parts import URL, own, plain, remembered, rule_picker
from adaptviz.ui.workbench import workbench

DEFAULT = "mnist-pondernet"


def show() -> None:
    if (
        st.segmented_control(
            "Part",
            ("Try it", "The study"),
            default="Try it",
            required=True,
            key="part",
            bind=URL,
            label_visibility="collapsed",
        )
        == "The study"
    ):
        digit_study.show()
        return
    controls, view = st.columns([1, 4], gap="medium")
    with controls:
        source, picture = _digit()
        degrees = st.slider("Turn (°)", -90, 90, 0, key="turn", bind=URL)
        noise = st.slider("Noise", 0.0, 0.6, 0.0, 0.02, key="noise", bind=URL)
        with st.container(key="digit-settings"):
            _upload()
            model = _model()
            rule = rule_picker(model.rule, model.max_steps)
    with view:
        key = source, degrees, noise, model, rule
        trace = remembered(
            "digit", key, lambda: model.ask(see_digit(picture, degrees, noise)).replace(rule=rule)
        )
        workbench(model, trace)
        if trace.picture:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.image(trace.picture.image.resize((84, 84), 0), output_format="PNG")
                st.caption("All that the network is given: 28×28 pixels, cropped, scaled and centred.")


def _take(content: bytes, drawn: bool) -> None:
    st.session_state.pop("refused digit", None)
    try:
        st.session_state["own digit"] = uuid4(), read_picture(content), drawn
        st.session_state["digit"] = None
    except InputError as error:
        st.session_state["refused digit"] = str(error)


def _digit() -> tuple[object, Picture]:
    """The last one drawn, uploaded or picked."""
    pad = st.container()
    sample = st.pills(
        "Draw above, or pick one",
        DIGITS,
        key="digit",
        wrap=True,
        bind=URL,
        on_change=lambda: st.session_state.pop("own digit", None),
    )
    source, picture, drawn = st.session_state.get("own digit") or (
        sample,
        read_picture(sample_digit(sample or "3")),
        False,
    )
    with pad:
        drawing_pad(picture.image, drawn, lambda content: _take(content, True))
    return source, picture


def _upload() -> None:
    def take() -> None:
        if file := st.session_state["digit upload"]:
            _take(file.getvalue(), False)

    st.file_uploader("Or upload a photo or scan", key="digit upload", on_change=take, max_upload_size=50)
    if st.session_state["digit upload"] and (refused := st.session_state.get("refused digit")):
        st.error(plain(refused))


def _model() -> Model:
    names = [name for name, card in shipped_cards().items() if task_of(card).kind == "digits"]
    names += [name for name, model in own(Model).items() if model.kind == "digits"]
    name = st.selectbox("Network", names, names.index(DEFAULT), key="network", bind=URL)
    return own(Model).get(name) or load(name)
