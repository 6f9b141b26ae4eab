"""The CLEVR evaluations that Compare opens on."""

from dataclasses import replace

from adaptviz.tasks.clevr.held_out import COUNT, held_out_scenes
from adaptviz.tasks.clevr.official import OFFICIAL
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.training.study_folders import StudyFolders
from adaptviz.training.zoo_study import evaluate_zoo, generated_dataset

PER_FAMILY = 100
STAGES = {
    f"clevr-{stage}"
    for stage in (
        "detector-base",
        "detector",
        "phrasing",
        "base",
        "early",
        "longer",
        "early-unhinted",
        "unhinted",
        "no-hints-short",
        "no-hints-medium",
        "no-hints-base",
    )
}
CONTROLS = {"clevr-mac", "clevr-dact-early-hints", "clevr-dact-no-hints", "clevr-act-no-hints"}
"""They are no points of a sweep over costs or steps."""


def study_zoo(folders: StudyFolders) -> None:
    dataset = generated_dataset(CLEVR, held_out_scenes(COUNT), folders.scaled(PER_FAMILY))
    # The headline figures are on the official families, to stand beside the paper's.
    headline = replace(
        dataset,
        name="generated questions of the 90 official families",
        examples=[e for e in dataset.examples if e.family < len(OFFICIAL)],
    )
    evaluate_zoo(
        folders,
        "clevr",
        dataset,
        headline,
        skip=STAGES,
        controls=CONTROLS,
        ships=lambda name: name not in ("clevr-mac-12", "clevr-gated-12"),  # they add nothing to clevr-mac
    )
