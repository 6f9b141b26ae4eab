"""What spatial words mean when all that is known is boxes."""

import math
from collections.abc import Callable, Sequence

from adaptviz.tasks.boxes.objects import Item
from adaptviz.tasks.boxes.scenes import HELD, RIDDEN, SUPPORTS
from adaptviz.tasks.reasoner.programs import Unsuitable, World

_GROUPS = {
    "fruit": ("banana", "apple", "orange"),
    "vegetable": ("broccoli", "carrot"),
    "bag": ("backpack", "handbag", "suitcase"),
}
GROUP = {name: group for group, names in _GROUPS.items() for name in names}


def clearly(lead: float, margin: float = 0.008) -> bool:
    if abs(lead) < margin:
        raise Unsuitable
    return lead > 0


def _gaps(a: Item, b: Item) -> tuple[float, float]:
    """The space between two boxes along each axis; negative where they overlap."""
    return abs(a.x - b.x) - (a.width + b.width) / 2, abs(a.y - b.y) - (a.height + b.height) / 2


def _covered(a: Item, b: Item) -> float:
    """The share of a's box that is inside b's."""
    across, down = _gaps(a, b)
    return max(0.0, min(-across, a.width, b.width)) * max(0.0, min(-down, a.height, b.height)) / a.area


def _on(a: Item, b: Item) -> bool:
    if b.name in RIDDEN and a.name == "person":
        return _riding(a, b)
    return b.name in SUPPORTS and a.area < b.area and clearly(_covered(a, b) - 0.3, 0.08)


def _riding(a: Item, b: Item) -> bool:
    return a.name == "person" and b.name in RIDDEN and a.y < b.y and clearly(-max(_gaps(a, b)))


def _holding(a: Item, b: Item) -> bool:
    return a.name == "person" and b.name in HELD and b.area < a.area and clearly(-max(_gaps(a, b)))


_RELATIONS: dict[str, Callable[[Item, Item], bool]] = {
    "left": lambda a, b: clearly(b.x - a.x),
    "right": lambda a, b: clearly(a.x - b.x),
    "above": lambda a, b: clearly(b.y - a.y),
    "below": lambda a, b: clearly(a.y - b.y),
    "near": lambda a, b: clearly(0.08 - max(_gaps(a, b)), 0.015),
    "on": _on,
    "under": lambda a, b: _on(b, a),
    "riding": _riding,
    "ridden": lambda a, b: _riding(b, a),
    "holding": _holding,
    "held": lambda a, b: _holding(b, a),
}


def photo_world(scene: Sequence[Item]) -> World:
    def by_index(test: Callable[[Item, Item], bool]) -> Callable[[int, int], bool]:
        return lambda a, b: test(scene[a], scene[b])

    attributes = [
        item.attributes()
        | {
            "group": GROUP.get(item.name, "none"),
            "side": "left" if item.x < 0.5 else "right",
            "half": "top" if item.y < 0.5 else "bottom",
        }
        for item in scene
    ]
    return World(
        [{name: f"{name}:{value}" for name, value in values.items()} for values in attributes],
        [(6 * item.x, 6 * item.y) for item in scene],
        relations={name: by_index(test) for name, test in _RELATIONS.items()},
        orders={
            "left": lambda a: 30 * scene[a].x,
            "right": lambda a: -30 * scene[a].x,
            "largest": lambda a: -4 * math.log(scene[a].area),
            "smallest": lambda a: 4 * math.log(scene[a].area),
        },
    )
