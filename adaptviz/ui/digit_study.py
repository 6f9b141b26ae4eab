"""The rotation study, on the Digits page."""

import pandas as pd
import streamlit as st

from adaptviz.analysis import stored
from adaptviz.tasks.digits import study_words as words
from adaptviz.tasks.digits.study_figures import digit_figures
from adaptviz.ui import controls
from adaptviz.ui.parts import Waiting, chart, data_table


def show() -> None:
    study = stored.study("digits")
    st.markdown(words.introduction())
    with st.container(horizontal=True):
        names = controls.multiselect("Networks", "networks", study["models"], words.FIRST)
        turned = controls.select("Turned by", "turned", ("a fixed angle", "up to an angle"), width=170)
        angle = controls.select(
            "Angle, where one is named", "angle", study["angles"], study["angles"][2], width=190
        )
    if not names:
        raise Waiting("Pick a network.")
    figures = digit_figures(
        study, names, up_to=turned == "up to an angle", angle=study["angles"].index(angle)
    )
    cells = [cell for _ in range(0, len(figures), 2) for cell in st.columns(2)]
    for cell, (name, figure) in zip(cells, figures.items(), strict=False):
        with cell:
            chart(figure, name, words.CAPTIONS.get(name, "Mean steps for each digit at each angle."))
    data_table(
        pd.DataFrame(words.summary()).round(2),
        "digit-study",
        f"On all {study['pictures']:,} test digits. Lines are means over seeds, and bands their range.",
    )
