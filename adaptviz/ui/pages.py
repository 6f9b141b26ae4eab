"""The pages. Each loads when it is first opened."""

import threading
from functools import cache
from importlib import import_module
from typing import Any

import streamlit as st

_MODULES = {
    "Ask": "ask",
    "Compare": "compare_page",
    "Digits": "digits",
    "Training": "training_page",
    "Open": "open_page",
}
LOADED = threading.Event()
"""Set once PyTorch and all that the pages share are in memory."""


def load() -> None:
    """Takes a second or two, the first time."""
    import_module("adaptviz.ui.ask")
    LOADED.set()


def pages() -> dict[str, Any]:
    """Streamlit's pages, by title."""

    def page(title: str, module: str) -> Any:
        return st.Page(
            lambda: import_module(f"adaptviz.ui.{module}").show(),
            title=title,
            url_path=title.lower(),
            default=title == "Ask",
        )

    return {title: page(title, module) for title, module in _MODULES.items()}


@cache
def prepare_compare() -> None:
    """Once, in the background, while the user takes in the first page."""
    timer = threading.Timer(1, lambda: import_module("adaptviz.ui.compare_page").warm_up())
    timer.daemon = True
    timer.start()
