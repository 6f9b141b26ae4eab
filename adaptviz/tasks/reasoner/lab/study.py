"""Held-out questions for a study of reasoners."""

from dataclasses import replace
from random import Random
from typing import Any

from adaptviz import Evaluation, Model, evaluate
from adaptviz.data import Dataset, Example
from adaptviz.tasks.reasoner.grammar import Domain
from adaptviz.tasks.reasoner.model import scene_perception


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


def stored_evaluation(model: Model, dataset: Dataset) -> Evaluation:
    """Small enough to ship, and other rules can still be replayed on it."""
    return evaluate(model, data=dataset, progress=True).keeping("rounded")


def length_figures(result: Evaluation) -> dict[str, Any]:
    return {"length_correlation": result.length_correlation()}
