"""CLEVR: a detector finds the cubes, spheres and cylinders, and a MAC reasons over them."""

from adaptviz.tasks.task import Comparison, Task

TASK = Task(
    package=__name__,
    kind="clevr",
    title="a CLEVR picture",
    builds={"object-mac": "model:ClevrModel"},
    parts=("detector", "phrasing"),
    renamed={"clevr-dact-unhinted": "clevr-dact-early-hints"},
    automatic="clevr-dact",
    recipes="recipes",
    offers={"tour": "tour:tour"},
    comparisons=(
        Comparison(
            title="CLEVR’s 90 families",
            key="clevr",
            first=("clevr-act", "clevr-dact"),
            data="generated from CLEVR’s question families, about scenes never trained on",
            families=range(90),
            attention="attention",
            attention_note="In training, hints from the questions’ programs told most of these models where to look, so a good match is partly taught.",
        ),
        Comparison(
            title="Everyday CLEVR forms",
            key="clevr",
            first=("clevr-act", "clevr-dact"),
            data="generated in forms that people type, about scenes never trained on",
            families=range(90, 1000),
        ),
    ),
    studies={
        "scenes": "held_out:render_scenes",
        "clevr": "study:study_zoo",
        "attention": "attention_study:study_attention",
    },
)
