"""Handwritten digits, read in steps."""

from adaptviz.tasks.task import Task

TASK = Task(
    package=__name__,
    kind="digits",
    title="a handwritten digit",
    builds={"glimpse": "model:DigitModel", "whole-view": "model:DigitModel"},
    parts=("digit-checker",),
    page="Digits",
    examples=("mnist-pondernet",),
    recipes="recipes",
    studies={"digits": "study:study_digits", "training": "training_runs:study_training"},
    offers={"rotation figures": "study_figures:digit_figures", "rotation words": "study_words"},
)
