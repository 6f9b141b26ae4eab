"""Any photo and any question: exits and gates on the layers of a frozen vision-language network.

BLIP is the model for photos. SmolVLM came before it, and keeps its names.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from adaptviz import Comparison, Lab, Task

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.tasks.photos import blip, smolvlm

    return (blip.build if card.architecture == "blip-exits" else smolvlm.build)(card, weights)


def _questions(folder: Path) -> Mapping[str, str]:
    from adaptviz.tasks.photos.gqa import questions_in

    return {name: example.question for name, example in questions_in(folder).items()}


def _blip_lab() -> Lab:
    from adaptviz.tasks.photos.lab.blip import LAB

    return LAB


def _smolvlm_lab() -> Lab:
    from adaptviz.tasks.photos.lab.smolvlm import LAB

    return LAB


_GQA = Comparison(
    title="GQA’s photos, on BLIP",
    key="blip",
    first=("blip-act", "blip-dact"),
    data="from GQA’s test-dev split, about photos never trained on. Rows are GQA’s question types where it gives "
    "one, and otherwise our own groups by wording, marked “ours”",
    folder="GQA’s photos and questions do not ship. To open one, give the folder with questions.json and images/.",
    questions=_questions,
)
BLIP_TASK = Task(
    kind="blip",
    title="any photo",
    architectures=("blip-exits",),
    build=_build,
    first_choices={"blip-dact": "Photos: DACT"},
    automatic="blip-dact",
    lab=_blip_lab,
    comparisons=(_GQA,),
)
SMOLVLM_TASK = Task(
    kind="vlm",
    title="any photo, on the older SmolVLM",
    architectures=("vlm-exits",),
    build=_build,
    lab=_smolvlm_lab,
    comparisons=(
        replace(
            _GQA,
            title="GQA’s real photos",
            key="vlm",
            first=("vlm-act", "vlm-dact"),
            data="from GQA’s test-dev split, on the older SmolVLM. Most have no type in GQA. They were measured when "
            "answers were ranked by their first token, so a few differ from today’s",
        ),
    ),
)
