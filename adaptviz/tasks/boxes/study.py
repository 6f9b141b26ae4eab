"""The evaluations over generated boxes that Compare opens on."""

from dataclasses import replace
from random import Random

import numpy as np

from adaptviz.core.examples import Dataset
from adaptviz.core.inputs import Perception
from adaptviz.networks.object_model import scene_perception
from adaptviz.tasks.boxes.objects import Item
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.training.study_folders import StudyFolders
from adaptviz.training.zoo_study import evaluate_zoo, generated_dataset

PER_FAMILY = 200


def _photo_dataset(folders: StudyFolders) -> Dataset:
    """Labels come from the true boxes, and the models see them through the detector's noise."""
    rng = Random("held-out photos")
    scenes = {
        f"generated {i}": [Item(*t[:2], *(round(v, 3) for v in t[2:])) for t in PHOTOS.scene(rng, False)]
        for i in range(600)
    }

    def look(name: str) -> Perception:
        perception = scene_perception(PHOTOS, scenes[name])
        PHOTOS.noise(np.random.default_rng(int(name.split()[1])), perception.features)
        return perception

    return replace(generated_dataset(PHOTOS, scenes, folders.scaled(PER_FAMILY)), look=look)


def study_zoo(folders: StudyFolders) -> None:
    dataset = _photo_dataset(folders)
    evaluate_zoo(
        folders,
        "photo",
        dataset,
        replace(dataset, name="generated questions about generated boxes"),
        skip={"photo-base"},
        controls={"photo-mac"},
        ships=lambda name: name in ("photo-dact", "photo-act", "photo-mac"),
    )
