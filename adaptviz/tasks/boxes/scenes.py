"""Generated scenes of boxes, arranged roughly as photos are."""

import math
from random import Random

from adaptviz.tasks.boxes.objects import CATEGORY, CLASSES, COLORS, MOST_OBJECTS, Item


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


def _of(*categories: str) -> tuple[str, ...]:
    return tuple(name for name in CLASSES if CATEGORY[name] in categories)


RIDDEN = _names("bicycle, motorcycle, horse, elephant, skateboard, surfboard, skis, snowboard, boat")
HELD = _of("food", "utensil") + _names(
    "umbrella, handbag, backpack, suitcase, frisbee, sports ball, kite, baseball bat, baseball glove, "
    "tennis racket, bottle, wine glass, cup, cell phone, remote, book, teddy bear, toothbrush, scissors, "
    "laptop, hair drier, skateboard, surfboard, tie"
)
SUPPORTS = (
    _of("furniture") + RIDDEN + _names("bowl, oven, refrigerator, microwave, truck, suitcase, sink, toilet")
)
_TABLEWARE = _of("food", "utensil") + _names("bowl, cup, bottle, wine glass, vase, laptop, book")
_PLACES = (
    ("person",) * 4
    + _of("vehicle")
    + _names("car, car, traffic light, fire hydrant, stop sign, parking meter, bench, dog"),
    ("person",) * 2 + _of("animal"),
    ("person",) * 3
    + _of("furniture", "device")
    + _names("chair, cat, dog, potted plant, book, clock, vase, teddy bear"),
    ("person", "dining table", "bowl", "bowl", "chair", "sink", *_of("appliance"), *_TABLEWARE),
    ("person",) * 12 + RIDDEN + _names("kite, frisbee, sports ball, bench"),
    ("person",) * 8 + CLASSES,
)


def _item(rng: Random, name: str, x: float, y: float, side: float) -> Item:
    stretch = math.exp(rng.gauss(-0.45 if name == "person" else 0.0, 0.3))
    left, right = max(0.0, x - side * stretch / 2), min(1.0, x + side * stretch / 2)
    top, bottom = max(0.0, y - side / stretch / 2), min(1.0, y + side / stretch / 2)
    width, height = max(right - left, 0.01), max(bottom - top, 0.01)
    return Item(name, rng.choice(COLORS), (left + right) / 2, (top + bottom) / 2, width, height)


def _companion(rng: Random, host: Item) -> Item | None:
    """A rider, something held, or something lying on top."""
    side = math.sqrt(host.area)
    across, down = rng.uniform(-0.5, 0.5) * host.width, rng.uniform(-0.5, 0.5) * host.height
    if host.name in RIDDEN:
        return _item(
            rng,
            "person",
            host.x + across / 3,
            host.y - host.height * rng.uniform(0.2, 0.9),
            side * rng.uniform(0.7, 1.6),
        )
    if host.name == "person":
        return _item(
            rng, rng.choice(HELD), host.x + 1.1 * across, host.y + down, side * rng.uniform(0.15, 0.55)
        )
    if host.name in SUPPORTS:
        name = rng.choice(
            _TABLEWARE
            if rng.random() < 0.6
            else ("person", "person", "cat", "dog", "bird", *_of("device"), "teddy bear")
        )
        return _item(
            rng,
            name,
            host.x + 0.8 * across,
            host.y + 0.8 * down - 0.15 * host.height,
            side * rng.uniform(0.15, 0.7),
        )
    return None


def random_scene(rng: Random, crowded: bool = False) -> list[Item]:
    count = rng.randint(9, MOST_OBJECTS) if crowded else rng.randint(1, 9)
    place, items = rng.choice(_PLACES), list[Item]()
    while len(items) < count:
        name = rng.choice(items).name if items and rng.random() < 0.2 else rng.choice(place)
        side = math.exp(
            rng.uniform(math.log(0.06), math.log(0.95 if name in SUPPORTS or not items else 0.55))
        )
        items.append(host := _item(rng, name, rng.uniform(0.03, 0.97), rng.uniform(0.05, 0.95), side))
        if len(items) < count and rng.random() < 0.6 and (companion := _companion(rng, host)):
            items.append(companion)
    rng.shuffle(items)
    return items
