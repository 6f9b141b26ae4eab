"""The two worlds of objects side by side, for code that works on either."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from adaptviz.data.clevr import scenes
from adaptviz.data.clevr.questions import CLEVR
from adaptviz.data.grammar import Domain
from adaptviz.data.photos import objects
from adaptviz.data.photos.questions import PHOTOS
from adaptviz.models.perception import clevr, photo
from adaptviz.models.perception.sight import Sight
from adaptviz.trace import SeenObject


class ObjectWorld(NamedTuple):
    domain: Domain
    thing: Callable[..., Any]
    scene: Callable[[Sequence[SeenObject]], list[Any]]
    true_sight: Callable[[Any], Sight]
    choices: Mapping[str, Sequence[str]]
    """The attributes that a user may change, with their values."""
    columns: Mapping[str, slice]
    """Where each attribute is among an object's features."""


WORLDS: dict[str, ObjectWorld] = {
    "clevr": ObjectWorld(
        CLEVR, scenes.Thing, clevr.things, clevr.true_sight, scenes.ATTRIBUTES, scenes.COLUMNS
    ),
    "photo": ObjectWorld(
        PHOTOS,
        objects.Item,
        photo.items,
        photo.true_sight,
        {"color": objects.COLORS, "class": objects.CLASSES},
        objects.COLUMNS | {"category": slice(-15, -6), "size": slice(-6, -4)},
    ),
}
