"""The app's frame and navigation."""

import ctypes
import sys

import streamlit as st
from PIL import Image, ImageDraw

from adaptviz.halting import DACT
from adaptviz.ui import view
from adaptviz.ui.pages import pages, prepare_compare
from adaptviz.ui.parts import refusals, web_file


def _icon() -> Image.Image:
    """Drawn here, because Streamlit's named icons come from the internet."""
    icon = Image.new("RGBA", (32, 32))
    for i, height in enumerate((28, 18, 8)):
        ImageDraw.Draw(icon).rounded_rectangle((1 + 11 * i, 30 - height, 9 + 11 * i, 30), 2, DACT.color)
    return icon


def _return_memory() -> None:
    """Each run has a new thread, and glibc would keep what every thread has freed."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def main() -> None:
    """One run of the app: the page that the URL names."""
    st.set_page_config("adaptviz", _icon(), layout="wide")
    st.html(f"<style>{web_file('app.css')}</style>")
    st.components.v2.component("adaptviz_page", js=web_file("page.js"))(key="page-script")
    view.begin()
    with refusals():
        st.navigation(list(pages().values()), position="top").run()
    _return_memory()
    prepare_compare()


if __name__ == "__main__":
    main()
