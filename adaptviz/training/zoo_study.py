"""The evaluations that Compare opens on."""

from collections.abc import Callable, Container
from dataclasses import replace
from random import Random
from typing import Any

from adaptviz.analysis.evaluate import evaluate_dataset
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.examples import Dataset, Example
from adaptviz.networks.grammar import Domain
from adaptviz.networks.object_model import scene_perception
from adaptviz.training.study_folders import StudyFolders


def generated_dataset(domain: Domain, scenes: dict[str, list[Any]], per_family: int) -> Dataset:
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
        f"{len(examples):,} generated questions",
        examples,
        lambda name: scene_perception(domain, scenes[name]),
        True,
    )


def _figures(run: Evaluation) -> dict[str, Any]:
    return {
        "accuracy": run.accuracy,
        "mean_steps": run.mean_steps,
        "length_correlation": run.length_correlation(),
    }


def evaluate_zoo(
    folders: StudyFolders,
    prefix: str,
    dataset: Dataset,
    headline: Dataset,
    *,
    skip: Container[str],
    controls: Container[str],
    ships: Callable[[str], bool],
) -> None:
    """Store each model's evaluation on `dataset`, and every seed's figures on `headline`, its first examples.

    `skip` names the stages on the way, and `ships` says whose weights go out beside their evaluation.
    """
    summary = {}
    for name, (model, *others) in folders.seeds(prefix, skip).items():
        result = evaluate_dataset(model, dataset, progress=True)
        first = result.select(result.table.index < len(headline.examples))
        runs = [first, *(evaluate_dataset(other, headline, replayable=False) for other in others)]
        result.details["curves"] = [run.details["curves"][0] for run in runs]
        result.details["control"] = name in controls
        summary[name] = {
            "rule": model.rule.name,
            "cost": getattr(model.rule, "cost", None),
            "control": result.details["control"],
            "accuracy": first.accuracy,
            "mean_steps": first.mean_steps,
            "seeds": [_figures(run) for run in runs],
        }
        result.keeping("rounded").save(folders.folder("results") / f"{name}.parquet")
        if ships(name):
            folders.publish(model, first.accuracy, first.mean_steps, headline.name)
    folders.write(f"{prefix}-zoo", summary)
