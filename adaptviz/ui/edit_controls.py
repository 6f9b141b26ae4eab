"""The what-if controls. The edits live in the URL, so a link restores them."""

import json
from collections.abc import Callable, Sequence
from typing import get_args, get_type_hints

import streamlit as st

from adaptviz.analysis.whatif import Block, Change, Edit, Remove, Reword, StopAt, describe, what_if
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.ui.parts import plain

OBJECT, PART = "what-if object", "what-if part"
AN_OBJECT, A_WORD, THE_STOP = "An object", "A word", "The stop"
_KINDS = {kind.__name__: kind for kind in get_args(Edit)}


def _edits() -> list[Edit]:
    try:
        entries = [(_KINDS[name], values) for name, *values in json.loads(st.query_params.get("edits", "[]"))]
        return [
            kind(*(cast(v) for cast, v in zip(get_type_hints(kind).values(), values, strict=True)))
            for kind, values in entries
        ]
    except (ValueError, KeyError, TypeError, OverflowError):
        st.warning("The edits in this link are damaged, so they are left out.")
        return []


def _store(edits: Sequence[Edit]) -> None:
    st.query_params["edits"] = json.dumps(
        [[type(edit).__name__, *edit] for edit in edits], separators=(",", ":")
    )


def edited(model: Model, trace: Trace) -> Trace | None:
    """Show the controls, and return the trace after the edits so far."""
    edits, last = _edits(), len(trace.logits)

    def add(make: Callable[[], Edit]) -> Callable[[], None]:
        return lambda: _store([*edits, make()])

    parts = [AN_OBJECT] * bool(trace.objects) + [A_WORD] * bool(trace.words) + [THE_STOP]
    state = st.session_state
    with st.container(horizontal=True, vertical_alignment="bottom"):
        part = st.selectbox("Change", parts, key=PART, width=130)
        if part == AN_OBJECT:
            i = st.selectbox(
                "Object (or click it)",
                range(len(trace.objects)),
                format_func=lambda i: f"{i + 1}. {trace.objects[i].name}",
                key=OBJECT,
                width=250,
            )
            options = [(name, value) for name, values in model.choices().items() for value in values]
            key, step_key = f"what-if value {len(edits)}", f"what-if step {len(edits)}"
            st.selectbox(
                "Make it",
                options,
                None,
                format_func=lambda o: f"{o[1]} ({o[0]})",
                key=key,
                on_change=add(lambda: Change(i, *state[key])),
                placeholder="Pick",
                width=170,
            )
            st.selectbox(
                "Hide it from step",
                range(1, last + 1),
                None,
                key=step_key,
                on_change=add(lambda: Block(i, state[step_key])),
                placeholder="Pick",
                width=130,
            )
            st.button("Remove it", on_click=add(lambda: Remove(i)))
        elif part == A_WORD:
            word = st.selectbox(
                "Word", range(len(trace.words)), format_func=lambda i: f"{i + 1}. {trace.words[i]}", width=180
            )
            st.text_input("Read it as", key="what-if word", width=180, placeholder="nothing", max_chars=60)
            st.button("Apply", on_click=add(lambda: Reword(word, state["what-if word"])))
        else:
            key = f"what-if stop {len(edits)}"
            st.selectbox(
                "Stop at step",
                range(1, last + 1),
                None,
                key=key,
                on_change=add(lambda: StopAt(state[key])),
                placeholder="Pick",
                width=130,
            )
        st.button("Undo", on_click=_store, args=[edits[:-1]], disabled=not edits)
    if not edits:
        return None
    try:
        after = what_if(model, trace, edits)
    except InputError as error:
        st.error(plain(f"{error} Undo takes the last edit back."))
        return None
    st.caption(
        plain(
            f"What if we {'; '.join(describe(edit, trace) for edit in edits)}? Edits change what the model is told; the picture stays as it is."
        )
    )
    return after
