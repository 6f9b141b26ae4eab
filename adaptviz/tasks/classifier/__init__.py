"""A user's own classifier with exits, as `add_exits` saves it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adaptviz import Task

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.exits import Classifier

    return Classifier.restored(card, weights)


TASK = Task(
    kind="classifier",
    title="a text or picture to classify",
    architectures=("classifier exits",),
    build=_build,
)
