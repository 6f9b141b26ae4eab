"""An earlier name, until its importers have moved."""

from adaptviz.training.study import StudyFolders

__all__ = ["StudyFolders"]
