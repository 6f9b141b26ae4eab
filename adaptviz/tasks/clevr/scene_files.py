"""A reader for scene files in the official CLEVR layout."""

from pathlib import Path
from typing import Any, NamedTuple

from adaptviz.data.jsonstream import entries
from adaptviz.errors import InputError
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, Thing, to_ground


class SceneRecord(NamedTuple):
    things: list[Thing]
    centers: list[tuple[float, float]]
    """In pixels; empty if the file has none."""


def read_scenes(path: Path) -> dict[str, SceneRecord]:
    """Scenes by `image_filename`."""
    scenes = {}
    for number, entry in enumerate(entries(path, "scenes"), 1):
        try:
            objects = entry["objects"]
            centers = [tuple(o["pixel_coords"][:2]) for o in objects if "pixel_coords" in o]
            scenes[str(entry["image_filename"]).strip()] = SceneRecord([_thing(o) for o in objects], centers)
        except KeyError as error:
            raise InputError(f"Scene {number} of {path.name} has no {error}.") from error
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"Scene {number} of {path.name} is malformed: {error}.") from error
    if not scenes:
        raise InputError(f'{path.name} has no scenes: it needs a list under "scenes".')
    return scenes


def _thing(entry: dict[str, Any]) -> Thing:
    found = {name: str(entry[name]).strip().lower() for name in ATTRIBUTES}
    for name, value in found.items():
        if value not in ATTRIBUTES[name]:
            raise ValueError(f"{value!r} is not a CLEVR {name}")
    x, y = to_ground(float(entry["3d_coords"][0]), float(entry["3d_coords"][1]))
    return Thing(**found, x=x, y=y, rotation=float(entry.get("rotation") or 0))
