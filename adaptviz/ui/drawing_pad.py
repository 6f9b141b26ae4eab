"""A pad in the browser to draw one digit on."""

import base64
from collections.abc import Callable

import streamlit as st
from PIL import Image, ImageOps

from adaptviz.figures.viewer import data_url
from adaptviz.ui.parts import web_file

SIDE = 280
_PAD = f'<div id="pad"><canvas width="{SIDE}" height="{SIDE}" role="img" aria-label="Draw a digit here"></canvas><button>Clear</button></div>'


def drawing_pad(
    image: Image.Image | None, drawn: bool, on_draw: Callable[[bytes], None], on_clear: Callable[[], None]
) -> None:
    """Shows `image`. A stroke adds to it if it was `drawn` here, and otherwise starts afresh."""

    def finished() -> None:
        if url := st.session_state["pad"].get("drawing"):
            on_draw(base64.b64decode(url.partition(",")[2]))

    def cleared() -> None:
        if st.session_state["pad"].get("cleared"):
            on_clear()

    mount = st.components.v2.component(
        "adaptviz_pad", html=_PAD, css=web_file("pad.css"), js=web_file("pad.js")
    )
    picture = image and data_url(ImageOps.contain(image, (SIDE, SIDE)))
    mount(key="pad", data=[picture, drawn], on_drawing_change=finished, on_cleared_change=cleared)
