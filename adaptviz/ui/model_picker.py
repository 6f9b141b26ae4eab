"""Ask's choice of model, and what becomes of the rest of the view when it changes."""

from contextlib import suppress

import streamlit as st

from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import controls, model_choice, picture_choice, question_box, rules, view
from adaptviz.ui.opened import COMMAND_LINE
from adaptviz.ui.parts import plain

AUTOMATIC, AS_EVALUATED = "Automatic", "As evaluated"
_ABOUT_THE_KIND = ("versus", "side", "by", "method", "occlude", "explain", "tool", "new")
_HELP = (
    "Automatic picks the model that suits the picture. A name gives the task and the stopping rule; a number "
    "after them is the ponder cost, which training charged for each step. "
    "Type hf:NAME for a language model from Hugging Face."
)


def default_name() -> str:
    """What stands in the list when the view names no model."""
    if "case" in view.current():
        return AS_EVALUATED
    return COMMAND_LINE.model if COMMAND_LINE.model in model_choice.on_page("Ask") else AUTOMATIC


def remember(model: Model) -> None:
    """This is the model on screen, whatever the list calls it."""
    st.session_state["model on screen"] = model


def pick() -> str:
    """The list, below a button for each other kind of input that there is a model for."""
    st.session_state["model on screen"] = None
    shortcuts = st.container(horizontal=True, gap="xsmall", vertical_alignment="center", key="shortcuts")
    first = AS_EVALUATED if "case" in view.current() else AUTOMATIC
    names = model_choice.with_wanted("model", [first, *model_choice.on_page("Ask")])
    name = controls.select(
        "Model", "model", names, default_name(), along=_changes, accept_new_options=True, help=_HELP
    )
    others = {task.title: task.examples[0] for task in registry.TASKS if task.examples and task.page == "Ask"}
    if name in others.values():
        others = {"a picture": AUTOMATIC} | others
    with shortcuts:
        st.caption("Or try", width="content")
        for title, other in others.items():
            if other != name:
                st.button(plain(title), f"try-{other}", on_click=_try, args=[other], type="tertiary")
    return name


def _try(name: str) -> None:
    view.change(_changes(name) | {"model": name, "case": None})


def _changes(name: str) -> dict[str, view.Value]:
    """What still fits the new model stays: the edits within a kind, and the question about a picture."""
    model_choice.allow(name)
    changes: dict[str, view.Value] = dict.fromkeys(rules.keys())
    old: Model | None = st.session_state.get("model on screen")
    new = None
    if name in (AUTOMATIC, AS_EVALUATED):
        changes["model"] = None if name == default_name() else name
    else:
        with suppress(InputError):  # the page says why
            new = model_choice.find(name)
    sees = "picture" in new.takes if new else name in (AUTOMATIC, AS_EVALUATED)
    if old is None:  # nothing was on screen, so the view is still what a link asked for
        return changes if sees else changes | {"q": None}
    if (new and new.kind == old.kind) or (not new and sees and "picture" in old.takes):
        return changes
    changes |= dict.fromkeys([*picture_choice.ABOUT_THE_INPUT, *_ABOUT_THE_KIND, *rules.keys("versus-")])
    if sees and "picture" in old.takes:
        return changes | question_box.kept()
    return changes | dict.fromkeys(["q", "case"])
