"""The lists of models, and what becomes of the rest of the view when another is chosen."""

from collections.abc import Iterable
from contextlib import suppress

import streamlit as st

from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import controls, inputs, model_lookup, rules, view
from adaptviz.ui.model_lookup import NO_OTHER
from adaptviz.ui.opened import COMMAND_LINE, own
from adaptviz.ui.parts import plain, refusals
from adaptviz.ui.what_if import ABOUT_THE_INPUT

AUTOMATIC, AS_EVALUATED = "Automatic", "As evaluated"
_ABOUT_THE_KIND = ("versus", "side", "by", "method", "occlude", "explain", "tool", "new")
_HELP = (
    "Automatic picks the model that suits the picture. A name gives the task and the stopping rule; a number "
    "after them is the ponder cost, which training charged for each step. "
    "Type any model’s name, or hf:NAME for a language model from Hugging Face."
)


def _label(name: str) -> str:
    """A first choice is named for what it does."""
    purpose = registry.first_choices().get(name)
    return f"{purpose} · {name}" if purpose else name


def _listed(key: str, names: Iterable[str], *also: str) -> list[str]:
    """The user's models and the first choices, unless all are asked for; and the one that is chosen."""
    first = {
        AUTOMATIC,
        AS_EVALUATED,
        NO_OTHER,
        view.current().get(key),
        *also,
        *own(Model),
        *registry.first_choices(),
    }
    kept = (name for name in names if name in first or controls.is_on("variants"))
    return model_lookup.with_wanted(key, list(dict.fromkeys(kept)))


def default_name() -> str:
    """What stands in the list when the view names no model."""
    if "case" in view.current():
        return AS_EVALUATED
    return COMMAND_LINE.model if COMMAND_LINE.model in model_lookup.on_page("Ask") else AUTOMATIC


def remember(model: Model) -> None:
    """This is the model on screen, whatever the list calls it."""
    st.session_state["model on screen"] = model


def pick() -> str:
    """Ask's list, below a button for each other kind of input that there is a model for."""
    st.session_state["model on screen"] = None
    shortcuts = st.container(horizontal=True, gap="xsmall", vertical_alignment="center", key="shortcuts")
    first, names = AS_EVALUATED if "case" in view.current() else AUTOMATIC, model_lookup.on_page("Ask")
    name = controls.select(
        "Model",
        "model",
        _listed("model", [first, *names]),
        default_name(),
        along=_changes,
        format_func=_label,
        accept_new_options=True,
        help=_HELP,
    )
    controls.toggle(f"List all {len(names)} models", "variants")
    with shortcuts:
        st.caption("Or try", width="content")
        for title, other in _other_inputs(name).items():
            st.button(plain(title), f"try-{other}", on_click=_try, args=[other], type="tertiary")
    return name


def _other_inputs(name: str) -> dict[str, str]:
    """What a task takes → its first model. Automatic stands for all the tasks that it chooses among."""
    others = {} if name == AUTOMATIC else {"a picture": AUTOMATIC}
    for task, first, rest in registry.model_groups():
        here = name in (*first, *rest) or (task.prefix and name.startswith(task.prefix))
        if task.page == "Ask" and first and not task.automatic and not here:
            others[task.title] = next(iter(first))
    return others


def _try(name: str) -> None:
    view.change(_changes(name) | dict.fromkeys(inputs.ABOUT_THE_CASE) | {"model": name})


def _changes(name: str) -> dict[str, view.Value]:
    """What still fits the new model stays: the edits within a kind, and the question about a picture."""
    model_lookup.allow(name)
    changes: dict[str, view.Value] = dict.fromkeys(rules.keys())
    old: Model | None = st.session_state.get("model on screen")
    new = None
    if name in (AUTOMATIC, AS_EVALUATED):
        changes["model"] = None if name == default_name() else name
    else:
        with suppress(InputError):  # the page says why
            new = model_lookup.find(name)
    sees = "picture" in new.takes if new else name in (AUTOMATIC, AS_EVALUATED)
    if old is None:  # nothing was on screen, so the view is still what a link asked for
        return changes if sees else changes | {"q": None}
    if (new and (new.kind, new.takes) == (old.kind, old.takes)) or (
        not new and sees and "picture" in old.takes
    ):
        return changes
    changes |= dict.fromkeys([*ABOUT_THE_INPUT, *_ABOUT_THE_KIND, *rules.keys("versus-")])
    if sees and "picture" in old.takes:
        return changes | inputs.same_question()
    arrays = "array" in old.takes or (new and "array" in new.takes)
    return changes | dict.fromkeys(["q", *inputs.ABOUT_THE_CASE, *(["upload"] if arrays else [])])


def _partners(model: Model) -> list[str]:
    """The names of the models that can be given the same input."""
    page = model_lookup.page_of(model)
    names = [
        name
        for name, other in own(Model).items()
        if other.takes == model.takes and page in ("Ask", model_lookup.page_of(other))
    ]
    for group in registry.model_groups():
        if group.task.kind == model.kind:
            names += [*group.first, *group.others]
    if model_lookup.is_outside(model.name):
        names.append(model.name)
    if page == "Ask" and model.takes == registry.load().takes:
        names += registry.automatic_models()
    return names


def pick_partner(model: Model) -> str:
    """The list of models to put beside this one. `partner` takes what it returns."""

    def allowed(name: str) -> view.Changes:
        model_lookup.allow(name)
        return {}

    names, on_ask = list(dict.fromkeys([NO_OTHER, *_partners(model)])), model_lookup.page_of(model) == "Ask"
    return controls.select(
        "Side by side with",
        "versus",
        _listed("versus", names, model.name) if on_ask else model_lookup.with_wanted("versus", names),
        drops=["side", *rules.keys("versus-")],
        along=allowed,
        format_func=_label if on_ask else str,
        accept_new_options=True,
    )


def partner(model: Model, name: str) -> Model | None:
    """The model of this name, which must be able to take what `model` takes."""
    if name == NO_OTHER:
        return None
    other = model_lookup.named(name)
    if lacking := [part for part in other.takes if part not in model.takes]:
        raise InputError(f"{name} cannot stand beside {model.name}, which is given no {lacking[0]}.")
    return other


def pick_models(page: str, *, label: str, key: str, default: str, help: str | None = None) -> list[Model]:
    """For a task's own page, by its title: the model that the user picks, and any other to put beside it."""
    names = model_lookup.on_page(page)
    first = COMMAND_LINE.model if COMMAND_LINE.model in names else default
    if key not in view.current():  # the Open page links to a model under the name that Ask uses
        first = view.current().get("model", first)
    listed = model_lookup.with_wanted(key, list(dict.fromkeys([*names, first])))
    model = model_lookup.named(controls.select(label, key, listed, first, drops=rules.keys(), help=help))
    with refusals():
        if other := partner(model, pick_partner(model)):
            return [model, other]
    return [model]
