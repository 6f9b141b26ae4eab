"""How to train each of the paper's models."""

from dataclasses import replace
from functools import partial

from adaptviz.halting import ACT, DACT
from adaptviz.tasks.paper_mac.train import PaperStage, train_paper
from adaptviz.training.recipe import Recipe


def _recipes() -> dict[str, Recipe]:
    stages = {}
    for dataset, epochs, cost in (("CLEVR", 10, 0.005), ("GQA", 5, 0.005)):
        name = f"paper-{dataset.lower()}"
        stages[f"{name}-mac"] = base = PaperStage(dataset=dataset, epochs=epochs)
        tuned = replace(base, parent=f"{name}-mac", epochs=30)
        stages[f"{name}-gated"] = replace(tuned, memory_gate=True)
        for rule in (DACT(cost=cost), ACT(cost=cost)):
            stages[f"{name}-{rule.name}"] = replace(tuned, rule=rule)
    return {
        name: Recipe(partial(train_paper, stage), stage.parent, takes_cost=stage.rule.needs_gates)
        for name, stage in stages.items()
    }


RECIPES = _recipes()
ZOOS: dict[str, list[str]] = {}
