"""What if: edits to the input or the stop. The edits are part of the view, so a link restores them and Back undoes one."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, get_args, get_type_hints

import streamlit as st

from adaptviz.analysis import whatif
from adaptviz.analysis.whatif import Block, Change, Cover, Edit, Remove, Reword, StopAt
from adaptviz.core.capabilities import EditsObjects
from adaptviz.core.model import Model
from adaptviz.core.pictures import Box
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.ui import controls, view
from adaptviz.ui.parts import plain, remembered

ABOUT_THE_INPUT = ("edits", "change", "object", "word", "against")
"""The parameters that make sense only for one picture and question."""
AN_OBJECT, A_REGION, A_WORD, THE_STOP = "An object", "A region", "A word", "The stop"
_PARTS = {AN_OBJECT: Remove, A_WORD: Reword, A_REGION: Cover, THE_STOP: StopAt}
_KINDS = {kind.__name__: kind for kind in get_args(Edit)}


def _edits() -> list[Edit] | None:
    """None if the link is damaged."""
    try:
        entries = [(_KINDS[name], values) for name, *values in json.loads(view.current().get("edits", "[]"))]
        return [
            kind(*(cast(v) for cast, v in zip(get_type_hints(kind).values(), values, strict=True)))
            for kind, values in entries
        ]
    except (ValueError, KeyError, TypeError, OverflowError):
        return None


def _store(edits: Sequence[Edit]) -> None:
    text = json.dumps([[type(edit).__name__, *edit] for edit in edits], separators=(",", ":"))
    view.change({"edits": text if edits else None})


def _add(edit: Edit) -> None:
    _store([*(_edits() or []), edit])


def cover(box: Box) -> None:
    """From a callback: also cover this box of the picture."""
    _add(Cover(*(round(edge) for edge in box)))


def _menu(label: str, options: Iterable[Any], edit: Callable[[Any], Edit], width: int, **style: Any) -> None:
    """A list in which each item is an edit."""
    key = f"edit-{label.lower().replace(' ', '-')}"
    controls.menu(
        label, key, options, lambda picked: _add(edit(picked)), placeholder="Pick", width=width, **style
    )


def _object_controls(model: EditsObjects, trace: Trace, edits: list[Edit]) -> None:
    names = [f"{i + 1}. {thing.name}" for i, thing in enumerate(trace.objects)]
    i = controls.select("Object", "object", range(len(names)), format_func=names.__getitem__, width=285)
    if Remove(i) in [edit for edit in edits if isinstance(edit, Remove)]:
        st.caption("This object is removed.", width="content")
        return
    values = [(name, value) for name, values in model.choices().items() for value in values]
    _menu(
        "Make it",
        values,
        lambda pair: Change(i, *pair),
        160,
        format_func=lambda pair: f"{pair[1]} ({pair[0]})",
    )
    _menu("Hide it from step", range(1, trace.max_steps + 1), lambda step: Block(i, step), 205)
    st.button("Remove it", "edit-remove", on_click=_add, args=[Remove(i)])


def _word_controls(trace: Trace) -> None:
    names = [f"{i + 1}. {word}" for i, word in enumerate(trace.words)]
    i = controls.select("Word", "word", range(len(names)), format_func=names.__getitem__, width=220)
    # In a form, so that Enter applies it and leaving the box does not.
    with (
        st.form("reword", clear_on_submit=True, border=False, width=340),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_input("Read it as", key="edit-word", width=240, placeholder="nothing", max_chars=60)
        st.form_submit_button("Apply", on_click=lambda: _add(Reword(i, st.session_state["edit-word"])))


def _region_controls(size: tuple[int, int]) -> None:
    def apply() -> None:
        (left, right), (top, bottom) = st.session_state["edit-across"], st.session_state["edit-down"]
        cover((left * size[0] / 100, top * size[1] / 100, right * size[0] / 100, bottom * size[1] / 100))

    with (
        st.form("cover", border=False, width=480),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.slider("Across (%)", 0, 100, (25, 75), 5, key="edit-across", width=170)
        st.slider("Down (%)", 0, 100, (25, 75), 5, key="edit-down", width=170)
        st.form_submit_button("Cover it", on_click=apply)
    st.caption("Or drag over the picture.", width="content")


def edit_controls(model: Model, trace: Trace) -> None:
    """The controls that add an edit, and take one back."""
    edits, possible = _edits(), whatif.possible_edits(model, trace)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        parts = [part for part, kind in _PARTS.items() if kind in possible]
        part = controls.select("Change", "change", parts, width=175)
        if part == AN_OBJECT and isinstance(model, EditsObjects):
            _object_controls(model, trace, edits or [])
        elif part == A_REGION and trace.picture:
            _region_controls(trace.picture.size)
        elif part == A_WORD:
            _word_controls(trace)
        else:
            _menu("Stop at step", range(1, trace.max_steps + 1), StopAt, 180)
        undo_button()


def undo_button() -> None:
    edits = _edits()
    st.button("Undo", "edit-undo", on_click=_store, args=[(edits or [])[:-1]], disabled=edits == [])


def edited(model: Model, trace: Trace) -> Trace | None:
    """The trace after the edits so far, if there are any."""
    edits = _edits()
    if edits is None:
        st.warning("The edits in this link are damaged, so they are left out.")
    if not edits:
        return None
    try:
        # Edits are tuples, so two of different kinds can be equal. Their text cannot.
        with st.spinner(plain(f"Running {model.name} again"), show_time=True):
            return remembered(
                "what if", (trace, view.current().get("edits")), lambda: whatif.what_if(model, trace, edits)
            )
    except InputError as error:
        raise InputError(f"{error} Undo takes the last edit back.") from error


def described(trace: Trace) -> str:
    """The edits so far, which must fit this trace, as a question."""
    return f"What if we {'; '.join(whatif.describe(edit, trace) for edit in _edits() or [])}?"


def caption(trace: Trace) -> str:
    """`described`, and what such edits leave alone."""
    if any(isinstance(edit, Remove | Change | Block) for edit in _edits() or []):
        return f"{described(trace)} This changes what the model is told; the picture stays as it is."
    return described(trace)
