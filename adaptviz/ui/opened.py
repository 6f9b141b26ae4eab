"""The user's own traces, evaluations and models: those named on the command line, and this tab's."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TypeVar

import streamlit as st

from adaptviz.errors import InputError

T = TypeVar("T")
MOST_FILES = 12
"""That a tab may upload. They are all held in memory."""


@dataclass
class CommandLine:
    """What the app was started with. Every tab sees it, also after a reload."""

    things: dict[str, object] = field(default_factory=dict)
    model: str = ""
    """The name of the model that Ask opens with."""
    first_page: str = ""
    """Where the first tab goes, if not to Ask."""
    folders: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Why some files in those folders are not open."""


COMMAND_LINE = CommandLine()


def uploaded() -> dict[str, object]:
    """What this tab has opened on the Open page, by name."""
    things: dict[str, object] = st.session_state.setdefault("opened", {})
    return things


def own(kind: type[T]) -> dict[str, T]:
    """Everything open of this type, by name."""
    things = COMMAND_LINE.things | uploaded()
    return {name: thing for name, thing in things.items() if isinstance(thing, kind)}


def add(file_name: str, thing: object) -> str:
    """Keep it in this tab, under a name that nothing else has. Returns that name."""
    if len(uploaded()) >= MOST_FILES:
        raise InputError(f"{MOST_FILES} files are open, which is the limit. Close one to open this one.")
    names = (f"{file_name} (yours)" if n == 1 else f"{file_name} (yours, {n})" for n in count(1))
    name = next(name for name in names if name not in own(object))
    uploaded()[name] = thing
    return name


def not_open(name: str) -> str:
    """What to say when a view needs a file that is not here."""
    return (
        f"“{name}” is missing. A link or a reload cannot bring a file with it: "
        "open it again on the Open page, or name it when you start adaptviz."
    )
