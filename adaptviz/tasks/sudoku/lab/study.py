"""Puzzles solved and steps taken, by public grade. What it writes holds no puzzle and no solution."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from adaptviz import Confidence, Evaluation, InputError, Model, evaluate
from adaptviz.data import DataFiles, Dataset
from adaptviz.tasks.sudoku.puzzle_files import checksum, read_dataset
from adaptviz.training import StudyFolders, run_study

STAGES = ("sudoku-first", "sudoku-base", "sudoku-wide")
NO_GATE = "sudoku-confidence"
"""What the gates are measured against: it stops once every cell is 90% sure."""


def _without_puzzles(result: Evaluation) -> Evaluation:
    """An unsolved board leaves its checksum, so that two models' boards can still be told apart."""
    table = result.table
    solved = table["prediction"] == table["answer"]
    outcomes = ("not solved, board " + table["prediction"].map(checksum)).mask(solved, "solved")
    table = table.assign(
        scene=table["question"].map(checksum), question="", answer="solved", prediction=outcomes
    )
    return replace(result, table=table, positions=None, answers=list(dict.fromkeys(["solved", *outcomes])))


def _by_grade(result: Evaluation) -> dict[str, Any]:
    table = result.table.assign(solved=result.right.astype(float))
    return {
        "grades": table.groupby("family", sort=False)[["solved", "steps"]].mean().round(4).to_dict("index")
    }


def _graded(folders: StudyFolders) -> Dataset:
    if folders.data is None:
        raise InputError(
            "The sudoku study needs --data: a folder with a file for each grade, one puzzle a line."
        )
    proper = (example for example in read_dataset(DataFiles(data=folders.data)).examples if example.answer)
    grades = [list(examples) for _, examples in groupby(proper, lambda example: example.family)]
    examples = [example for grade in grades for example in grade[: folders.scaled(len(grade))]]
    return Dataset(f"{len(examples):,} graded puzzles, solved whole", examples)


def study_sudoku(folders: StudyFolders) -> None:
    """Every Sudoku model on `folders.data`, a folder with a file of puzzles for each grade."""
    dataset, models = _graded(folders), folders.seeds("sudoku", skip=STAGES)
    any_model = next(iter(models.values()))[0]  # only their gates differ
    ungated = any_model.with_rule(Confidence(threshold=0.9, together=True))
    ungated.name = NO_GATE
    ungated.card = replace(ungated.card, summary="The same solver with no gate")

    def measure(model: Model) -> Evaluation:
        result = _without_puzzles(evaluate(model, data=dataset, replayable=False, progress=True))
        return (
            replace(result, details=result.details | {"evaluated": any_model.name})
            if model is ungated
            else result
        )

    summary = run_study(
        folders, models | {NO_GATE: [ungated]}, measure, figures=_by_grade, ships=models.__contains__
    )
    folders.write(
        "sudoku", {"models": {name: entry["seeds"][0]["grades"] for name, entry in summary.items()}}
    )
