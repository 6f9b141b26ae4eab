"""The reasoner over a photo's boxes, as a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.pictures import PictureSource, read_picture
from adaptviz.core.trace import SeenObject
from adaptviz.networks.object_model import ObjectModel
from adaptviz.tasks.boxes import perception
from adaptviz.tasks.boxes.objects import CLASSES, COLORS, COLUMNS, Item
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.tasks.boxes.scene_files import read_scene_graphs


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
        return perception.detector_download_size()

    def download(self, progress: Callable[[float], object]) -> None:
        perception.fetch_detector(progress)

    def choices(self) -> Mapping[str, Sequence[str]]:
        return {"color": COLORS, "class": CLASSES}

    def scene_of(self, objects: Sequence[SeenObject]) -> list[Item]:
        return perception.items(objects)

    def read_scenes(self, path: Path) -> Mapping[str, Sequence[Item]]:
        return read_scene_graphs(path)

    def show_scene(self, rows: list[list[Any]], image: str) -> Perception:
        return perception.true_perception([Item(*row) for row in rows])
