"""The two worlds of objects side by side, for code that works on either."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from adaptviz.core.inputs import Perception
from adaptviz.core.trace import SeenObject
from adaptviz.networks.grammar import Domain
from adaptviz.tasks.boxes import objects
from adaptviz.tasks.boxes import perception as photo
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.tasks.clevr import perception as clevr
from adaptviz.tasks.clevr import scenes
from adaptviz.tasks.clevr.questions import CLEVR


class ObjectWorld(NamedTuple):
    domain: Domain
    thing: Callable[..., Any]
    scene: Callable[[Sequence[SeenObject]], list[Any]]
    true_perception: Callable[[Any], Perception]
    choices: Mapping[str, Sequence[str]]
    """The attributes that a user may change, with their values."""
    columns: Mapping[str, slice]
    """Where each attribute is among an object's features."""


WORLDS: dict[str, ObjectWorld] = {
    "clevr": ObjectWorld(
        CLEVR, scenes.Thing, clevr.things, clevr.true_perception, scenes.ATTRIBUTES, scenes.COLUMNS
    ),
    "photo": ObjectWorld(
        PHOTOS,
        objects.Item,
        photo.items,
        photo.true_perception,
        {"color": objects.COLORS, "class": objects.CLASSES},
        objects.COLUMNS | {"category": slice(-15, -6), "size": slice(-6, -4)},
    ),
}
