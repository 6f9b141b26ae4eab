"""A reader for scene files in the official CLEVR layout."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from adaptviz.data.jsonstream import entries
from adaptviz.errors import InputError
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, Thing, to_ground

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
