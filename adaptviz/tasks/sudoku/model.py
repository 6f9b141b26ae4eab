"""The Sudoku network as a model: a puzzle is its question, and the 81 cells are its positions."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from adaptviz import Card, CheckpointModel, Perception, Remark, Sample, State, Step, Wording, checkpoint
from adaptviz.data import DataFiles, Dataset
from adaptviz.tasks.sudoku.board import Board, board_text, repeats
from adaptviz.tasks.sudoku.network import SudokuNet
from adaptviz.tasks.sudoku.puzzle_files import find_puzzle, read_dataset
from adaptviz.tasks.sudoku.reading import read_puzzle
from adaptviz.tasks.sudoku.solver import only_solution, solutions

SAMPLES = {
    "Medium": "..9.6..3............43.7..8...1.....8......6.5...94.2...6.7...33.2..8...7..2..6..",
    "Easy": ".....5.168..19654.....328.75..2......69....2.....18635..268...4.4...7.8..5....9.2",
    "Hard": "........3..4.7....36....2......63.5.....2.6.........894.9.....11.39.5....2..87...",
}
"""From our own generator, with a seed that no training uses."""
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


def _not_solved(puzzle: Board, logits: Tensor) -> Remark:
    """With no one solution to go by, the rules can still be checked on each step's own board."""
    if only_solution(puzzle):
        return Remark("Not solved at step {step}: it has {wrong} of the 81 cells wrong.", wrong=True)
    broken = [
        step
        for step, board in enumerate((logits.argmax(-1) + 1).tolist(), 1)
        if repeats(board) or any(clue not in (0, digit) for clue, digit in zip(puzzle, board, strict=True))
    ]
    return Remark("Not solved: the board of step {step} repeats a digit or changes a clue.", steps=broken)


class SudokuModel(CheckpointModel[SudokuNet]):
    """Only the network fills in cells. The rules and a search check its board afterwards."""

    kind = "sudoku"
    takes = ("question",)
    prompt = "Paste a puzzle: 81 cells, with 0 or . for a blank"
    multiline = True

    def __init__(self, card: Card, weights: dict[str, Tensor]) -> None:
        super().__init__(card, checkpoint.restore(SudokuNet, card, weights))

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
            "warnings": [*_doubts(puzzle), _not_solved(puzzle, outputs["logits"])],
            "notes": [MARKING] if solution else [],
        }

    def samples(self) -> list[Sample]:
        return [Sample(name, question=" ".join(textwrap.wrap(text, 9))) for name, text in SAMPLES.items()]

    def dataset(self, files: DataFiles) -> Dataset:
        return read_dataset(files)

    def reopen(self, row: Mapping[str, Any], folder: Path | None = None) -> Perception:
        """A shipped evaluation keeps no puzzle, only its file and line, and a checksum as `scene`."""
        if isinstance(row["question"], str) and row["question"]:
            return Perception()
        return Perception(question=find_puzzle(folder, row["image"], row["scene"]))
