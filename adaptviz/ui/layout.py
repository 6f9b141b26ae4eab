"""The frame that Ask, Digits and Open share."""

from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator


class Panes(NamedTuple):
    """Inputs above settings in a narrow column, beside the rest. On a phone they stack in this order."""

    inputs: DeltaGenerator
    settings: DeltaGenerator
    notices: DeltaGenerator
    main: DeltaGenerator


def panes() -> Panes:
    """Each pane exists even when it is empty, so that a notice does not rebuild what stands below it."""
    with st.container(key="panes"):
        with st.container(key="side"):
            inputs, settings = st.container(key="inputs"), st.container(key="settings")
        with st.container(key="wide"):
            return Panes(inputs, settings, st.container(key="notices"), st.container(key="main"))
