"""How to train each Sudoku model."""

from functools import partial

from adaptviz.halting import ACT, DACT, PonderNet
from adaptviz.tasks.sudoku.train_gates import BASE, train_gate
from adaptviz.tasks.sudoku.train_solver import Stage, train_solver
from adaptviz.training.recipe import Recipe

FIRST = "sudoku-first"
_RULES = (DACT(cost=0.0005), ACT(cost=0.002), PonderNet(prior=0.3, beta=0.003))
_STAGES = {
    FIRST: Stage(rate=6e-3, turn=6),
    BASE: Stage(rate=2.5e-3, turn=12, hard_weight=5, parent=FIRST),
}
RECIPES = {name: Recipe(partial(train_solver, stage), stage.parent) for name, stage in _STAGES.items()} | {
    f"sudoku-{rule.name}": Recipe(partial(train_gate, rule), BASE) for rule in _RULES
}
ZOOS = {"sudoku-zoo": list(RECIPES)}
