"""An earlier name, until its importers have moved."""

from adaptviz.data import english_words

__all__ = ["english_words"]
