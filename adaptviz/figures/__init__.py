"""Figures, the step viewer and exports. Nothing here runs a model or needs Streamlit."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
