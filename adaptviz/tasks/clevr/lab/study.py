"""The held-out CLEVR scenes and their pictures, and the evaluations on them that Compare opens on."""

from dataclasses import replace
from functools import cache
from random import Random
from typing import Any

from PIL import Image
from tqdm import tqdm

from adaptviz import CheckpointModel, Evaluation
from adaptviz.data import Dataset
from adaptviz.tasks.clevr.lab import contest
from adaptviz.tasks.clevr.lab.render import render
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.questions.official import OFFICIAL
from adaptviz.tasks.clevr.scenes import Thing, random_scene
from adaptviz.tasks.reasoner.lab.study import generated_dataset, length_figures, stored_evaluation
from adaptviz.training import StudyFolders, run_study

COUNT = 200
CLEAREST = (7, 5, 8, 10, 4, 9)
"""The numbers of objects in the first scenes, which are more in view, and rendered with more care."""


@cache
def held_out_scenes(count: int) -> dict[str, list[Thing]]:
    """By picture name. As in CLEVR, every object can be seen."""
    rng, scenes = Random("held-out scenes"), dict[str, list[Thing]]()
    while len(scenes) < count:
        scene = random_scene(
            rng, CLEAREST[len(scenes)] if len(scenes) < len(CLEAREST) else 3 + len(scenes) % 8
        )
        scene = [t._replace(x=round(t.x, 4), y=round(t.y, 4), rotation=round(t.rotation, 4)) for t in scene]
        owners = render(scene, width=90, samples=1).owners
        if all((owners == i).sum() >= (18 if len(scenes) < len(CLEAREST) else 9) for i in range(len(scene))):
            scenes[f"adaptviz_{len(scenes):03}.webp"] = scene
    return scenes


def render_scenes(folders: StudyFolders) -> None:
    for i, (name, scene) in enumerate(tqdm(held_out_scenes(folders.scaled(COUNT)).items(), "rendering")):
        if not (path := folders.folder("scenes") / name).exists():
            pixels = render(scene, seed=i, samples=folders.scaled(96 if i < len(CLEAREST) else 8)).pixels
            Image.fromarray(pixels).save(path, quality=95 if i < len(CLEAREST) else 82)


PER_FAMILY = 100
SWEPT_PER_FAMILY = 20
"""For the points of a sweep, of which little more than the means is shown."""
STAGES = {
    f"clevr-{stage}"
    for stage in (
        *("detector-base", "detector", "phrasing", "phrasing-official"),
        *("base", "early", "longer", "settled", "wording", "wording-longer", "practice"),
        *("early-unhinted", "unhinted"),
        *(f"no-hints-{stage}" for stage in (*contest.LINEAGE, "last-step")),
    )
}
PAIR = ("clevr-dact-joint", "clevr-act-joint")


def _official(result: Evaluation) -> Evaluation:
    """The headline figures are on the official families, to stand beside the paper's."""
    part = result.select(result.table["family"].astype(int) < len(OFFICIAL))
    return replace(part, data="generated questions of the 90 official families")


def _ships(name: str) -> bool:
    """The contest's weights are its named pair, and the pair on a frozen reasoner. Twelve steps are `clevr-mac`."""
    if name in contest.RECIPES:
        return name in PAIR or name.endswith("no-hints")
    return name not in ("clevr-mac-12", "clevr-gated-12")


def _stores(name: str) -> bool:
    """Further seeds are stored for the contest's own runs. The rest are only in the summary."""
    further = "-seed" in name and (name not in contest.RECIPES or "no-hints-seed" in name)
    return not further and "-but-" not in name


def study_zoo(folders: StudyFolders) -> None:
    everything = generated_dataset(CLEVR, held_out_scenes(COUNT), folders.scaled(PER_FAMILY))

    def official(per_family: int) -> Dataset:
        whole, kept = folders.scaled(PER_FAMILY), folders.scaled(per_family)
        chosen = [
            e for i, e in enumerate(everything.examples) if e.family < len(OFFICIAL) and i % whole < kept
        ]
        return replace(everything, name=f"{len(chosen):,} generated questions", examples=chosen)

    def evaluate(model: CheckpointModel[Any]) -> Evaluation:
        series = model.details()["series"]
        if any(stage["stage"] == "clevr-wording" for stage in model.card.training):
            return stored_evaluation(model, everything)
        result = stored_evaluation(model, official(PER_FAMILY if _ships(series) else SWEPT_PER_FAMILY))
        return result if series in contest.RECIPES and _ships(series) else result.keeping("stops")

    summary = run_study(
        folders,
        folders.seeds("clevr", STAGES),
        evaluate,
        headline=_official,
        figures=length_figures,
        stores=_stores,
        ships=_ships,
    )
    folders.write("clevr-zoo", summary)
