"""Sudoku, solved by a small looped network that answers at every cell."""

from adaptviz.tasks.task import Comparison, Task

GRADES = ("easy", "medium", "hard", "diabolical")

TASK = Task(
    package=__name__,
    kind="sudoku",
    title="a Sudoku puzzle",
    builds={"sudoku": "model:SudokuModel"},
    examples=("sudoku-dact",),
    recipes="recipes",
    studies={"sudoku": "study:study_sudoku"},
    comparisons=(
        Comparison(
            title="Sudoku by grade",
            key="sudoku",
            first=("sudoku-act", "sudoku-dact"),
            data="puzzles of the Sudoku Exchange's bank, graded by Sukaku Explainer. No model trained on them.",
            order=GRADES,
            folder="The puzzles do not ship. To open one, give the folder with easy.txt, medium.txt, hard.txt and diabolical.txt.",
            questions="puzzle_files:puzzle_texts",
        ),
    ),
)
