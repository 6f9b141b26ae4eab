"""Every model that `adaptviz train` can make, by name."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from torch import nn

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.halting import ACT, DACT, PonderNet
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.train_detector import train_detector
from adaptviz.tasks.digits.train import DigitStage, train_digits
from adaptviz.tasks.paper_mac.train import PaperStage, train_paper
from adaptviz.training.fit import first_process
from adaptviz.training.options import Options
from adaptviz.training.reasoner import Stage, train_reasoner


@dataclass(frozen=True)
class Recipe:
    train: Callable[[str, Options], tuple[Card, nn.Module]]
    parent: str | None = None
    seed: int = 0
    """Added to the user's seed."""


def _reasoner(stage: Stage, seed: int = 0, **changes: Any) -> Recipe:
    stage = replace(stage, **changes)
    return Recipe(partial(train_reasoner, stage), stage.parent, seed)


def _seeded(name: str, seed: int) -> str:
    return f"{name}-seed{seed}" if seed else name


def _clevr() -> dict[str, Recipe]:
    early = Stage(
        domain=CLEVR, parent="clevr-base", steps=6, updates=4400, rate=1.5e-3, hints=True, every_step=True
    )
    longer = replace(early, parent="clevr-early", steps=12, updates=800, rate=5e-4)
    tune = Stage(domain=CLEVR, parent="clevr-mac", updates=240, rate=3e-4)
    costs = {"": 0.03, "-1": 1.0, "-0.5": 0.5, "-0.005": 0.005, "-0": 0.0}
    ponder = {"clevr-pondernet": 0.3, "clevr-pondernet-0.5": 0.5, "clevr-pondernet-0.1": 0.1}
    return {
        "clevr-base": _reasoner(Stage(domain=CLEVR, updates=11000, rate=2e-3, steps=6, hints=True)),
        "clevr-early": _reasoner(early),
        "clevr-mac": _reasoner(longer),
        **{
            _seeded(f"clevr-dact{suffix}", seed): _reasoner(tune, seed, rule=DACT(cost=cost))
            for seed in range(3)
            for suffix, cost in costs.items()
        },
        **{f"clevr-act{suffix}": _reasoner(tune, rule=ACT(cost=cost)) for suffix, cost in costs.items()},
        **{name: _reasoner(tune, rule=PonderNet(prior=prior)) for name, prior in ponder.items()},
        **{f"clevr-mac-{n}": _reasoner(tune, steps=n) for n in (2, 3, 5, 9, 12)},
        **{f"clevr-gated-{n}": _reasoner(tune, steps=n, memory_gate=True) for n in (2, 3, 5, 9, 12)},
        "clevr-early-unhinted": _reasoner(early, hints=False),
        "clevr-unhinted": _reasoner(longer, parent="clevr-early-unhinted", hints=False),
        "clevr-dact-unhinted": _reasoner(tune, parent="clevr-unhinted", rule=DACT(cost=costs[""])),
    }


def _photo() -> dict[str, Recipe]:
    tune = Stage(domain=PHOTOS, parent="photo-mac", steps=4, updates=200, rate=3e-4)
    dact = {"photo-dact-0.05": 0.05, "photo-dact": 0.01, "photo-dact-0.005": 0.005, "photo-dact-0.001": 0.001}
    act = {"photo-act-0.05": 0.05, "photo-act": 0.01, "photo-act-0.001": 0.001, "photo-act-0": 0.0}
    return {
        "photo-base": _reasoner(tune, parent=None, updates=5000, rate=2e-3, hints=True),
        "photo-mac": _reasoner(
            tune, parent="photo-base", updates=2500, rate=1.5e-3, hints=True, every_step=True
        ),
        **{name: _reasoner(tune, rule=DACT(cost=cost)) for name, cost in dact.items()},
        **{name: _reasoner(tune, rule=ACT(cost=cost)) for name, cost in act.items()},
        **{f"photo-gated-{n}": _reasoner(tune, steps=n, memory_gate=True) for n in range(2, 7)},
    }


def _mnist() -> dict[str, Recipe]:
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
            parent = stage.parent and _seeded(stage.parent, seed)
            recipes[_seeded(name, seed)] = Recipe(
                partial(train_digits, replace(stage, parent=parent)), parent, seed
            )
    return recipes


def _paper() -> dict[str, Recipe]:
    stages = {}
    for dataset, epochs, cost in (("CLEVR", 10, 0.005), ("GQA", 5, 0.005)):
        name = f"paper-{dataset.lower()}"
        stages[f"{name}-mac"] = base = PaperStage(dataset=dataset, epochs=epochs)
        stages[f"{name}-gated"] = replace(base, memory_gate=True)
        for rule in (DACT(cost=cost), ACT(cost=cost)):
            stages[f"{name}-{rule.name}"] = replace(base, parent=f"{name}-mac", epochs=30, rule=rule)
    return {name: Recipe(partial(train_paper, stage), stage.parent) for name, stage in stages.items()}


_ZOOS = {"clevr-zoo": _clevr(), "photo-zoo": _photo(), "mnist-zoo": _mnist()}
RECIPES = (
    {"clevr-detector": Recipe(train_detector)}
    | _paper()
    | {name: r for zoo in _ZOOS.values() for name, r in zoo.items()}
)
ZOOS = {name: list(recipes) for name, recipes in _ZOOS.items()}


def make(name: str, options: Options) -> None:
    """Train a model, and first any that it starts from. What is already in `options.out` is kept."""
    recipe, path = RECIPES[name], options.path(name)
    if path.exists():
        return
    if recipe.parent:
        make(recipe.parent, options)
    card, network = recipe.train(name, replace(options, seed=options.seed + recipe.seed))
    with first_process() as first:
        if first:
            options.out.mkdir(parents=True, exist_ok=True)
            checkpoint.save(path, card, network.state_dict())
            print(f"Wrote {path}", file=sys.stderr)
