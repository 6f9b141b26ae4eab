"""A picture and a question as a model takes them in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from adaptviz.core.pictures import Picture
from adaptviz.core.trace import SeenObject


@dataclass(frozen=True, kw_only=True)
class Perception:
    """What a model makes of a picture, before any question."""

    picture: Picture | None = None
    features: Any = None
    """Whatever the model's `start` needs. Nothing else reads it."""
    objects: list[SeenObject] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    familiar: bool = True
    """Whether this is the kind of picture that the model knows."""
    scene: str | None = None
    """Text from which the model can rebuild this, for an evaluation to keep."""
    question: str = ""
    """For a reopened example whose evaluation holds only an id: the question, from the user's data."""
    blocked: Sequence[tuple[int, int]] = ()
    """(object, step) pairs: that step may not look at that object."""


@dataclass(frozen=True)
class Wording:
    """A question as a model reads it."""

    text: str = ""
    words: list[str] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The typed words that the model never learned."""
    corrected: dict[str, str] = field(default_factory=dict)
    """A typo → the word that it was read as."""


class Sample(NamedTuple):
    """An input that a model offers, for a user who has none at hand."""

    name: str
    picture: Picture | None = None
    question: str = ""
