"""Which models a page offers, and the model that a name in the view stands for."""

import re
from difflib import get_close_matches
from functools import lru_cache

import streamlit as st

from adaptviz.core.model import Model
from adaptviz.tasks import registry
from adaptviz.ui import downloads, view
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
    """The names that this page offers: the user's own, then task by task, with its first choices first."""
    names = [name for name, model in own(Model).items() if page_of(model) == page]
    for group in registry.model_groups():
        if group.task.page == page:
            names += [*group.first, *group.others]
    return list(dict.fromkeys(names))


def of_kind(kind: str) -> list[str]:
    """The shipped models that perceive in this way."""
    return [name for name, card in registry.shipped_cards().items() if registry.task_of(card).kind == kind]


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
    with downloads.retried(name):
        if model := find(name):
            return model
    if not is_outside(name):
        raise Waiting(_unknown(name))
    st.info(plain(f"This link asks for {name}, which is not part of adaptviz. Nothing has been fetched."))
    st.button("Look it up", f"look-up-{name}", on_click=allow, args=[name], type="primary")
    raise Waiting


def _unknown(name: str) -> str:
    if name.endswith(".safetensors") or not re.fullmatch(r"[\w.-]+(/[\w.-]+)?(@\S+)?", name):
        return f"The model {not_open(name)}"
    ways = [f" Did you mean {near}?" for near in get_close_matches(name, registry.shipped_cards(), 1, 0.8)]
    ways = ways or [f" For {task.title}, type {task.prefix}{name}." for task in registry.TASKS if task.prefix]
    return f"“{name}” is missing: no model here has that name.{''.join(ways)} Name your own with adaptviz --model."
