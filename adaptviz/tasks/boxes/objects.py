"""Objects in a photo: one of COCO's 80 classes, a colour and a box."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from adaptviz.tasks.reasoner.inputs import agreement, offsets, stack_pairs

_CLASSES = {
    "person": "person",
    "animal": "bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe",
    "vehicle": "bicycle, car, motorcycle, airplane, bus, train, truck, boat",
    "furniture": "bench, chair, couch, bed, dining table",
    "food": "banana, apple, orange, broccoli, carrot, sandwich, hot dog, pizza, donut, cake",
    "device": "tv, laptop, mouse, remote, keyboard, cell phone",
    "appliance": "microwave, oven, toaster, refrigerator, hair drier",
    "utensil": "fork, knife, spoon",
    "other": "traffic light, fire hydrant, stop sign, parking meter, backpack, umbrella, handbag, tie, "
    "suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, "
    "surfboard, tennis racket, bottle, wine glass, cup, bowl, potted plant, toilet, sink, book, clock, "
    "vase, scissors, teddy bear, toothbrush",
}
CATEGORY = {name: category for category, names in _CLASSES.items() for name in names.split(", ")}
CLASSES = tuple(CATEGORY)
COLORS = ("white", "black", "gray", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")
LARGE = 0.06
"""The share of the picture from which a box counts as large."""
MOST_OBJECTS = 16

# "orange" is both a class and a colour, so values carry their attribute in front.
VALUES = (
    *(f"class:{name}" for name in CLASSES),
    *(f"color:{color}" for color in COLORS),
    *(f"category:{category}" for category in _CLASSES),
    "size:small",
    "size:large",
)
COLUMNS = {"class": slice(0, len(CLASSES)), "color": slice(len(CLASSES), len(CLASSES) + len(COLORS))}
_INDEX = {value: i for i, value in enumerate(VALUES)}


class Item(NamedTuple):
    """The box is in shares of the picture: its centre from the top left, its width and height."""

    name: str
    color: str
    x: float
    y: float
    width: float
    height: float

    @property
    def area(self) -> float:
        return self.width * self.height

    def attributes(self) -> dict[str, str]:
        size = "large" if self.area >= LARGE else "small"
        return {"class": self.name, "color": self.color, "category": CATEGORY[self.name], "size": size}


def features(scene: Sequence[Item]) -> NDArray[np.float32]:
    """What the reasoner is given: one-hot VALUES, then the box, with the picture 4 units a side."""
    rows = np.zeros((len(scene), len(VALUES) + 4), np.float32)
    for row, item in zip(rows, scene, strict=True):
        for name, value in item.attributes().items():
            row[_INDEX[f"{name}:{value}"]] = 1
        row[-4:] = 4 * item.x - 2, 4 * item.y - 2, 4 * item.width, 4 * item.height
    return rows


def detector_noise(rng: np.random.Generator, rows: NDArray[np.float32]) -> None:
    """Disturb features [..., features] in place as a detector does: loose boxes, some wrong colours."""
    rows[..., -4:] += rng.normal(0, 0.02, rows[..., -4:].shape) * np.tile(rows[..., -2:], 2)
    wrong = rng.random(rows.shape[:-1]) < 0.015
    rows[wrong, COLUMNS["color"]] = np.eye(len(COLORS))[rng.integers(len(COLORS), size=wrong.sum())]


def photo_pairs(objects: Tensor) -> Tensor:
    x, y, width, height = objects[..., -4:].unbind(-1)
    dx, dy, area = offsets(x), offsets(y), (width * height).clamp(min=1e-4)
    sides = [(40 * offset).sigmoid() for offset in (dx, -dx, dy, -dy)]
    gaps = [d.abs() - (s[:, :, None] + s[:, None, :]) / 2 for d, s in ((dx, width), (dy, height))]
    across, down = (
        (-g).minimum(s[:, :, None].minimum(s[:, None, :])).relu()
        for g, s in zip(gaps, (width, height), strict=True)
    )
    covered, gap = across * down / area[:, :, None], torch.maximum(*gaps)
    nearness = [(-40 * gap).sigmoid(), (20 * (0.3 - gap)).sigmoid(), (dx**2 + dy**2 + 1e-4).sqrt() / 2]
    larger = (8 * offsets(area.log())).sigmoid()
    agreements = (agreement(objects[..., c]) for c in COLUMNS.values())
    return stack_pairs([*sides, covered, covered.mT, *nearness, larger, *agreements])
