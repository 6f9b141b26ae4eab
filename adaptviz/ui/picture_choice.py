"""The picture that Ask looks at, and the model that suits it."""

from functools import lru_cache

import numpy as np
import streamlit as st
from PIL import ImageOps

from adaptviz.core.capabilities import HasSamples
from adaptviz.core.inputs import Sample
from adaptviz.core.model import Model
from adaptviz.core.pictures import Picture, read_picture
from adaptviz.errors import InputError
from adaptviz.figures.viewer import data_url
from adaptviz.tasks import registry
from adaptviz.ui import edit_controls, uploads, view
from adaptviz.ui.opened import own
from adaptviz.ui.parts import Waiting, plain
from adaptviz.ui.uploads import Changes, Source

ABOUT_THE_INPUT = (*edit_controls.KEYS, "against")
"""The parameters that make sense only for one picture and question."""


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
    suggested = view.current().get("q") in ("", st.session_state.get("suggested"))
    return dict.fromkeys(["case", "sample", "upload", *ABOUT_THE_INPUT, *(["q"] if suggested else [])])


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


def controls(model: Model) -> None:
    """The samples and the uploader."""
    st.caption("Pick a picture")
    with st.container(horizontal=True, key="samples", gap="xsmall"):
        for i, (sample, _, thumbnail) in enumerate(_samples(model)):
            st.button(
                f"![{plain(sample.name)}]({thumbnail})",
                f"sample-{i}",
                type="primary" if str(i) == _sample_index() else "secondary",
                on_click=lambda i=i: view.change({**_leaving(), "sample": i}),
            )
    uploads.uploader("Or upload a picture or a photo", _leaving, _read)


def chosen(model: Model) -> tuple[Source, str]:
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
