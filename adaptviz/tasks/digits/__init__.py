"""Handwritten digits, read in steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adaptviz import Lab, Task

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model

FIRST_NETWORK = "mnist-pondernet"


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.tasks.digits.model import DigitModel

    return DigitModel(card, weights)


def _show_page() -> None:
    from adaptviz.tasks.digits.page import show

    show()


def _lab() -> Lab:
    from adaptviz.tasks.digits.lab.study import study_digits
    from adaptviz.tasks.digits.lab.train import RECIPES, ZOOS
    from adaptviz.tasks.digits.lab.training_runs import study_training

    return Lab(recipes=RECIPES, zoos=ZOOS, studies={"digits": study_digits, "training": study_training})


TASK = Task(
    kind="digits",
    title="a handwritten digit",
    first_choices={FIRST_NETWORK: "Reads a digit that you draw"},
    architectures=("glimpse", "whole-view"),
    build=_build,
    parts=("digit-checker", "digit-ink"),
    page="Digits",
    show_page=_show_page,
    examples=(FIRST_NETWORK,),
    lab=_lab,
)
