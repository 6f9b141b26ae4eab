"""The Streamlit app. The names here are the parts from which a task builds a page of its own."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
