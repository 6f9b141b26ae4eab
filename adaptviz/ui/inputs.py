"""What Ask gives a model: a sample or an upload, and a question that is typed or suggested."""

import io
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import streamlit as st
from PIL import ImageOps

from adaptviz.core.capabilities import HasSamples, Suggests
from adaptviz.core.inputs import Perception, Sample
from adaptviz.core.model import Model
from adaptviz.core.pictures import Picture, read_picture
from adaptviz.errors import InputError
from adaptviz.figures.viewer import data_url
from adaptviz.tasks import registry
from adaptviz.ui import controls, uploads, view
from adaptviz.ui.opened import own
from adaptviz.ui.parts import Waiting, plain, remembered
from adaptviz.ui.uploads import Source
from adaptviz.ui.view import Changes
from adaptviz.ui.what_if import ABOUT_THE_INPUT

ABOUT_THE_CASE = ("case", "beside", "folder")
"""The parameters of an example that was opened from Compare."""


class _Offered(NamedTuple):
    """The questions that came with the input on screen."""

    default: str = ""
    suggested: Sequence[str] = ()


def _offered() -> _Offered:
    offered: _Offered = st.session_state.get("offered questions", _Offered())
    return offered


@lru_cache(maxsize=8)
def _samples(model: Model) -> list[tuple[Sample, Source, str]]:
    """Each with its thumbnail. A model that has no pictures of its own is shown the default model's."""
    samples = model.samples() if isinstance(model, HasSamples) else []
    pictured = [(sample, read_picture(sample.picture)) for sample in samples if sample.picture is not None]
    if not pictured:
        return _samples(registry.load())
    return [(s, Source(picture), data_url(ImageOps.fit(picture.image, (144, 96)))) for s, picture in pictured]


def _leaving() -> Changes:
    """A question that the user typed stays for the next picture. One that we suggested would not fit it."""
    suggested = view.current().get("q") in ("", _offered().default, *_offered().suggested)
    return dict.fromkeys(
        [*ABOUT_THE_CASE, "sample", "upload", *ABOUT_THE_INPUT, *(["q"] if suggested else [])]
    )


def _read(content: bytes) -> tuple[Source, Changes]:
    """An array of features brings with it the last opened model that can read it."""
    if not content.startswith(np.lib.format.MAGIC_PREFIX):
        return uploads.as_picture(content)
    refusal = InputError("A .npy file of features needs an imported model. Add one on the Open page.")
    models, chosen = own(Model), view.current().get("model")
    for name in sorted(models, key=lambda name: name == chosen)[::-1]:
        try:
            return Source(content, {models[name]: models[name].see(content)}), {"model": name}
        except InputError as error:
            if "picture" not in str(error):
                refusal = error
    raise refusal


def _sample_index() -> str | None:
    if "upload" in view.current() or "case" in view.current():
        return None
    return view.current().get("sample", "0")


def picture_controls(model: Model, with_an_upload: Callable[[], Changes]) -> None:
    """The samples and the uploader. `with_an_upload` gives further changes that a new upload brings."""
    st.caption("Pick a picture")
    with st.container(horizontal=True, key="samples", gap="xsmall"):
        for i, (sample, _, thumbnail) in enumerate(_samples(model)):
            st.button(
                f"![{plain(sample.name)}]({thumbnail})",
                f"sample-{i}",
                type="primary" if str(i) == _sample_index() else "secondary",
                on_click=lambda i=i: view.change({**_leaving(), "sample": i}),
            )
    uploads.uploader("Or upload a picture or a photo", lambda: {**_leaving(), **with_an_upload()}, _read)


def array_controls() -> None:
    """For a model that takes arrays."""

    def read(content: bytes) -> tuple[Source, Changes]:
        if not content.startswith(np.lib.format.MAGIC_PREFIX):
            return uploads.as_picture(content)
        try:
            return Source(np.load(io.BytesIO(content), allow_pickle=False)), {}
        except (ValueError, EOFError, MemoryError) as error:
            raise InputError("This .npy file is cut short, or holds something other than numbers.") from error

    uploads.uploader("Upload one example: a .npy file, or a picture", _leaving, read)


def chosen_picture(model: Model) -> tuple[Source, str]:
    """The upload or the sample that the view names, and the question that comes with it, if any."""
    if source := uploads.shown():
        return source, ""
    for i, (sample, source, _) in enumerate(_samples(model)):
        if str(i) == _sample_index():
            return source, sample.question
    raise Waiting(f"There is no sample “{_sample_index()}”. Pick one, or upload a picture.")


def preview(source: Source) -> None:
    """The picture alone, while there is no answer to show it with."""
    if isinstance(source.content, Picture):
        st.image(ImageOps.contain(source.content.image, (480, 480)), alt="The picture to ask about")


def _is_blank(source: Source) -> bool:
    picture = source.content
    return isinstance(picture, Picture) and np.asarray(picture.image.convert("L").resize((64, 64))).std() < 3


def suitable_model(source: Source) -> Model:
    """The first automatic model that knows this kind of picture. For an upload it says why."""
    first, *others = registry.automatic_models()
    model, note = registry.load(first), st.empty()
    title = registry.task_of(registry.shipped_cards()[first]).title
    if source.seen_by(model).familiar:
        if "upload" in view.current():
            note.caption(plain(f"This is {title}, so {first} answers."))
        return model
    if _is_blank(source):
        note.caption("This picture is blank, so no model suits it.")
        return model
    for name in others:
        model = registry.load(name)
        note.caption(plain(f"This is not {title}, so {name} answers. You can pick another model."))
        if source.seen_by(model).familiar:
            break
    return model


def _ask(question: str, also: tuple[str, ...] = ()) -> None:
    view.change(dict.fromkeys(ABOUT_THE_INPUT + also) | {"q": question})


def same_question() -> dict[str, view.Value]:
    """The change that keeps the question on screen for a model which would suggest another."""
    return {} if "q" in view.current() or not _offered().default else {"q": _offered().default}


def text_samples(model: Model) -> dict[str, str]:
    """The inputs that a model which takes no picture offers, by name."""
    samples = model.samples() if isinstance(model, HasSamples) else []
    return {sample.name: sample.question for sample in samples}


def text_controls(model: Model) -> None:
    """The samples of a model that takes no picture."""
    samples = text_samples(model)
    if not samples:
        return
    shown = None if "case" in view.current() else view.current().get("q", next(iter(samples.values())))
    st.caption("Pick an example, or type your own")
    with st.container(horizontal=True, gap="xsmall"):
        for i, (name, text) in enumerate(samples.items()):
            style: Literal["primary", "secondary"] = "primary" if text == shown else "secondary"
            st.button(plain(name), f"text-{i}", on_click=_ask, args=[text, ABOUT_THE_CASE], type=style)


def question_box(model: Model, given: object, perception: Perception, default: str) -> str:
    """What the view asks. If it asks nothing: `default`, or else a suggestion that takes some thought."""
    suggested: list[str] = []
    if isinstance(model, Suggests):
        suggested = remembered("suggestions", (model, given), lambda: model.suggest(perception))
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
            controls.menu(
                "Suggested questions",
                "suggestion",
                suggested,
                _ask,
                placeholder="Suggestions, easy to hard",
                label_visibility="collapsed",
                width=260,
            )
    st.session_state["offered questions"] = _Offered(default, suggested)
    return typed
