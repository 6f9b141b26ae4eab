"""A debugger for neural networks that decide how long to think.

    import adaptviz

    trace = adaptviz.load("clevr-dact").ask("scene.png", "How many cubes are red?")

The names in `__all__`, here and at the top of `halting`, `data`, `figures`, `training` and `exits`, are
the public API. The modules beneath them are not. Each loads on first use, so the command starts
without waiting for PyTorch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
