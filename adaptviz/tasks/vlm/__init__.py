"""Any photo and any question: exits and gates on the layers of a frozen vision-language model."""

from adaptviz.tasks.task import Comparison, Task

TASK = Task(
    package=__name__,
    kind="vlm",
    title="any photo",
    builds={"vlm-exits": "model:build"},
    automatic="vlm-dact",
    recipes="recipes",
    studies={"vlm": "study:study_gqa"},
    comparisons=(
        Comparison(
            title="GQA’s real photos",
            key="vlm",
            first=("vlm-act", "vlm-dact"),
            data="from GQA’s test-dev split, about photos never trained on. Rows are GQA’s own question types",
            folder="GQA’s photos and questions do not ship. To open one, give the folder with questions.json and images/.",
            questions="gqa_folder:question_texts",
        ),
    ),
)
