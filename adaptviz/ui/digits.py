"""Digits: draw one, turn it, and see whether the network ponders."""

from contextlib import suppress
from functools import lru_cache

import streamlit as st

from adaptviz.core.capabilities import Distorts, HasSamples
from adaptviz.core.model import Model
from adaptviz.core.pictures import Picture, read_picture
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.tasks.digits.study_words import NETWORKS
from adaptviz.ui import controls, uploads, view
from adaptviz.ui.drawing_pad import drawing_pad
from adaptviz.ui.model_picker import pick_models
from adaptviz.ui.parts import Panes, Waiting, panes, refusals, remembered
from adaptviz.ui.tools import Side, under_chosen_rules, workbench
from adaptviz.ui.what_if import ABOUT_THE_INPUT

DEFAULT = next(task.examples[0] for task in registry.TASKS if task.page == "Digits")
FIRST_DIGIT, DRAWING = "3", "your drawing"


def show() -> None:
    if controls.tabs("Part", "part", ("Try it", "The study")) == "The study":
        from adaptviz.ui import digit_study  # with pandas and Plotly, which only the study needs

        digit_study.show()
        return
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
    model = registry.load(DEFAULT)
    assert isinstance(model, HasSamples)
    return {sample.name: sample.picture for sample in model.samples() if sample.picture}


def _leaving() -> dict[str, view.Value]:
    return dict.fromkeys(["digit", "upload", *ABOUT_THE_INPUT])


def _picture() -> Picture:
    if source := uploads.shown():
        return read_picture(source.content)
    if picture := _samples().get(view.current().get("digit", FIRST_DIGIT)):
        return picture
    raise Waiting("Draw a digit, pick one, or upload one.")


def _draw(content: bytes) -> None:
    with suppress(InputError):
        source, _ = uploads.as_picture(content)
        view.change(_leaving() | {"upload": uploads.keep(DRAWING, content, source)})


def _digit_controls() -> None:
    picture, upload = None, view.current().get("upload")
    with suppress(Waiting):
        picture = _picture().image
    drawing_pad(picture, upload.endswith(DRAWING), _draw, lambda: view.change(_leaving() | {"digit": ""}))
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
        models = pick_models("Digits", label="Network", key="network", default=DEFAULT, help=NETWORKS)
    return [_side(f"digit {i}", model, degrees, noise) for i, model in enumerate(models)]


def _side(slot: str, model: Model, degrees: int, noise: float) -> Side:
    if not isinstance(model, Distorts):
        raise InputError(f"{model.name} is not a network for this page. Use it on the Ask page.")
    picture = _picture()
    key = model, view.current().get("upload"), view.current().get("digit", FIRST_DIGIT), degrees, noise
    return Side(remembered(slot, key, lambda: model.ask(model.see_distorted(picture, degrees, noise))), model)
