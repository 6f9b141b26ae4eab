"""Handwritten digits, read in steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adaptviz import Lab, Task

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.tasks.digits.model import DigitModel

    return DigitModel(card, weights)


def _show_page() -> None:
    from adaptviz.ui.digits import show

    show()


def _lab() -> Lab:
    from adaptviz.tasks.digits.recipes import RECIPES, ZOOS
    from adaptviz.tasks.digits.study import study_digits
    from adaptviz.tasks.digits.training_runs import study_training

    return Lab(recipes=RECIPES, zoos=ZOOS, studies={"digits": study_digits, "training": study_training})


TASK = Task(
    kind="digits",
    title="a handwritten digit",
    first_choices={"mnist-pondernet": "Reads a digit that you draw"},
    architectures=("glimpse", "whole-view"),
    build=_build,
    parts=("digit-checker",),
    page="Digits",
    show_page=_show_page,
    examples=("mnist-pondernet",),
    lab=_lab,
)
