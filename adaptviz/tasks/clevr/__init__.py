"""CLEVR: a detector finds the cubes, spheres and cylinders, and a MAC reasons over them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adaptviz import Comparison, Lab, Task, TourStop

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.tasks.clevr.model import ClevrModel

    return ClevrModel(card, weights)


def _tour() -> list[TourStop]:
    from adaptviz import load
    from adaptviz.tasks.clevr.tour import tour

    return tour(load)


def _lab() -> Lab:
    from adaptviz.tasks.clevr.lab.attention_study import study_attention
    from adaptviz.tasks.clevr.lab.recipes import RECIPES, ZOOS
    from adaptviz.tasks.clevr.lab.study import render_scenes, study_zoo

    return Lab(
        recipes=RECIPES,
        zoos=ZOOS,
        studies={"scenes": render_scenes, "clevr": study_zoo, "attention": study_attention},
    )


TASK = Task(
    kind="clevr",
    title="a CLEVR picture",
    first_choices={
        "clevr-dact": "Shapes: DACT",
        "clevr-act": "Shapes: ACT",
        "clevr-pondernet": "Shapes: PonderNet",
    },
    architectures=("object-mac", "phrase-mac"),
    build=_build,
    parts=("detector", "phrasing"),
    renamed={"clevr-dact-unhinted": "clevr-dact-early-hints"},
    automatic="clevr-dact",
    tour=_tour,
    lab=_lab,
    comparisons=(
        Comparison(
            title="CLEVR’s 90 families",
            key="clevr",
            first=("clevr-act-joint", "clevr-dact-joint"),
            data="generated from CLEVR’s question families, about scenes never trained on",
            families=range(90),
            attention="attention",
            attention_note="The “joint” and “no-hints” models learned from answers alone. The others were told where to look in training, so their match is partly taught.",
        ),
        Comparison(
            title="Everyday CLEVR forms",
            key="clevr",
            first=("clevr-act", "clevr-dact"),
            data="generated in forms that people type, about scenes never trained on",
            families=range(90, 1000),
        ),
    ),
)
