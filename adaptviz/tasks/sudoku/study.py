"""Puzzles solved and steps taken, by public grade. What it writes holds no puzzle and no solution."""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from adaptviz.core.evaluation import Evaluation
from adaptviz.core.examples import DataFiles, Dataset
from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.halting import Confidence
from adaptviz.tasks.sudoku.evaluating import evaluate_puzzles
from adaptviz.tasks.sudoku.puzzle_files import checksum, read_dataset
from adaptviz.training.study_folders import StudyFolders

STAGES = ("sudoku-first", "sudoku-base", "sudoku-wide")
NO_GATE = Confidence(threshold=0.9, together=True)
"""What the gates are measured against: stop once every cell is this sure."""


def _without_puzzles(result: Evaluation) -> Evaluation:
    table = result.table
    right = (table["prediction"] == table["answer"]).to_numpy(bool)
    outcomes = np.where(right, "solved", "not solved")
    table = table.assign(
        scene=table["question"].map(checksum), question="", answer="solved", prediction=outcomes
    )
    return replace(result, table=table, answers=["solved", "not solved"])


def _by_grade(result: Evaluation) -> dict[Any, Any]:
    table = result.table.assign(solved=result.right.astype(float))
    return table.groupby("family", sort=False)[["solved", "steps"]].mean().round(4).to_dict("index")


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
    dataset, summary = _graded(folders), {}

    def measure(name: str, model: Model) -> Evaluation:
        result = _without_puzzles(evaluate_puzzles(model, dataset, replayable=False, progress=True))
        result = replace(result, model=name, details=result.details | {"evaluated": model.name})
        result.save(folders.folder("results") / f"{name}.parquet")
        summary[name] = _by_grade(result)
        return result

    for name, (model, *_) in folders.seeds("sudoku", skip=STAGES).items():
        result = measure(name, model)
        folders.publish(model, result.accuracy, result.mean_steps, dataset.name)
    # Only their gates differ, so any of the models will do.
    measure("sudoku-confidence", model.with_rule(NO_GATE))
    folders.write("sudoku", {"models": summary})
