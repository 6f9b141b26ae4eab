"""Any photo and any question: exits and gates on the layers of a frozen vision-language model."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from adaptviz import Comparison, Lab, Task

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.tasks.vlm.model import build

    return build(card, weights)


def _questions(folder: Path) -> Mapping[str, str]:
    from adaptviz.tasks.vlm.gqa_folder import question_texts

    return question_texts(folder)


def _lab() -> Lab:
    from adaptviz.tasks.vlm.recipes import RECIPES, ZOOS
    from adaptviz.tasks.vlm.study import study_gqa

    return Lab(recipes=RECIPES, zoos=ZOOS, studies={"vlm": study_gqa})


TASK = Task(
    kind="vlm",
    title="any photo",
    first_choices={"vlm-dact": "Answers questions on any photo"},
    architectures=("vlm-exits",),
    build=_build,
    automatic="vlm-dact",
    lab=_lab,
    comparisons=(
        Comparison(
            title="GQA’s real photos",
            key="vlm",
            first=("vlm-act", "vlm-dact"),
            data="from GQA’s test-dev split, about photos never trained on. Rows are GQA’s own question types",
            folder="GQA’s photos and questions do not ship. To open one, give the folder with questions.json and images/.",
            questions=_questions,
        ),
    ),
)
