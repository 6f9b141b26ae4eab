"""The evaluations that Compare opens on."""

from dataclasses import replace
from random import Random

import numpy as np

from adaptviz.analysis.evaluate import evaluate_dataset
from adaptviz.core.examples import Example
from adaptviz.data.question_files import Dataset, scene_look
from adaptviz.networks.grammar import Domain
from adaptviz.tasks.boxes.objects import Item
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.tasks.clevr.held_out import COUNT, held_out_scenes
from adaptviz.tasks.clevr.official import OFFICIAL
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.training.study_folders import StudyFolders

PER_FAMILY = {"clevr": 100, "photo": 200}


def _ships(kind: str, name: str) -> bool:
    """Whether a model's weights go out beside its evaluation."""
    if kind == "photo":
        return name in ("photo-dact", "photo-act", "photo-mac")
    # These add nothing to clevr-mac, and would take the checkpoints folder past 50 MB.
    return name not in ("clevr-mac-12", "clevr-gated-12")


def generated_dataset(domain: Domain, scenes: dict[str, list], per_family: int) -> Dataset:  # type: ignore[type-arg]
    """Questions in plain wording about these scenes, the same number for each family."""
    names, pool = {id(scene): name for name, scene in scenes.items()}, list(scenes.values())
    fixed, examples = replace(domain, scene=lambda rng, _: rng.choice(pool)), []
    for index, family in enumerate(domain.families):
        for scene, q in fixed.generate(
            Random(f"held-out questions {index}"), [index] * per_family, per_scene=1
        ):
            examples.append(
                Example(
                    q.text,
                    names[id(scene)],
                    q.answer,
                    index,
                    family.name,
                    family.group,
                    len(list(q.program.walk())),
                )
            )
    return Dataset(
        f"{len(examples):,} generated questions", examples, lambda name: scene_look(domain.name, scenes[name])
    )


def _photo_dataset(folders: StudyFolders) -> Dataset:
    """Labels come from the true boxes, and the models see them through the detector's noise."""
    rng = Random("held-out photos")
    scenes = {
        f"generated {i}": [Item(*t[:2], *(round(v, 3) for v in t[2:])) for t in PHOTOS.scene(rng, False)]
        for i in range(600)
    }

    def look(name: str) -> tuple[np.typing.NDArray[np.float32], str | None]:
        features, text = scene_look("photo", scenes[name])
        PHOTOS.noise(np.random.default_rng(int(name.split()[1])), features)
        return features, text

    return replace(generated_dataset(PHOTOS, scenes, folders.scaled(PER_FAMILY["photo"])), look=look)


def study_zoo(kind: str, folders: StudyFolders) -> None:
    if kind == "clevr":
        dataset = generated_dataset(CLEVR, held_out_scenes(COUNT), folders.scaled(PER_FAMILY[kind]))
        # The headline figures are on the official families, to stand beside the paper's.
        headline = replace(
            dataset,
            name="generated questions of the 90 official families",
            examples=[e for e in dataset.examples if e.family < len(OFFICIAL)],
        )
    else:
        dataset = _photo_dataset(folders)
        headline = replace(dataset, name="generated questions about generated boxes")
    summary = {}
    for name, (model, *others) in folders.seeds(kind).items():
        result = evaluate_dataset(model, dataset, progress=True)
        first = replace(result, table=result.table[: len(headline.examples)], signals={})
        runs = [first, *(evaluate_dataset(other, headline, replayable=False) for other in others)]
        result.details["curves"] = [run.details["curves"][0] for run in runs]
        result.details["seeds"] = [{"accuracy": run.accuracy, "mean_steps": run.mean_steps} for run in runs]
        result.details["control"] = name.endswith("unhinted") or name == f"{kind}-mac"
        summary[name] = {
            "rule": model.rule.name,
            "cost": getattr(model.rule, "cost", None),
            "control": result.details["control"],
            "accuracy": first.accuracy,
            "mean_steps": first.mean_steps,
            "seeds": result.details.pop("seeds"),
        }
        result.save(folders.folder("results") / f"{name}.parquet")
        if _ships(kind, name):
            folders.publish(model, first.accuracy, first.mean_steps, headline.name)
    folders.write(f"{kind}-zoo", summary)
