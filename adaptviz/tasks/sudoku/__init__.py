"""Sudoku, solved by a small looped network that answers at every cell."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from adaptviz import Comparison, Lab, Task

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model

GRADES = ("easy", "medium", "hard", "diabolical")


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.tasks.sudoku.model import SudokuModel

    return SudokuModel(card, weights)


def _questions(folder: Path) -> Mapping[str, str]:
    from adaptviz.tasks.sudoku.puzzle_files import puzzle_texts

    return puzzle_texts(folder)


def _lab() -> Lab:
    from adaptviz.tasks.sudoku.lab.study import study_sudoku
    from adaptviz.tasks.sudoku.lab.train import RECIPES, ZOOS

    return Lab(recipes=RECIPES, zoos=ZOOS, studies={"sudoku": study_sudoku})


TASK = Task(
    kind="sudoku",
    title="a Sudoku puzzle",
    first_choices={"sudoku-dact": "Sudoku: DACT"},
    architectures=("sudoku",),
    build=_build,
    lab=_lab,
    comparisons=(
        Comparison(
            title="Sudoku by grade",
            key="sudoku",
            first=("sudoku-act", "sudoku-dact"),
            data="puzzles of the Sudoku Exchange's bank, graded by Sukaku Explainer. No model trained on them.",
            order=GRADES,
            folder="The puzzles do not ship. To open one, give the folder with easy.txt, medium.txt, hard.txt and diabolical.txt.",
            questions=_questions,
        ),
    ),
)
