"""ACT against DACT as the DACT paper ran it: from answers alone, the gate and the reasoner trained together."""

from dataclasses import replace
from itertools import product
from typing import Any

from adaptviz import ACT, DACT, PonderNet, Rule
from adaptviz.tasks.clevr.lab.train_references import checked_recipe
from adaptviz.tasks.clevr.questions import EVERY_HOP_CLEVR
from adaptviz.tasks.reasoner.lab.training import Stage, gate_recipe, reasoner_recipe
from adaptviz.training import Recipe, seeded

SEEDS = 3
PAIR_SEEDS = 5
"""Of DACT and ACT at `COST`, which three could not tell apart."""
COST = 0.05
"""Of the named pair: the highest that the paper tried."""
DACT_COSTS = (0, 0.001, 0.005, 0.01, 0.05)
ACT_COSTS = (0, 0.00005, 0.0001, 0.0005, 0.001, 0.005, 0.01)
"""These two are the paper's."""
FIXED_STEPS = (2, 3, 5)

SHORT = Stage(
    domain=EVERY_HOP_CLEVR,
    architecture="phrase-mac",
    questions=200_000,
    updates=1000,
    rate=8e-3,
    steps=2,
    longest=5,
    softness=0.001,
)
MEDIUM = replace(SHORT, parent="clevr-no-hints-short", updates=600, steps=3, longest=7)
LONG = replace(
    MEDIUM, parent="clevr-no-hints-medium", updates=5000, rate=6e-3, softness=0.0004, steps=5, longest=99
)
LAST_STEP = replace(LONG, parent="clevr-no-hints-long", updates=300, rate=1e-3, steps=12, softness=0)
EVERY_STEP = replace(LAST_STEP, every_step=0.7)
JOINT = replace(LAST_STEP, parent="clevr-no-hints-base", updates=800, config={"gate": "unread"})
AUTHORS = replace(
    JOINT,
    parent="clevr-no-hints-last-step",
    updates=3000,
    batch_size=64,
    optimizer="adam",
    rate=1e-4,
    gentle_start=False,
    config={"gate": "plain"},
)
DIFFERENCES: dict[str, tuple[str, ...]] = {
    "base": ("parent",),
    "optimiser": ("optimizer", "rate", "updates", "batch_size"),
    "gate": ("gentle_start", "config"),
}
"""In what `AUTHORS` is not `JOINT`."""
LINEAGE = {"short": SHORT, "medium": MEDIUM, "long": LONG, "base": EVERY_STEP}
CHECKED = ("clevr-no-hints-base", "clevr-dact-joint", "clevr-act-joint")
"""These ship, or their gates do, so they learn to say that a phrase fits no object."""


def _seeds(name: str, stage: Stage, seeds: int = SEEDS) -> dict[str, Recipe]:
    """Each seed goes on from its own parent, so they differ from the first weight on."""
    return {
        seeded(name, seed): checked_recipe(stage)
        if seeded(name, seed) in CHECKED
        else reasoner_recipe(stage, seed, parent=stage.parent and seeded(stage.parent, seed))
        for seed in range(seeds)
    }


def _joint(rule: Rule) -> Stage:
    price = "" if rule.ponder_cost is None else f", at a cost of {rule.ponder_cost:g}"
    summary = f"From answers alone, with no hints. The gate and the reasoner were trained together{price}."
    return replace(JOINT, rule=rule, summary=summary, method=f"{rule.label}, trained jointly")


def _as_authors(rule: Rule, **changes: Any) -> Stage:
    summary = "From answers alone, by the DACT authors’ protocol: a base trained on its last step, their gate, and Adam."
    return replace(
        AUTHORS, rule=rule, summary=summary, method=f"{rule.label}, by the authors’ protocol", **changes
    )


def _named(rule: Rule, kind: str) -> str:
    cost = f"{rule.ponder_cost:f}".rstrip("0").rstrip(".")
    return f"clevr-{rule.name}-{kind}-{cost}"


def _recipes() -> dict[str, Recipe]:
    recipes: dict[str, Recipe] = {}
    rule: Rule
    for name, stage in LINEAGE.items():
        recipes |= _seeds(f"clevr-no-hints-{name}", stage, PAIR_SEEDS)
    recipes["clevr-no-hints-last-step"] = reasoner_recipe(LAST_STEP)
    for rule in (DACT(cost=COST), ACT(cost=COST)):
        recipes |= _seeds(f"clevr-{rule.name}-joint", _joint(rule), PAIR_SEEDS)
    recipes |= _seeds("clevr-pondernet-joint", _joint(PonderNet(prior=0.3)))
    for steps in FIXED_STEPS:
        summary = f"From answers alone, with no hints, and then tuned to answer at step {steps}."
        fixed = replace(JOINT, steps=steps, summary=summary, method="MAC of fixed length, no hints")
        recipes |= _seeds(f"clevr-mac-no-hints-{steps}", fixed)
    for rule in [*(DACT(cost=cost) for cost in DACT_COSTS), *(ACT(cost=cost) for cost in ACT_COSTS)]:
        recipes[_named(rule, "authors")] = reasoner_recipe(_as_authors(rule))
        if rule.ponder_cost != COST:
            recipes[_named(rule, "joint")] = reasoner_recipe(_joint(rule))
    for (name, fields), rule in product(DIFFERENCES.items(), (ACT(cost=0), ACT(cost=ACT_COSTS[-1]))):
        ours = {field: getattr(JOINT, field) for field in fields}
        recipes[_named(rule, f"authors-but-our-{name}")] = reasoner_recipe(_as_authors(rule, **ours))
    for rule, seed in product((DACT(cost=COST), ACT(cost=COST)), range(SEEDS)):
        recipes[seeded(f"clevr-{rule.name}-no-hints", seed)] = gate_recipe(
            EVERY_HOP_CLEVR,
            seeded("clevr-no-hints-base", seed),
            rule,
            seed,
            summary="Only the gate was trained, on a frozen reasoner that learned from answers alone.",
            method=f"{rule.label}, on a frozen reasoner with no hints",
        )
    return recipes


RECIPES = _recipes()
