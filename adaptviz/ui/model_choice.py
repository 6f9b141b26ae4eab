"""Which models a page offers, and the model that a name in the view stands for."""

from functools import lru_cache

import streamlit as st

from adaptviz.core.model import Model
from adaptviz.tasks import registry
from adaptviz.ui import view
from adaptviz.ui.opened import not_open, own
from adaptviz.ui.parts import Waiting, plain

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


def partners(model: Model) -> list[str]:
    """The names of the models that can be given the same input."""
    names = [name for name, other in own(Model).items() if other.takes == model.takes]
    names += of_kind(model.kind)
    if model.takes == registry.load().takes:
        names += registry.automatic_models()
    return list(dict.fromkeys(names))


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
    if model := find(name):
        return model
    if not is_outside(name):
        raise Waiting(f"The model {not_open(name)}")
    st.info(plain(f"This link asks for {name}, which is not part of adaptviz. Nothing has been fetched."))
    st.button("Look it up", f"look-up-{name}", on_click=allow, args=[name], type="primary")
    raise Waiting
