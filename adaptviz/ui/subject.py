"""What the Ask page looks at, and which model suits it."""

from dataclasses import dataclass, field
from functools import cache
from uuid import uuid4

import numpy as np
import streamlit as st

from adaptviz.analysis import stored
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.pictures import Picture, read_picture
from adaptviz.errors import InputError
from adaptviz.figures.viewer import data_url
from adaptviz.tasks.boxes.perception import fetch_detector
from adaptviz.tasks.paper_mac.perception import NPY
from adaptviz.tasks.registry import DEFAULT, load
from adaptviz.ui.parts import own, plain

SAMPLES = 6
_NEEDS_IMPORTED = "A .npy file of features needs an imported model. Add one on the Open page."


@dataclass
class Subject:
    """A picture or a feature file, and what each kind of model has made of it."""

    name: str
    source: Picture | bytes
    perceptions: dict[object, Perception] = field(default_factory=dict)
    note: str = ""

    def seen_by(self, model: Model) -> Perception:
        key = model.kind if model.kind != "grid" else model.card.config["features"]
        if key not in self.perceptions:
            if isinstance(self.source, bytes) and model.kind != "grid":
                raise InputError(_NEEDS_IMPORTED)
            if model.kind == "photo":
                place = st.empty()
                fetch_detector(
                    lambda share: place.progress(share, "Downloading the photo detector (170 MB), once")
                )
                place.empty()
            with st.spinner("Looking at the picture"):
                self.perceptions[key] = model.see(self.source)
        return self.perceptions[key]


@cache
def _sample(index: int) -> Subject:
    return Subject(f"sample {index}", read_picture(load().samples()[index].picture))


@cache
def _thumbnail(index: int) -> str:
    return data_url(read_picture(_sample(index).source).image.resize((144, 96)))


def _evaluated(case: str) -> Subject:
    """`case` names a row of an evaluation, as Compare links to it."""
    from adaptviz.core.evaluation import Evaluation

    name, _, row = case.rpartition(":")
    result = stored.evaluation(name) if name in stored.evaluation_names() else own(Evaluation).get(name)
    if result is None or not row.isdecimal() or int(row) >= len(result.table):
        raise InputError(
            "This link is to a question of an evaluation that is not open. Showing a sample instead."
        )
    perception = load(result.details["kind"] + "-dact").reopen(result.table.iloc[int(row)])
    assert perception.picture
    example = result.table.iloc[int(row)].fillna("")
    noise = ", without the noise added there" * (
        name.startswith("photo") and name in stored.evaluation_names()
    )
    note = f"From Compare, with the evaluation’s objects{noise}. There, {result.model} said “{example['prediction']}” at step {example['steps']}"
    return Subject(
        case,
        perception.picture,
        {result.details["kind"]: perception},
        note + (f"; the right answer is “{example['answer']}”." if example["answer"] else "."),
    )


def _leave(*, sample: int | None = None) -> None:
    """Forget what belonged to the last picture."""
    for name in ("case", "edits", "sample"):
        st.query_params.pop(name, None)
    st.session_state.pop("uploaded", None)
    st.session_state.pop("refused", None)
    st.session_state["new picture"] = True
    if sample is not None:
        st.query_params["sample"] = str(sample)
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1  # empties the uploader


def _features(content: bytes) -> Subject:
    """A feature file, with an imported model chosen to read it."""
    readers = {name: model for name, model in own(Model).items() if model.kind == "grid"}
    if not readers:
        raise InputError(_NEEDS_IMPORTED)
    name = st.session_state["model"] if st.session_state.get("model") in readers else list(readers)[-1]
    readers[name].see(content)
    st.session_state["model"] = name
    return Subject(str(uuid4()), content)


def _take_upload(key: str) -> None:
    if (file := st.session_state[key]) is None:
        st.session_state.pop("refused", None)
        return
    content = file.getvalue()
    try:
        subject = (
            _features(content) if content.startswith(NPY) else Subject(str(uuid4()), read_picture(content))
        )
    except InputError as error:
        st.session_state["refused"] = f"{file.name}: {error}"
        return
    _leave()
    st.session_state["uploaded"] = subject


def pick_subject() -> Subject:
    """The samples and the uploader. A refused upload leaves the last picture in place."""
    index = st.query_params.get("sample", "0")
    chosen = int(index) if index in map(str, range(SAMPLES)) else 0
    subject: Subject = st.session_state.get("uploaded", _sample(chosen))
    if "case" in st.query_params:
        try:
            subject = _evaluated(st.query_params["case"])
        except InputError as error:
            st.warning(plain(error))
    st.caption("Pick a picture")
    with st.container(horizontal=True, key="samples", gap="xsmall"):
        for i in range(SAMPLES):
            st.button(
                f"![Sample {i + 1}]({_thumbnail(i)})",
                f"sample {i}",
                type="primary" if subject is _sample(i) else "secondary",
                on_click=_leave,
                kwargs={"sample": i},
            )
    key = f"upload {st.session_state.get('uploads', 0)}"
    st.file_uploader(
        "Or upload a CLEVR picture or a photo",
        key=key,
        on_change=_take_upload,
        args=[key],
        max_upload_size=50,
    )
    if refused := st.session_state.get("refused"):
        st.error(plain(refused))
    return subject


def suitable_model(subject: Subject) -> tuple[Model, str]:
    """The model for this picture, and why."""
    if subject.note and "photo" in subject.perceptions:  # from Compare, with no photo to look at
        return load("photo-dact"), "These are a photo’s objects, so photo-dact answers."
    model = load(DEFAULT)
    if subject.seen_by(model).familiar:
        return model, f"This is a CLEVR picture, so {DEFAULT} answers."
    if np.asarray(read_picture(subject.source).image.convert("L").resize((64, 64))).std() < 3:
        return model, "This picture is blank, so no model suits it."
    try:
        subject.seen_by(load("photo-dact"))
    except InputError as error:
        st.warning(plain(error))
        return model, f"The photo model is not available, so {DEFAULT} answers."
    return load("photo-dact"), "This is not a CLEVR picture, so photo-dact answers."
