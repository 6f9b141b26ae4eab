"""Training and studying a model of any task. Only several devices need the `train` extra.

`train` is the resumable loop, and `TrainingLoop` the same, one update at a time. `train_recorded` fits
small parts to steps that were recorded once. `run_study` measures what they made.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
