"""CLEVR: a detector finds the cubes, spheres and cylinders, and a MAC reasons over them."""

from adaptviz.tasks.task import Task

TASK = Task(
    package=__name__,
    kind="clevr",
    title="a CLEVR picture",
    builds={"object-mac": "model:ClevrModel"},
    parts=("detector",),
    automatic="clevr-dact",
    recipes="recipes",
    studies={
        "scenes": "held_out:render_scenes",
        "clevr": "study:study_zoo",
        "attention": "attention_study:study_attention",
    },
)
