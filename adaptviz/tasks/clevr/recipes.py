"""How to train each CLEVR model."""

from dataclasses import replace

from adaptviz.halting import ACT, DACT, PonderNet, Rule
from adaptviz.networks.grammar import Domain
from adaptviz.tasks.clevr.questions import CLEVR, OFFICIAL_CLEVR
from adaptviz.tasks.clevr.train_detector import BASE, train_base, train_detector
from adaptviz.tasks.clevr.train_phrasing import train_phrasing
from adaptviz.tasks.clevr.train_references import checked_recipe
from adaptviz.training.frozen import gate_recipe
from adaptviz.training.reasoner import Stage, reasoner_recipe
from adaptviz.training.recipe import Recipe, seeded

SEEDS = 3
COSTS = {"": 0.03, "-1": 1.0, "-0.5": 0.5, "-0.005": 0.005, "-0": 0.0}
"""By the end of the model's name."""
PRIORS = {"": 0.3, "-0.5": 0.5, "-0.1": 0.1}

_BASE = Stage(domain=CLEVR, updates=11000, rate=2e-3, steps=6, hints=True, recalls=False)
_EARLY = replace(_BASE, parent="clevr-base", updates=4400, rate=1.5e-3, every_step=True, recalls=True)
_LONGER = replace(_EARLY, parent="clevr-early", steps=12, updates=800, rate=5e-4)
_LAST = replace(_LONGER, parent="clevr-longer", updates=2400, rate=4e-4)
_TUNE = Stage(domain=CLEVR, parent="clevr-mac", updates=240, rate=3e-4)
_NO_HINTS = Stage(domain=OFFICIAL_CLEVR, updates=6500, rate=2e-3, width=96, soft_attention=True)


def _gates(
    name: str, parent: str, rule: Rule, seeds: int = SEEDS, domain: Domain = CLEVR
) -> dict[str, Recipe]:
    return {seeded(name, seed): gate_recipe(domain, parent, rule, seed) for seed in range(seeds)}


def _hinted() -> dict[str, Recipe]:
    recipes = {
        "clevr-base": reasoner_recipe(_BASE),
        "clevr-early": reasoner_recipe(_EARLY),
        "clevr-longer": checked_recipe(_LONGER),
        "clevr-mac": checked_recipe(_LAST),
    }
    for suffix, cost in COSTS.items():
        recipes |= _gates(f"clevr-dact{suffix}", "clevr-mac", DACT(cost=cost))
        recipes |= _gates(f"clevr-act{suffix}", "clevr-mac", ACT(cost=cost))
    for suffix, prior in PRIORS.items():
        recipes |= _gates(f"clevr-pondernet{suffix}", "clevr-mac", PonderNet(prior=prior), seeds=1)
    for steps in (2, 3, 5, 9, 12):
        recipes[f"clevr-mac-{steps}"] = checked_recipe(replace(_TUNE, steps=steps))
        recipes[f"clevr-gated-{steps}"] = checked_recipe(replace(_TUNE, steps=steps, memory_gate=True))
    return recipes


def _early_hints() -> dict[str, Recipe]:
    """Hints in `clevr-base` only: the stages that teach it to answer early have none."""
    tune = replace(_TUNE, parent="clevr-unhinted", rule=DACT(cost=COSTS[""]))
    return {
        "clevr-early-unhinted": reasoner_recipe(_EARLY, hints=False),
        "clevr-unhinted": reasoner_recipe(_LONGER, parent="clevr-early-unhinted", hints=False),
        "clevr-dact-early-hints": checked_recipe(tune),
    }


def _no_hints() -> dict[str, Recipe]:
    """Answers alone, from the first update on. Short questions come first."""
    short, medium, parent = (f"clevr-no-hints-{stage}" for stage in ("short", "medium", "base"))
    cost = COSTS[""]
    return {
        short: reasoner_recipe(_NO_HINTS, steps=3, longest=4, recalls=False),
        medium: reasoner_recipe(_NO_HINTS, parent=short, steps=5, longest=7, updates=4500),
        parent: checked_recipe(replace(_NO_HINTS, parent=medium, steps=7, updates=7000, every_step=True)),
        **_gates("clevr-dact-no-hints", parent, DACT(cost=cost), domain=OFFICIAL_CLEVR),
        **_gates("clevr-act-no-hints", parent, ACT(cost=cost), domain=OFFICIAL_CLEVR),
    }


_ZOO = _hinted() | _early_hints() | _no_hints()
RECIPES = {
    BASE: Recipe(train_base),
    "clevr-detector": Recipe(train_detector, BASE),
    "clevr-phrasing": Recipe(train_phrasing),
    **_ZOO,
    "clevr-dact-unhinted": _ZOO["clevr-dact-early-hints"],  # its released name
}
ZOOS = {"clevr-zoo": list(_ZOO)}
