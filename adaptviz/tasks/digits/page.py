"""Digits: draw one, turn it, and see whether the network ponders."""

import base64
import io
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import streamlit as st
from PIL import Image, ImageOps

from adaptviz import InputError, Model, Picture, capabilities, read_picture
from adaptviz.tasks.digits import FIRST_NETWORK, study_text
from adaptviz.tasks.digits.samples import DIGITS, sample_digit
from adaptviz.ui import (
    ABOUT_THE_INPUT,
    Panes,
    Side,
    Waiting,
    chart,
    controls,
    data_table,
    panes,
    pick_models,
    refusals,
    remembered,
    under_chosen_rules,
    uploads,
    view,
    workbench,
)

FIRST_DIGIT, DRAWING = "3", "your drawing"
PAD_SIDE = 280
_PAD = f'<div id="pad"><canvas width="{PAD_SIDE}" height="{PAD_SIDE}" role="img" aria-label="Draw a digit here"></canvas><button>Clear</button></div>'


def show() -> None:
    if controls.tabs("Part", "part", ("Try it", "The study")) == "The study":
        _study()
    else:
        _try_it()


def _try_it() -> None:
    page = panes()
    with page.inputs:
        _digit_controls()
        crop = st.container(horizontal=True, vertical_alignment="center", key="crop")
    with page.notices, refusals():
        sides = _read_digit(page)
        with page.settings:
            sides = under_chosen_rules(sides)
        if seen := sides[0].trace.picture:
            crop.image(seen.image.resize((84, 84), 0), output_format="PNG", alt="What the network saw")
            crop.caption("What the network saw: cropped, centred and scaled to 28×28.", width="stretch")
        with page.main:
            workbench(sides)


@lru_cache(maxsize=1)
def _samples() -> dict[str, Picture]:
    return {digit: read_picture(sample_digit(digit)) for digit in DIGITS}


def _leaving() -> dict[str, view.Value]:
    return dict.fromkeys(["digit", "upload", *ABOUT_THE_INPUT])


def _picture() -> Picture:
    drawn = view.current().get("upload").endswith(DRAWING)
    if source := uploads.shown("Draw a new one, or pick one.") if drawn else uploads.shown():
        return read_picture(source.content)
    if picture := _samples().get(view.current().get("digit", FIRST_DIGIT)):
        return picture
    raise Waiting("Draw a digit, pick one, or upload one.")


def _drawing_pad(image: Image.Image | None, drawn: bool) -> None:
    """Shows `image`. A stroke adds to it if it was `drawn` here, and otherwise starts afresh."""

    def finished() -> None:
        if url := st.session_state["pad"].get("drawing"):
            content = base64.b64decode(url.partition(",")[2])
            with suppress(InputError):
                source, _ = uploads.as_picture(content)
                view.change(_leaving() | {"upload": uploads.keep(DRAWING, content, source)})

    def cleared() -> None:
        if st.session_state["pad"].get("cleared"):
            view.change(_leaving() | {"digit": ""})

    css, script = (Path(__file__).with_name(name).read_text("utf-8") for name in ("pad.css", "pad.js"))
    mount = st.components.v2.component("adaptviz_pad", html=_PAD, css=css, js=script)
    shown = image and _data_url(ImageOps.contain(image, (PAD_SIDE, PAD_SIDE)))
    mount(key="pad", data=[shown, drawn], on_drawing_change=finished, on_cleared_change=cleared)


def _data_url(image: Image.Image) -> str:
    image.save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _digit_controls() -> None:
    picture, upload = None, view.current().get("upload")
    with suppress(Waiting):
        picture = _picture().image
    _drawing_pad(picture, upload.endswith(DRAWING))
    controls.pills(
        "Draw above, or pick one",
        "digit",
        _samples(),
        None if upload else FIRST_DIGIT,
        drops=["upload", *ABOUT_THE_INPUT],
        wrap=True,
    )
    uploads.uploader("Or upload a photo or scan", _leaving)


def _read_digit(page: Panes) -> list[Side]:
    with page.settings:
        degrees = controls.slider("Turn (°)", "turn", -90, 90, 0)
        noise = controls.slider("Noise", "noise", 0.0, 0.6, 0.0, 0.02)
        models = pick_models(
            "Digits", label="Network", key="network", default=FIRST_NETWORK, help=study_text.NETWORKS
        )
    return [_side(f"digit {i}", model, degrees, noise) for i, model in enumerate(models)]


def _side(slot: str, model: Model, degrees: int, noise: float) -> Side:
    if not isinstance(model, capabilities.Distorts):
        raise InputError(f"{model.name} is not a network for this page. Use it on the Ask page.")
    picture = _picture()
    key = model, view.current().get("upload"), view.current().get("digit", FIRST_DIGIT), degrees, noise
    return Side(remembered(slot, key, lambda: model.ask(model.see_distorted(picture, degrees, noise))), model)


def _study() -> None:
    import pandas as pd  # which, like Plotly, only the study needs

    from adaptviz.tasks.digits.study_figures import digit_figures

    study = study_text.stored_study()
    st.markdown(study_text.introduction())
    with st.container(horizontal=True):
        names = controls.multiselect("Networks", "networks", study["models"], study_text.FIRST)
        turned = controls.select("Turned by", "turned", ("a fixed angle", "up to an angle"), width=170)
        angle = controls.select(
            "Angle, where one is named", "angle", study["angles"], study["angles"][2], width=190
        )
    if not names:
        raise Waiting("Pick a network.")
    figures = digit_figures(
        study, names, up_to=turned == "up to an angle", angle=study["angles"].index(angle)
    )
    cells = [cell for _ in range(0, len(figures), 2) for cell in st.columns(2)]
    for cell, (name, figure) in zip(cells, figures.items(), strict=False):
        with cell:
            chart(figure, name, study_text.CAPTIONS.get(name, "Mean steps for each digit at each angle."))
    data_table(
        pd.DataFrame(study_text.summary()).round(2),
        "digit-study",
        f"On all {study['pictures']:,} test digits. Lines are means over seeds, and bands their range.",
    )
