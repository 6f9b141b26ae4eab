"""Making puzzles with one solution each. Needs the `train` extra."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from numba.extending import register_jitable
from torch import Tensor

from adaptviz.tasks.sudoku import solver
from adaptviz.tasks.sudoku.solver import ANY_DIGIT, Options

register_jitable(solver.place_singles)
register_jitable(solver.narrowest)
_search: Any = njit(solver.search)
_place_singles: Any = njit(solver.place_singles)
SPARSE = 0.85
"""The share of puzzles that have no clue to spare. The others keep 26 to 60 clues."""


class Puzzles(NamedTuple):
    """Generated puzzles, one row each."""

    clues: Tensor
    """[count, 81]: 1 to 9, or 0 for a blank"""
    solutions: Tensor
    """[count, 81]: 1 to 9"""
    beyond_singles: Tensor
    """[count]: whether it takes more than filling in a cell's last digit, or a digit's last place"""


def _puzzle(rng: np.random.Generator) -> tuple[Options, Options]:
    """A random solution, and what is left when clues are taken from it for as long as it is the only one."""
    first_digits = rng.integers(9, size=81)
    (solution,), _ = _search(np.full(81, ANY_DIGIT), 1, first_digits)
    puzzle, spare = solution.copy(), 81
    if rng.random() >= SPARSE:
        spare -= int(rng.integers(26, 61))
    for cell in rng.permutation(81):
        other = puzzle.copy()
        other[cell] = ANY_DIGIT ^ solution[cell]
        found, ended = _search(other, 1, first_digits)
        if ended and not found:
            puzzle[cell], spare = ANY_DIGIT, spare - 1
            if not spare:
                break
    return puzzle, solution


@cache
def generate(count: int, seed: int) -> Puzzles:
    """Random puzzles, the same for the same seed."""
    rng = np.random.default_rng(seed)
    puzzles, solutions = map(np.stack, zip(*(_puzzle(rng) for _ in range(count)), strict=True))
    digits = np.log2(solutions).astype(np.int64) + 1
    clues = np.where(puzzles == ANY_DIGIT, 0, digits)
    for puzzle in puzzles:
        _place_singles(puzzle)
    return Puzzles(*map(torch.from_numpy, (clues, digits, (puzzles != solutions).any(1))))
