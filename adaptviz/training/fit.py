"""Earlier names, until their importers have moved."""

from adaptviz.training.loader import Batch, shuffled_rows
from adaptviz.training.loop import Objective as Task
from adaptviz.training.loop import Plan
from adaptviz.training.loop import train as fit

__all__ = ["Batch", "Plan", "Task", "fit", "shuffled_rows"]
