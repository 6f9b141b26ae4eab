"""Photos as boxes: a pretrained detector finds 80 kinds of object, and a MAC reasons over them."""

from adaptviz.tasks.task import Comparison, Task

TASK = Task(
    package=__name__,
    kind="photo",
    title="a photo, seen as boxes",
    builds={"object-mac": "model:BoxesModel"},
    recipes="recipes",
    comparisons=(
        Comparison(
            title="Photo questions",
            key="photo",
            first=("photo-act", "photo-dact"),
            data="generated, about generated boxes and not real photos",
        ),
    ),
    studies={"photo": "study:study_zoo"},
)
