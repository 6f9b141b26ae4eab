"""A reader for the scene graphs of GQA (Hudson and Manning, 2019)."""

from pathlib import Path

from adaptviz.data.jsonstream import entries
from adaptviz.errors import InputError
from adaptviz.tasks.boxes.objects import COLORS, Item
from adaptviz.tasks.boxes.phrases import class_named


def read_scene_graphs(path: Path) -> dict[str, list[Item]]:
    """Each picture's objects of the classes that the photo models know. No colour given means grey."""
    scenes: dict[str, list[Item]] = {}
    for name, graph in entries(path):
        try:
            width, height, scenes[name] = graph["width"], graph["height"], []
            for o in graph["objects"].values():
                if kind := class_named(o["name"]):
                    color = next((a for a in o.get("attributes", ()) if a in COLORS), "gray")
                    box = (
                        (o["x"] + o["w"] / 2) / width,
                        (o["y"] + o["h"] / 2) / height,
                        o["w"] / width,
                        o["h"] / height,
                    )
                    scenes[name].append(Item(kind, color, *box))
        except (KeyError, TypeError, AttributeError, ZeroDivisionError) as error:
            raise InputError(f"Entry {name!r} of {path.name} is not a GQA scene graph ({error}).") from error
    return scenes
