"""The app's frame and navigation. It loads without PyTorch, so that it shows while that is on its way."""

import ctypes
import sys

import streamlit as st
from PIL import Image, ImageDraw

from adaptviz.ui import view
from adaptviz.ui.opened import COMMAND_LINE
from adaptviz.ui.pages import LOADED, load, pages, prepare_compare
from adaptviz.ui.parts import refusals, web_file


def _icon() -> Image.Image:
    """Drawn here, because Streamlit's named icons come from the internet."""
    icon = Image.new("RGBA", (32, 32))
    for i, height in enumerate((28, 18, 8)):
        box = 1 + 11 * i, 30 - height, 9 + 11 * i, 30
        ImageDraw.Draw(icon).rounded_rectangle(box, 2, st.get_option("theme.light.primaryColor"))
    return icon


def _return_memory() -> None:
    """Each run has a new thread, and glibc would keep what every thread has freed."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def _starting() -> None:
    """A browser fetches each kind of control's code when it first meets one. Unseen, these meet it early."""
    st.caption("Starting: PyTorch is loading.")
    with st.container(key="unseen"):
        st.button("Starting")
        st.text_input("Starting")
        st.selectbox("Starting", [])
        st.segmented_control("Starting", ["…"])


def main() -> None:
    """One run of the app: the page that the URL names."""
    st.set_page_config("adaptviz", _icon(), layout="wide")
    with st.container(key="page-script"):
        st.markdown(f"<style>{web_file('app.css')}</style>", unsafe_allow_html=True)
        st.components.v2.component("adaptviz_page", js=web_file("page.js"))()
    by_title = pages()
    view.begin(by_title)
    page, wait = st.navigation(list(by_title.values()), position="top"), st.empty()
    first, COMMAND_LINE.first_page = COMMAND_LINE.first_page, ""
    if first and page.title == "Ask" and not view.current().parameters:
        st.switch_page(by_title[first])
    if not LOADED.is_set():
        with wait.container():
            _starting()
        load()
        wait.empty()
    with refusals():
        page.run()
    _return_memory()
    prepare_compare()


if __name__ == "__main__":
    main()
