"""The Sudoku network as a model: a puzzle is its question, and the 81 cells are its positions."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from adaptviz.core.checkpoint import Card
from adaptviz.core.checkpoint_model import CheckpointModel, restore
from adaptviz.core.examples import DataFiles, Dataset
from adaptviz.core.inputs import Perception, Sample, Wording
from adaptviz.core.trace import Trace
from adaptviz.halting.loop import State, Step
from adaptviz.tasks.sudoku.board import Board, board_text, cell_name, first_few, repeats
from adaptviz.tasks.sudoku.network import SudokuNet
from adaptviz.tasks.sudoku.puzzle_files import find_puzzle, read_dataset
from adaptviz.tasks.sudoku.reading import read_puzzle
from adaptviz.tasks.sudoku.samples import SAMPLES
from adaptviz.tasks.sudoku.solver import only_solution, solutions

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation

MARKING = (
    "Mistakes are marked against the puzzle's one solution, which a search found. The network never sees it."
)


def _doubts(puzzle: Board) -> list[str]:
    """What is wrong with a puzzle that repeats no digit."""
    found = solutions(puzzle)
    if found is None:
        return ["A search could not tell whether this puzzle has a solution. Check the clues."]
    if not found:
        return ["This puzzle has no solution, although no digit is repeated yet. Check the clues."]
    if len(found) > 1:
        return ["This puzzle has more than one solution. The network learned only puzzles that have one."]
    return []


class SudokuModel(CheckpointModel[SudokuNet]):
    """Only the network fills in cells. The rules and a search check its board afterwards."""

    kind = "sudoku"
    takes = ("question",)
    prompt = "Paste a puzzle: 81 cells, with 0 or . for a blank"
    multiline = True

    def __init__(self, card: Card, weights: dict[str, Tensor]) -> None:
        super().__init__(card, restore(SudokuNet, card, weights))

    def read(self, question: str) -> Wording:
        puzzle = read_puzzle(question)
        return Wording(board_text(puzzle), ids=list(puzzle))

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        return self.network.start(torch.tensor([wording.ids for wording in wordings]))

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        puzzle = tuple(wording.ids)
        solution = only_solution(puzzle)
        return super().arrays(perception, wording, outputs) | {
            "grid": (9, 9),
            "clues": [digit > 0 for digit in puzzle],
            "label": solution,
            "warnings": _doubts(puzzle),
            "notes": [MARKING] if solution else [],
        }

    def describe(self, perception: Perception, wording: Wording, outputs: Step) -> Trace:
        trace = super().describe(perception, wording, outputs)
        board = [int(digit) for digit in trace.position_answers]
        changed = [i for i, clue in enumerate(wording.ids) if clue not in (0, board[i])]
        faults = [f"it changed the clue at {cell_name(i)}" for i in changed] + repeats(board)
        if not faults:
            return trace
        # It names the rule and the step, so it stays true when another rule is replayed.
        unsolved = (
            f"Not solved where {trace.rule.label} stops, at step {trace.steps}: {first_few(faults, 2)}."
        )
        return trace.replace(warnings=[*trace.warnings, unsolved])

    def samples(self) -> list[Sample]:
        return [Sample(name, question=" ".join(textwrap.wrap(text, 9))) for name, text in SAMPLES.items()]

    def dataset(self, files: DataFiles) -> Dataset:
        return read_dataset(files)

    def evaluate(self, dataset: Dataset, *, replayable: bool, progress: bool) -> "Evaluation":
        from adaptviz.tasks.sudoku.evaluating import evaluate_puzzles  # pandas, which asking does without

        return evaluate_puzzles(self, dataset, replayable=replayable, progress=progress)

    def reopen(self, row: Mapping[str, Any], folder: Path | None = None) -> Perception:
        """A shipped evaluation keeps no puzzle, only its file and line, and a checksum as `scene`."""
        if isinstance(row["question"], str) and row["question"]:
            return Perception()
        return Perception(question=find_puzzle(folder, row["image"], row["scene"]))
