"""How to train each model over boxes, and the evaluations that Compare opens on."""

from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from adaptviz import Perception
from adaptviz.data import Dataset
from adaptviz.halting import ACT, DACT
from adaptviz.tasks.boxes.objects import Item
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.tasks.reasoner.lab.study import generated_dataset, length_figures, stored_evaluation
from adaptviz.tasks.reasoner.lab.training import Stage, reasoner_recipe
from adaptviz.tasks.reasoner.model import scene_perception
from adaptviz.training import Recipe, StudyFolders, run_study


def _zoo() -> dict[str, Recipe]:
    tune = Stage(domain=PHOTOS, parent="photo-mac", steps=4, updates=200, rate=3e-4)
    dact = {"photo-dact-0.05": 0.05, "photo-dact": 0.01, "photo-dact-0.005": 0.005, "photo-dact-0.001": 0.001}
    act = {"photo-act-0.05": 0.05, "photo-act": 0.01, "photo-act-0.001": 0.001, "photo-act-0": 0.0}
    return {
        "photo-base": reasoner_recipe(tune, parent=None, updates=5000, rate=2e-3, hints=True),
        "photo-mac": reasoner_recipe(
            tune,
            parent="photo-base",
            updates=2500,
            rate=1.5e-3,
            hints=True,
            every_step=0.7,
            config={"recalls": True},
        ),
        **{name: reasoner_recipe(tune, rule=DACT(cost=cost)) for name, cost in dact.items()},
        **{name: reasoner_recipe(tune, rule=ACT(cost=cost)) for name, cost in act.items()},
        **{
            f"photo-gated-{n}": reasoner_recipe(tune, steps=n, config={"memory_gate": True})
            for n in range(2, 7)
        },
    }


RECIPES = _zoo()
ZOOS = {"photo-zoo": list(RECIPES)}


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
    summary = run_study(
        folders,
        folders.seeds("photo", skip={"photo-base"}),
        partial(stored_evaluation, dataset=_photo_dataset(folders)),
        figures=length_figures,
        ships=lambda name: name in ("photo-dact", "photo-act", "photo-mac"),
    )
    folders.write("photo-zoo", summary)
