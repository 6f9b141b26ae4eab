"""Files that the user brought. The view names one picture; this tab holds the last few, so that Back works."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.pictures import MOST_BYTES, PictureSource, read_picture
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import downloads, view
from adaptviz.ui.parts import Waiting, plain
from adaptviz.ui.view import Changes

KEPT = 8


@dataclass(eq=False)
class Source:
    """A picture, or an array or file that only some models can read, with what each kind of model has made of it."""

    content: PictureSource
    perceptions: dict[object, Perception] = field(default_factory=dict)

    def seen_by(self, model: Model) -> Perception:
        downloads.require(model)
        # Only our own models of one kind are known to agree in every setting of their perception.
        shipped = model.name in registry.shipped_cards() and model is registry.load(model.name)
        key = model.kind if shipped else model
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


def shown(remedy: str = "Upload the same file to restore this view.") -> Source | None:
    """The upload that the view names, if it names one. `remedy` says what to do if it is gone."""
    upload = view.current().get("upload")
    if upload and upload not in _kept():
        raise Waiting(f"“{_name(upload)}” is missing: a link or a reload cannot bring it along. {remedy}")
    return _kept().get(upload)


def as_picture(content: bytes) -> tuple[Source, Changes]:
    """The usual way to read an upload."""
    return Source(read_picture(content)), {}


def drop_zone(label: str, take: Callable[[str, bytes], Changes], **style: Any) -> None:
    """Hands each file's name and content to `take`, which keeps it and says how the view changes.

    The zone itself keeps nothing. So a new file never passes through "no file", and a refused one
    leaves everything as it was.
    """
    state = st.session_state
    key = f"upload-{state.setdefault('drops', 0)}"

    def dropped() -> None:
        files, refusals = state[key] or [], []
        changes: dict[str, view.Value] = {}
        for file in files if isinstance(files, list) else [files]:
            try:
                changes |= take(file.name, file.getvalue())
            except InputError as error:
                refusals.append(f"{file.name}: {error}")
            _release(file.file_id)
        view.change(changes)
        state["refused files"] = label, view.current(), refusals
        state["drops"] += 1  # only a new key empties the widget

    st.file_uploader(label, key=key, on_change=dropped, **style)
    *where, refusals = state.pop("refused files", (None, None, []))
    if where == [label, view.current()]:
        state["refused files"] = *where, refusals
        for refusal in refusals:
            st.error(plain(refusal))


def _release(file_id: str) -> None:
    """Streamlit would hold the file's bytes until the tab closes."""
    if (run := get_script_run_ctx()) and hasattr(run.uploaded_file_mgr, "remove_file"):
        run.uploaded_file_mgr.remove_file(run.session_id, file_id)


def uploader(
    label: str, leaving: Callable[[], Changes], read: Callable[[bytes], tuple[Source, Changes]] = as_picture
) -> None:
    """For the picture that the view names. `leaving` gives the changes that go with any new picture."""

    def take(name: str, content: bytes) -> Changes:
        source, changes = read(content)
        upload = keep(name, content, source)
        return {**({} if upload == view.current().get("upload") else leaving()), **changes, "upload": upload}

    def remove() -> None:
        view.change({**leaving(), "upload": None})

    drop_zone(label, take, max_upload_size=MOST_BYTES // 10**6)
    if upload := view.current().get("upload"):
        st.button(plain(f"× Remove {_name(upload)}"), "remove-upload", on_click=remove, type="tertiary")
