"""The four pages. Each loads when it is first opened."""

from importlib import import_module
from typing import Any

import streamlit as st

_MODULES = {"Ask": "ask", "Compare": "compare", "Digits": "digits", "Open": "opening"}


def pages() -> dict[str, Any]:
    def page(title: str, module: str) -> Any:
        return st.Page(
            lambda: import_module(f"adaptviz.ui.{module}").show(),
            title=title,
            url_path=title.lower(),
            default=title == "Ask",
        )

    return {title: page(title, module) for title, module in _MODULES.items()}
