"""How to train each CLEVR model."""

from dataclasses import replace

from adaptviz.halting import ACT, DACT, PonderNet
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.train_detector import train_detector
from adaptviz.training.reasoner import Stage, reasoner_recipe
from adaptviz.training.recipe import Recipe, seeded


def _zoo() -> dict[str, Recipe]:
    early = Stage(
        domain=CLEVR, parent="clevr-base", steps=6, updates=4400, rate=1.5e-3, hints=True, every_step=True
    )
    longer = replace(early, parent="clevr-early", steps=12, updates=800, rate=5e-4)
    tune = Stage(domain=CLEVR, parent="clevr-mac", updates=240, rate=3e-4)
    costs = {"": 0.03, "-1": 1.0, "-0.5": 0.5, "-0.005": 0.005, "-0": 0.0}
    ponder = {"clevr-pondernet": 0.3, "clevr-pondernet-0.5": 0.5, "clevr-pondernet-0.1": 0.1}
    return {
        "clevr-base": reasoner_recipe(Stage(domain=CLEVR, updates=11000, rate=2e-3, steps=6, hints=True)),
        "clevr-early": reasoner_recipe(early),
        "clevr-mac": reasoner_recipe(longer),
        **{
            seeded(f"clevr-dact{suffix}", seed): reasoner_recipe(tune, seed, rule=DACT(cost=cost))
            for seed in range(3)
            for suffix, cost in costs.items()
        },
        **{
            f"clevr-act{suffix}": reasoner_recipe(tune, rule=ACT(cost=cost)) for suffix, cost in costs.items()
        },
        **{name: reasoner_recipe(tune, rule=PonderNet(prior=prior)) for name, prior in ponder.items()},
        **{f"clevr-mac-{n}": reasoner_recipe(tune, steps=n) for n in (2, 3, 5, 9, 12)},
        **{f"clevr-gated-{n}": reasoner_recipe(tune, steps=n, memory_gate=True) for n in (2, 3, 5, 9, 12)},
        "clevr-early-unhinted": reasoner_recipe(early, hints=False),
        "clevr-unhinted": reasoner_recipe(longer, parent="clevr-early-unhinted", hints=False),
        "clevr-dact-unhinted": reasoner_recipe(tune, parent="clevr-unhinted", rule=DACT(cost=costs[""])),
    }


RECIPES = {"clevr-detector": Recipe(train_detector), **_zoo()}
ZOOS = {"clevr-zoo": list(_zoo())}
