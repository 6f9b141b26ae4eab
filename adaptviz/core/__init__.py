"""The model, its trace, an evaluation, and their files. What is public of them is named in `adaptviz`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["capabilities", "checkpoint"])
