"""The folder that holds an evaluation's pictures or puzzles, where the evaluation did not keep them.

No link can make the app read a path. The URL holds a token instead, which stands for a folder that was
typed into this app, so that a reload keeps it.
"""

import os
import secrets
from pathlib import Path
from typing import Any

import streamlit as st

from adaptviz.ui import controls, view
from adaptviz.ui.opened import COMMAND_LINE
from adaptviz.ui.parts import plain

_typed_by_token: dict[str, str] = {}


def _token() -> str:
    """The view's, or else this tab's last: the links between pages carry none."""
    token: str = view.current().get("folder", st.session_state.get("last folder", ""))
    return token


def _keep(text: str) -> str | None:
    token = secrets.token_hex(4) if text.strip() else ""
    _typed_by_token[token], st.session_state["last folder"] = text.strip(), token
    return token or None


def control(**style: Any) -> None:
    """The box to type it in, and what is wrong with it."""
    token = st.session_state["last folder"] = _token()
    style.setdefault("placeholder", "Only if asked for")
    controls.typed(
        "Data folder",
        "folder",
        _typed_by_token.get(token, ""),
        lambda text: view.change({"folder": _keep(text)}),
        help="Where this evaluation’s pictures or puzzles are on this machine, if it did not keep them.",
        **style,
    )
    if token and token not in _typed_by_token:
        st.warning("The data folder is missing: a link cannot bring one with it. Type it again.")
    elif (folder := _path()) and not typed():
        st.warning(plain(f"There is no folder {folder} on this machine."))
    if token and "folder" not in view.current():
        view.complete({"folder": token}, "folder")


def _path() -> Path | None:
    text = _typed_by_token.get(_token(), "").strip("\"'")
    return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111 (Path's own fails on "~nobody")


def typed() -> Path | None:
    """The folder that stands in `control`, on any page, if it exists."""
    folder = _path()
    return folder if folder and os.path.isdir(folder) else None  # noqa: PTH112 (Path's own fails on a long name)


def folders() -> tuple[Path, ...]:
    """Where to look for data: the folders on the command line, and last the typed one."""
    return (*COMMAND_LINE.folders, *filter(None, [typed()]))
