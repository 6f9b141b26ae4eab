"""How to train each CLEVR model. Those that never have hints are in `contest`."""

from dataclasses import replace
from functools import partial
from itertools import product

from adaptviz import ACT, DACT, PonderNet, Rule
from adaptviz.tasks.clevr import doubts
from adaptviz.tasks.clevr.lab import contest
from adaptviz.tasks.clevr.lab.contest import SEEDS
from adaptviz.tasks.clevr.lab.train_detector import BASE, train_base, train_detector
from adaptviz.tasks.clevr.lab.train_phrasing import train_phrasing
from adaptviz.tasks.clevr.lab.train_references import checked_recipe
from adaptviz.tasks.clevr.questions import CLEVR, EVERYDAY_CLEVR
from adaptviz.tasks.reasoner.lab.training import Stage, gate_recipe, reasoner_recipe
from adaptviz.training import Recipe, seeded

COSTS = {"": 0.03, "-1": 1.0, "-0.5": 0.5, "-0.005": 0.005, "-0": 0.0}
"""By the end of the model's name."""
PRIORS = {"": 0.3, "-0.5": 0.5, "-0.1": 0.1}

_BASE = Stage(domain=CLEVR, updates=11000, rate=2e-3, steps=6, hints=True)
_EARLY = replace(
    _BASE, parent="clevr-base", updates=4400, rate=1.5e-3, every_step=0.7, config={"recalls": True}
)
_LONGER = replace(_EARLY, parent="clevr-early", steps=12, updates=800, rate=5e-4)
_SETTLED = replace(_LONGER, parent="clevr-longer", updates=2400, rate=4e-4)
_WORDING = replace(
    _EARLY,
    domain=EVERYDAY_CLEVR,
    parent="clevr-settled",
    questions=280_000,
    updates=4400,
    rate=8e-4,
    learns_words=True,
)
_WORDING_LONGER = replace(
    _WORDING, parent="clevr-wording", steps=12, updates=400, rate=2e-4, learns_words=False
)
_PRACTICE = replace(_WORDING, parent="clevr-wording-longer", updates=5000, rate=1e-3)
_LAST = replace(
    _WORDING_LONGER,
    parent="clevr-practice",
    updates=1500,
    rate=4e-4,
    summary="Trained with hints on where to look, and on every step’s answer.",
)
_TUNE = Stage(domain=CLEVR, parent="clevr-settled", updates=240, rate=3e-4)


def _gate(rule: Rule, seed: int = 0) -> Recipe:
    summary = "Only the gate was trained, on a frozen reasoner that had hints on where to look."
    method = f"{rule.label}, on a hinted reasoner"
    return gate_recipe(EVERYDAY_CLEVR, "clevr-mac", rule, seed, summary=summary, method=method)


def _hinted() -> dict[str, Recipe]:
    recipes = {
        "clevr-base": reasoner_recipe(_BASE),
        "clevr-early": reasoner_recipe(_EARLY),
        "clevr-longer": checked_recipe(_LONGER),
        "clevr-settled": checked_recipe(_SETTLED),
        "clevr-wording": reasoner_recipe(_WORDING),
        "clevr-wording-longer": checked_recipe(_WORDING_LONGER),
        "clevr-practice": reasoner_recipe(_PRACTICE),
        "clevr-mac": checked_recipe(_LAST),
    }
    for suffix, cost in COSTS.items():
        recipes |= {f"clevr-{rule.name}{suffix}": _gate(rule) for rule in (DACT(cost=cost), ACT(cost=cost))}
    for suffix, prior in PRIORS.items():
        recipes[f"clevr-pondernet{suffix}"] = _gate(PonderNet(prior=prior))
    for (name, kind), steps in product({"mac": "MAC", "gated": "Gated MAC"}.items(), (2, 3, 5, 9, 12)):
        stage = replace(
            _TUNE,
            steps=steps,
            config={"memory_gate": name == "gated"},
            summary=f"A reasoner that had hints on where to look, tuned to answer at step {steps}.",
            method=f"{kind} of fixed length, hinted",
        )
        # The parent answers at step 12 already, and those two do not ship.
        recipes[f"clevr-{name}-{steps}"] = (
            checked_recipe(stage) if steps < 12 else reasoner_recipe(stage, updates=40)
        )
    return recipes


def _further_gates() -> dict[str, Recipe]:
    """More seeds of the gates, for whoever wants them. The zoo has one."""
    rules = {
        f"clevr-{rule.name}{suffix}": rule
        for suffix, cost in COSTS.items()
        for rule in (DACT(cost=cost), ACT(cost=cost))
    }
    return {seeded(name, seed): _gate(rule, seed) for name, rule in rules.items() for seed in range(1, SEEDS)}


def _early_hints() -> dict[str, Recipe]:
    """Hints in `clevr-base` only: the stages that teach it to answer early have none."""
    tune = replace(_TUNE, parent="clevr-unhinted", rule=DACT(cost=COSTS[""]))
    return {
        "clevr-early-unhinted": reasoner_recipe(_EARLY, hints=False),
        "clevr-unhinted": reasoner_recipe(_LONGER, parent="clevr-early-unhinted", hints=False),
        "clevr-dact-early-hints": checked_recipe(tune),
    }


_ZOO = _hinted() | _early_hints()
RECIPES = {
    BASE: Recipe(train_base),
    "clevr-detector": Recipe(train_detector, BASE),
    doubts.EVERYDAY: Recipe(partial(train_phrasing, _LAST, 7000), _LAST.parent),
    doubts.OFFICIAL: Recipe(partial(train_phrasing, contest.MEDIUM, 500), contest.MEDIUM.parent),
    **_ZOO,
    **_further_gates(),
    **contest.RECIPES,
    "clevr-dact-unhinted": _ZOO["clevr-dact-early-hints"],  # its released name
}
ZOOS = {"clevr-zoo": [*_ZOO, *contest.RECIPES], "clevr-contest": list(contest.RECIPES)}
