"""How to train each Sudoku model."""

from functools import partial

from adaptviz.halting import ACT, DACT, PonderNet
from adaptviz.tasks.sudoku.train_gates import SOLVER, train_gate
from adaptviz.tasks.sudoku.train_solver import Stage, train_solver
from adaptviz.training.recipe import Recipe

FIRST, BASE = "sudoku-first", "sudoku-base"
_RULES = (DACT(cost=0.0005), ACT(cost=0.002), PonderNet(prior=0.3, beta=0.003))
_STAGES = {
    FIRST: Stage(rate=6e-3, turn=6),
    BASE: Stage(rate=2.5e-3, turn=12, hard_weight=5, parent=FIRST),
    SOLVER: Stage(
        rate=2.5e-3, turn=8, hard_weight=10, parent=BASE, updates=9000, hidden=96, batch_size=8, rounds=12
    ),
}
RECIPES = {name: Recipe(partial(train_solver, stage), stage.parent) for name, stage in _STAGES.items()} | {
    f"sudoku-{rule.name}": Recipe(partial(train_gate, rule), SOLVER) for rule in _RULES
}
ZOOS = {"sudoku-zoo": list(RECIPES)}
