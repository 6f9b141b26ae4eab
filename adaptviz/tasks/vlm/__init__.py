"""Any photo and any question: exits and gates on the layers of a frozen vision-language model."""

from adaptviz.tasks.task import Task

TASK = Task(
    package=__name__,
    kind="vlm",
    title="any photo",
    builds={"vlm-exits": "model:build"},
    recipes="recipes",
    studies={"vlm": "study:study_gqa"},
)
