"""How to train each Sudoku model."""

from functools import partial

from adaptviz.halting import ACT, DACT, PonderNet
from adaptviz.tasks.sudoku.base import train_base
from adaptviz.tasks.sudoku.gates import BASE, train_gate
from adaptviz.training.recipe import Recipe

_RULES = (DACT(cost=0.001), ACT(cost=0.001), PonderNet(prior=0.3, beta=0.003))
RECIPES = {BASE: Recipe(train_base)} | {
    f"sudoku-{rule.name}": Recipe(partial(train_gate, rule), BASE) for rule in _RULES
}
ZOOS = {"sudoku-zoo": list(RECIPES)}
