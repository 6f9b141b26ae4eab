"""How to train each digit model."""

from dataclasses import replace
from functools import partial

from adaptviz.halting import ACT, DACT, PonderNet
from adaptviz.tasks.digits import checker
from adaptviz.tasks.digits.train import DigitStage, train_digits
from adaptviz.tasks.digits.train_checker import train_checker
from adaptviz.training.recipe import Recipe, seeded


def _zoo() -> dict[str, Recipe]:
    tutorial = DigitStage(glimpses=False, epochs=4, rule=PonderNet(prior=0.2))
    head = DigitStage(glimpses=True, parent="mnist-glimpse", epochs=1.5)
    stages = {
        "mnist-glimpse": DigitStage(glimpses=True, epochs=4),
        "mnist-pondernet": replace(head, rule=PonderNet(prior=0.2)),
        "mnist-dact": replace(head, rule=DACT(cost=0.005)),
        "mnist-act": replace(head, rule=ACT(cost=0.005)),
        "mnist-tutorial": tutorial,
        "mnist-tutorial-upright": replace(tutorial, turn=0),
        "mnist-tutorial-0.1": replace(tutorial, rule=PonderNet(prior=0.1)),
        "mnist-tutorial-0.5": replace(tutorial, rule=PonderNet(prior=0.5)),
        "mnist-tutorial-0.8": replace(tutorial, rule=PonderNet(prior=0.8)),
        "mnist-tutorial-control": replace(tutorial, tutorial_loss=True),
    }
    recipes = {}
    for seed in range(3):
        for name, stage in stages.items():
            if seed and stage.tutorial_loss:
                continue
            parent = stage.parent and seeded(stage.parent, seed)
            recipes[seeded(name, seed)] = Recipe(
                partial(train_digits, replace(stage, parent=parent)), parent, seed
            )
    return recipes


RECIPES = {**_zoo(), checker.NAME: Recipe(train_checker)}
ZOOS = {"mnist-zoo": list(RECIPES)}
