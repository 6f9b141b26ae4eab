"""The reasoner over a photo's boxes, as a model. It also reads GQA's scene graphs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adaptviz import InputError, Perception, PictureSource, SeenObject, Wording, read_picture
from adaptviz.data import entries
from adaptviz.tasks.boxes import perception
from adaptviz.tasks.boxes.objects import CLASSES, COLORS, COLUMNS, Item
from adaptviz.tasks.boxes.phrases import class_named
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.tasks.reasoner.model import ObjectModel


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


class BoxesModel(ObjectModel):
    kind = "photo"
    domain = PHOTOS
    columns = COLUMNS | {"category": slice(-15, -6), "size": slice(-6, -4)}
    suggested_families = (
        "exist",
        "count",
        "color",
        "which side",
        "category",
        "holding, riding, on",
        "what is related",
        "choose relation",
    )

    def see(self, picture: PictureSource) -> Perception:
        return perception.see_photo(read_picture(picture))

    def read(self, question: str) -> Wording:
        wording = super().read(question)
        return replace(wording, warnings=wording.warnings + perception.beyond_reach(wording))

    def download_size(self) -> int:
        return perception.detector_source().download_size()

    def download(self, progress: Callable[[float], object]) -> None:
        perception.detector_source().download(progress)

    def choices(self) -> Mapping[str, Sequence[str]]:
        return {"color": COLORS, "class": CLASSES}

    def scene_of(self, objects: Sequence[SeenObject]) -> list[Item]:
        return perception.items(objects)

    def read_scenes(self, path: Path) -> Mapping[str, Sequence[Item]]:
        return read_scene_graphs(path)

    def show_scene(self, rows: list[list[Any]], image: str) -> Perception:
        return perception.true_perception([Item(*row) for row in rows])
