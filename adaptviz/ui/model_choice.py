"""Which models a page offers, and the model that a name in the view stands for."""

import re
from functools import lru_cache

import streamlit as st

from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import controls, fetching, rules, view
from adaptviz.ui.opened import not_open, own
from adaptviz.ui.parts import Waiting, plain

NO_OTHER = "Nothing"
_asked_for: set[str] = set()
"""Names of outside models, such as `hf:NAME`, that a user has typed or agreed to."""


def page_of(model: Model) -> str:
    """The title of the page that shows it."""
    task = registry.task_of_kind(model.kind)
    return task.page if task else "Ask"


def on_page(page: str) -> list[str]:
    """The names that this page offers, the user's own first."""
    names = [name for name, model in own(Model).items() if page_of(model) == page]
    names += [name for name, card in registry.shipped_cards().items() if registry.task_of(card).page == page]
    names += [name for task in registry.TASKS if task.page == page for name in task.examples]
    return list(dict.fromkeys(names))


def of_kind(kind: str) -> list[str]:
    """The shipped models that perceive in this way."""
    return [name for name, card in registry.shipped_cards().items() if registry.task_of(card).kind == kind]


def _fits_beside(other: Model, model: Model) -> bool:
    return other.takes == model.takes and page_of(model) in ("Ask", page_of(other))


def _partners(model: Model) -> list[str]:
    """The names of the models that can be given the same input."""
    names = [name for name, other in own(Model).items() if _fits_beside(other, model)]
    names += of_kind(model.kind)
    if task := registry.task_of_kind(model.kind):
        names += [*task.examples, *([model.name] if is_outside(model.name) else [])]
    if model.takes == registry.load().takes:
        names += registry.automatic_models()
    return list(dict.fromkeys(names))


def pick_partner(model: Model) -> str:
    """The list of models to put beside this one. `partner` takes what it returns."""

    def allowed(name: str) -> dict[str, view.Value]:
        allow(name)
        return {}

    return controls.select(
        "Side by side with",
        "versus",
        with_wanted("versus", [NO_OTHER, *_partners(model)]),
        drops=["side", *rules.keys("versus-")],
        along=allowed,
        accept_new_options=is_outside(model.name),
    )


def partner(model: Model, name: str) -> Model | None:
    """The model of this name, which must be able to take what `model` takes."""
    if name == NO_OTHER:
        return None
    other = named(name)
    if lacking := [part for part in other.takes if part not in model.takes]:
        raise InputError(f"{name} cannot stand beside {model.name}: it also needs a {lacking[0]}.")
    return other


def with_wanted(key: str, names: list[str]) -> list[str]:
    """A model that the view names stays chosen even if it is missing, so that no other stands in for it."""
    wanted = view.current().get(key)
    return [*names, wanted] if wanted and wanted not in names else names


def is_outside(name: str) -> bool:
    """Whether this names a model on a hub, or in a folder."""
    return any(task.prefix and name.startswith(task.prefix) for task in registry.TASKS)


def allow(name: str) -> None:
    """The user chose this name, so it may be looked up."""
    _asked_for.add(name)


@lru_cache(maxsize=2)
def _outside(name: str) -> Model:
    return registry.load(name)


def find(name: str) -> Model | None:
    """The model, if it can be had without asking. A name in a link is never taken for a path or for code."""
    if name in own(Model):
        return own(Model)[name]
    if registry.current_name(name) in registry.shipped_cards():
        return registry.load(name)
    return _outside(name) if is_outside(name) and name in _asked_for else None


def named(name: str) -> Model:
    """The model, or a message that says how to get it."""
    with fetching.retried(name):
        if model := find(name):
            return model
    if not is_outside(name):
        hint = (
            f" For a language model from Hugging Face, type hf:{name}."
            if re.fullmatch(r"[\w.-]+/[\w.-]+", name)
            else ""
        )
        raise Waiting(f"The model {not_open(name)}{hint}")
    st.info(plain(f"This link asks for {name}, which is not part of adaptviz. Nothing has been fetched."))
    st.button("Look it up", f"look-up-{name}", on_click=allow, args=[name], type="primary")
    raise Waiting
