"""Photos as boxes: a pretrained detector finds 80 kinds of object, and a MAC reasons over them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adaptviz import Comparison, Lab, Task

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.tasks.boxes.model import BoxesModel

    return BoxesModel(card, weights)


def _lab() -> Lab:
    from adaptviz.tasks.boxes.lab import RECIPES, ZOOS, study_zoo

    return Lab(recipes=RECIPES, zoos=ZOOS, studies={"photo": study_zoo})


TASK = Task(
    kind="photo",
    title="a photo, seen as boxes",
    architectures=("object-mac",),
    build=_build,
    lab=_lab,
    comparisons=(
        Comparison(
            title="Photo questions",
            key="photo",
            first=("photo-act", "photo-dact"),
            data="generated, about generated boxes and not real photos",
        ),
    ),
)
