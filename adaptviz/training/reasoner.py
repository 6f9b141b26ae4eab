"""An earlier name, until its importers have moved."""

from adaptviz.training.recorded import open_gate

__all__ = ["open_gate"]
