"""CLEVR's objects: random scenes of them, the official scene files, and what the reasoner is given."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from adaptviz import InputError
from adaptviz.data import entries
from adaptviz.tasks.reasoner.inputs import agreement, offsets, stack_pairs

ATTRIBUTES = {
    "size": ("small", "large"),
    "color": ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
    "material": ("rubber", "metal"),
    "shape": ("cube", "sphere", "cylinder"),
}
VALUES = tuple(value for values in ATTRIBUTES.values() for value in values)
COLUMNS = {
    name: slice(VALUES.index(values[0]), VALUES.index(values[-1]) + 1) for name, values in ATTRIBUTES.items()
}
_ONE_HOT = {kind: [float(v in kind) for v in VALUES] for kind in product(*ATTRIBUTES.values())}
RADIUS = {"small": 0.35, "large": 0.7}
LINEAR_RGB = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
MOST_OBJECTS = 16
"""The most objects in a training scene. Official scenes have 3 to 10."""

# The camera's right-hand direction on the ground, in world coordinates.
_COS, _SIN = 0.656311, 0.754490


class Thing(NamedTuple):
    """An object. On the ground, `x` runs to the camera's right and `y` away from it."""

    size: str
    color: str
    material: str
    shape: str
    x: float
    y: float
    rotation: float = 0.0

    def attributes(self) -> dict[str, str]:
        return dict(zip(ATTRIBUTES, self[:4], strict=True))


Scene = Sequence[Thing]


def to_ground(world_x: float, world_y: float) -> tuple[float, float]:
    return _COS * world_x + _SIN * world_y, _COS * world_y - _SIN * world_x


def to_world(thing: Thing) -> tuple[float, float, float]:
    """The object's centre in the official files' coordinates."""
    return _COS * thing.x - _SIN * thing.y, _SIN * thing.x + _COS * thing.y, RADIUS[thing.size]


def random_scene(rng: Random, count: int | None = None) -> list[Thing]:
    """Objects placed as CLEVR places them: apart, and never level along either ground axis."""
    count = rng.randint(3, 10) if count is None else count
    margin, reach = (0.4, 3.0) if count <= 10 else (0.25, 3.4)
    things: list[Thing] = []
    while len(things) < count:
        size, color, material, shape = (rng.choice(values) for values in ATTRIBUTES.values())
        for _ in range(60):
            x, y = to_ground(reach * (2 * rng.random() - 1), reach * (2 * rng.random() - 1))
            for other in things:
                dx, dy = abs(x - other.x), abs(y - other.y)
                gap = RADIUS[size] + RADIUS[other.size] + 0.25
                if dx < margin or dy < margin or math.hypot(dx, dy) < gap:
                    break
            else:
                things.append(Thing(size, color, material, shape, x, y, rng.uniform(0, math.tau)))
                break
        else:
            del things[len(things) // 2 :]
    return things


def features(scene: Scene) -> NDArray[np.float32]:
    """What the reasoner is given, [objects, 17]: one-hot attributes, then x / 2 and y / 2."""
    rows = [(*_ONE_HOT[thing[:4]], thing.x / 2, thing.y / 2) for thing in scene]
    return np.array(rows, np.float32).reshape(len(scene), len(VALUES) + 2)


def detector_noise(rng: np.random.Generator, rows: NDArray[np.float32]) -> None:
    """Move the positions in features [..., 17] a little, in place."""
    rows[..., -2:] += rng.normal(0, 0.025, rows[..., -2:].shape)


def clevr_pairs(objects: Tensor) -> Tensor:
    dx, dy = offsets(objects[..., -2]), offsets(objects[..., -1])
    sides = [(20 * offset).sigmoid() for offset in (dx, -dx, dy, -dy)]
    distances = [(dx**2 + dy**2 + 1e-4).sqrt(), dx.abs(), dy.abs()]
    return stack_pairs(
        [*sides, *(d / 2 for d in distances), *(agreement(objects[..., c]) for c in COLUMNS.values())]
    )


MOST_LISTED = 100
"""Objects in one scene. The reasoner's memory grows with the square of their number."""
Directions = dict[str, list[float]]


class SceneRecord(NamedTuple):
    """One scene of a file."""

    things: list[Thing]
    centers: list[tuple[float, float]]
    """In pixels; empty if the file has none."""


def read_scenes(path: Path) -> dict[str, SceneRecord]:
    """Scenes by `image_filename`. Left, right, front and behind follow each scene's own `directions`."""
    scenes = {}
    for number, entry in enumerate(entries(path, "scenes"), 1):
        where = f"Scene {number} of {path.name}"
        try:
            name, objects = str(entry["image_filename"]).strip(), entry["objects"]
            centers = [tuple(o["pixel_coords"][:2]) for o in objects if "pixel_coords" in o]
            things = [_thing(o, entry.get("directions")) for o in objects]
        except KeyError as error:
            raise InputError(f"{where} has no {error}.") from error
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"{where} is malformed: {error}.") from error
        if name in scenes:
            raise InputError(f"{where} is a second scene for {name}. Each picture can have only one.")
        if len(things) > MOST_LISTED:
            raise InputError(f"{where} has {len(things)} objects, over the limit of {MOST_LISTED}.")
        scenes[name] = SceneRecord(things, centers)
    if not scenes:
        raise InputError(f'{path.name} has no scenes: it needs a list under "scenes".')
    return scenes


def _along(directions: Directions, name: str, x: float, y: float) -> float:
    """How far the point lies in that direction."""
    dx, dy = map(float, directions[name][:2])
    if not math.hypot(dx, dy) > 0:
        raise ValueError(f"its direction {name!r} has no length on the ground")
    return (x * dx + y * dy) / math.hypot(dx, dy)


def _thing(entry: dict[str, Any], directions: Directions | None) -> Thing:
    found = {name: str(entry[name]).strip().lower() for name in ATTRIBUTES}
    for name, value in found.items():
        if value not in ATTRIBUTES[name]:
            raise ValueError(f"{value!r} is not a CLEVR {name}")
    place = float(entry["3d_coords"][0]), float(entry["3d_coords"][1])
    if directions:
        x, y = _along(directions, "right", *place), _along(directions, "behind", *place)
    else:
        x, y = to_ground(*place)
    if not math.isfinite(x + y):
        raise ValueError("an object's position is not a finite number")
    return Thing(**found, x=x, y=y, rotation=float(entry.get("rotation") or 0))
