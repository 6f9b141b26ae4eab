"""The pages: the app's own, and those that tasks bring. Each loads when it is first opened."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st

from adaptviz.tasks.catalog import TASKS

LOADED = threading.Event()
"""Set once PyTorch and all that the pages share are in memory."""


def _ask() -> None:
    from adaptviz.ui.ask import show

    show()


def _compare() -> None:
    from adaptviz.ui.compare.page import show

    show()


def _training() -> None:
    from adaptviz.ui.training_page import show

    show()


def _open() -> None:
    from adaptviz.ui.open_page import show

    show()


def contents() -> dict[str, Callable[[], None]]:
    """What draws each page, by its title."""
    of_tasks = {task.page: task.show_page for task in TASKS if task.show_page}
    return {"Ask": _ask, "Compare": _compare, **of_tasks, "Training": _training, "Open": _open}


def pages() -> dict[str, Any]:
    """Streamlit's pages, by title."""
    return {
        title: st.Page(show, title=title, url_path=title.lower(), default=title == "Ask")
        for title, show in contents().items()
    }


def load() -> None:
    """Takes a second or two, the first time."""
    import adaptviz.ui.ask  # noqa: F401

    LOADED.set()


@cache
def prepare_compare() -> None:
    """Once, in the background, while the user takes in the first page."""

    def warm_up() -> None:
        from adaptviz.ui.compare import page

        page.warm_up()

    timer = threading.Timer(1, warm_up)
    timer.daemon = True
    timer.start()
