"""Files of puzzles: one a line, as puzzle banks and the usual CSV files have them, or grids."""

import re
import zlib
from pathlib import Path

from adaptviz.core.examples import DataFiles, Dataset, Example
from adaptviz.data.jsonstream import open_text
from adaptviz.errors import InputError
from adaptviz.tasks.sudoku import GRADES
from adaptviz.tasks.sudoku.board import Board, board_text
from adaptviz.tasks.sudoku.reading import ONE_LINE, cells_of, read_puzzle
from adaptviz.tasks.sudoku.solver import only_solution


def _files(path: Path) -> list[Path]:
    """The file itself, or a folder's files with the known grades first."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in (".txt", ".csv", ".sdm"))
    if not files:
        raise InputError(f"The folder {path} has no .txt, .csv or .sdm file of puzzles.")
    return sorted(files, key=lambda file: (*GRADES, file.stem).index(file.stem))


def _grids(lines: list[str]) -> dict[int, str]:
    """Puzzles of nine lines each, or of one line with separators, by the line on which each begins."""
    rows = [(number, cells) for number, line in enumerate(lines, 1) if (cells := cells_of(line))]
    for size, count in ((9, 9), (81, 1)):
        if len(rows) > count and all(len(cells) == size for _, cells in rows):
            grids = (rows[first : first + count] for first in range(0, len(rows), count))
            return {grid[0][0]: "\n".join(cells for _, cells in grid) for grid in grids}
    return {1: "\n".join(lines)}


def _lines(path: Path) -> dict[int, str]:
    """Each puzzle's text by its line. Other fields, comments after # and headings at the top are passed over."""
    with open_text(path) as file:
        lines = [line.partition("#")[0] for line in file.read().splitlines()]
    first = next((i for i, line in enumerate(lines) if ONE_LINE.search(line)), None)
    if first is None:
        return _grids(lines)
    return {
        i + 1: line
        for i, line in enumerate(lines)
        if line.strip(" \t,;") and (i >= first or len(re.findall(r"[\d.]", line)) > 40)
    }


def _puzzle(text: str, path: Path, line: int) -> Board:
    try:
        return read_puzzle(text)
    except InputError as error:
        raise InputError(f"{path.name}, line {line}: {error}") from error


def _examples(path: Path) -> list[Example]:
    """A file's puzzles. Its name is their family, and `image` says where each stands, as FILE:LINE."""
    puzzles = {line: _puzzle(text, path, line) for line, text in _lines(path).items()}
    return [
        Example(board_text(puzzle), f"{path.name}:{line}", only_solution(puzzle), path.stem, path.stem)
        for line, puzzle in puzzles.items()
    ]


def read_dataset(files: DataFiles) -> Dataset:
    """The puzzles of a file or a folder. Each one's answer is its solution, if it has exactly one."""
    source = files.questions or files.data
    if source is None:
        raise InputError(
            "Sudoku models are evaluated on --data: a file with one puzzle a line, or a folder of them."
        )
    return Dataset(source.name, [example for path in _files(source) for example in _examples(path)])


def checksum(question: str) -> str:
    """Tells whether a line still holds the puzzle that was evaluated, without holding the puzzle."""
    return f"{zlib.crc32(question.encode()):08x}"


def puzzle_texts(folder: Path) -> dict[str, str]:
    """A folder's puzzles on one line each, by their checksums."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    boards = (
        board_text(_puzzle(text, path, line))
        for path in _files(folder)
        for line, text in _lines(path).items()
    )
    return {checksum(board): board.replace("\n", " ") for board in boards}


def find_puzzle(folder: Path | None, place: str, wanted: str) -> str:
    """The puzzle at `place`, a FILE:LINE in `folder`, if its checksum is the `wanted` one."""
    name, _, line = place.rpartition(":")
    if folder is None or not line.isdecimal() or not (path := folder / Path(name).name).is_file():
        raise InputError(
            f"This puzzle is line {line} of {name}, which is not shipped. Give the folder that holds {name}."
        )
    text = _lines(path).get(int(line))
    question = board_text(_puzzle(text, path, int(line))) if text else ""
    if checksum(question) != wanted:
        raise InputError(f"Line {line} of {path} is not the puzzle that was evaluated.")
    return question
