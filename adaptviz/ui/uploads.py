"""Pictures that the user brought. The view names one; this tab holds the last few, so that Back works."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import streamlit as st

from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.pictures import MOST_BYTES, Picture, read_picture
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import fetching, view
from adaptviz.ui.parts import Waiting, plain

KEPT = 8
Changes = Mapping[str, view.Value]


@dataclass(eq=False)
class Source:
    """A picture, or a file that only some models can read, with what each kind of model has made of it."""

    content: Picture | bytes
    perceptions: dict[object, Perception] = field(default_factory=dict)

    def seen_by(self, model: Model) -> Perception:
        fetching.require(model)
        # Only our own models of one kind are known to agree in every setting of their perception.
        key = model.kind if model.name in registry.shipped_cards() else model
        if key not in self.perceptions:
            with st.spinner(plain(f"{model.name} is looking at the picture"), show_time=True):
                self.perceptions[key] = model.see(self.content)
        return self.perceptions[key]


def _kept() -> dict[str, Source]:
    kept: dict[str, Source] = st.session_state.setdefault("uploads", {})
    return kept


def _name(upload: str) -> str:
    return upload.partition(":")[2]


def keep(name: str, content: bytes, source: Source) -> str:
    """Returns the value for `upload`. It depends on the content, so only the same file restores a view."""
    upload = f"{hashlib.sha256(content).hexdigest()[:8]}:{name}"
    _kept().pop(upload, None)
    _kept()[upload] = source
    if len(_kept()) > KEPT:
        del _kept()[next(iter(_kept()))]
    return upload


def shown() -> Source | None:
    """The upload that the view names, if it names one."""
    upload = view.current().get("upload")
    if upload and upload not in _kept():
        raise Waiting(
            f"The upload “{_name(upload)}” is missing: a link or a reload cannot bring a picture with it. "
            "Give it again to see this view, or pick a sample."
        )
    return _kept().get(upload)


def as_picture(content: bytes) -> tuple[Source, Changes]:
    """The usual way to read an upload."""
    return Source(read_picture(content)), {}


def uploader(
    label: str, leaving: Callable[[], Changes], read: Callable[[bytes], tuple[Source, Changes]] = as_picture
) -> None:
    """`leaving` gives the changes that go with any new picture. A refused file leaves the view as it was."""
    state, upload = st.session_state, view.current().get("upload")

    def remove() -> None:
        view.change({**leaving(), "upload": None})

    def take() -> None:
        file = state[key]
        if file is None:
            if not state.pop("refused upload", None):
                remove()
            return
        state.pop("refused upload", None)
        try:
            source, changes = read(file.getvalue())
        except InputError as error:
            state["refused upload"] = f"{file.name}: {error}"
        else:
            new = keep(file.name, file.getvalue(), source)
            view.change({**({} if new == upload else leaving()), **changes, "upload": new})
        state["uploader's view"] = view.current().get("upload"), view.current().get("sample")

    # Only a new key empties the widget, which must not go on showing a file that the view has left.
    key = f"upload-{state.setdefault('uploaders', 0)}"
    if state.get(key) and state["uploader's view"] != (upload, view.current().get("sample")):
        state["uploaders"] += 1
        key = f"upload-{state['uploaders']}"
    file = st.file_uploader(label, key=key, on_change=take, max_upload_size=MOST_BYTES // 10**6)
    if file and "refused upload" in state:
        st.error(plain(state["refused upload"]))
    elif upload and not file:
        st.button(plain(f"× Remove {_name(upload)}"), "remove-upload", on_click=remove, type="tertiary")
