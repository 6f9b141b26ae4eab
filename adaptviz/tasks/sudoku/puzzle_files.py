"""Files of puzzles: one a line, grids of nine lines, saved games, XML and JSON. No puzzle is dropped in silence."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from adaptviz import InputError
from adaptviz.data import DataFiles, Dataset, Example, open_text
from adaptviz.tasks.sudoku import GRADES
from adaptviz.tasks.sudoku.board import Board, board_text, first_few
from adaptviz.tasks.sudoku.reading import (
    MOST_CHARACTERS,
    ONE_LINE,
    cells_of,
    is_comment,
    is_title,
    numbers_of,
    read_puzzle,
    without_saved_state,
)
from adaptviz.tasks.sudoku.solver import only_solution

SUFFIXES = (".txt", ".csv", ".tsv", ".sdm", ".sdk", ".ss", ".opensudoku")
"""In a folder, these must hold puzzles. Any other file is read if it does."""


class _Entry(NamedTuple):
    """What may be a puzzle, and the line on which it begins."""

    line: int
    text: str
    is_grid: bool = False


def _in_markup(text: str) -> list[_Entry]:
    """Every long run of cells in XML or JSON, or else every list of 81 numbers or of nine rows."""
    entries = [
        _Entry(number, cells)
        for number, line in enumerate(text.split("\n"), 1)
        for cells in re.findall(r"[0-9._*-]{50,}", line)
        if cells.strip("-_*.")
    ]
    with suppress(ValueError, RecursionError):
        return entries or [_Entry(1, cells) for cells in _listed_boards(json.loads(text))]
    return entries


def _listed_boards(value: Any) -> Iterator[str]:
    items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    if isinstance(value, list) and len(items) in (9, 81) and "{" not in (written := json.dumps(items)):
        cells = re.sub(r"[^\w.*-]", "", re.sub(r'null|""', "0", written))
        if len(cells) < 162:
            yield cells
            return
    for item in items:
        yield from _listed_boards(item)


def _in_lines(text: str) -> list[_Entry]:
    """Boards on one line, and grids. A line that is neither, nor a title, is an entry too, to be refused."""
    entries: list[_Entry] = []
    rows: list[_Entry] = []
    in_table = False
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip(" \t,;") or is_comment(line):
            continue
        if len(line) > MOST_CHARACTERS or len(cells := cells_of(line)) in (81, 162):
            entries.append(_Entry(number, line))
            in_table = bool(ONE_LINE.search(line) and re.search(r"[,;\t]", line))
        elif in_table and re.search(r"[,;\t]", line):  # a row that lacks its puzzle
            entries.append(_Entry(number, line))
        elif cells and not is_title(line):
            rows.append(_Entry(number, line))
            if len(rows) == 9 or (len(rows) == 1 and len(cells) > 11):
                entries.append(_Entry(rows[0].line, "\n".join(row.text for row in rows), is_grid=True))
                rows = []
    if rows:
        entries.append(_Entry(rows[0].line, "\n".join(row.text for row in rows)))
    return entries


def _goes_on_from(puzzle: Board, later: Board) -> bool:
    return (
        later != puzzle
        and len(later) == 81
        and all(clue in (0, d) for clue, d in zip(puzzle, later, strict=False))
    )


def _without_solutions(entries: list[_Entry]) -> list[_Entry]:
    """A full board beside its puzzle is its solution. A grid that goes on from the one before is a saved game."""
    boards = [numbers_of(cells_of(entry.text[: MOST_CHARACTERS + 1])) for entry in entries]

    def belongs_to_another(i: int) -> bool:
        full = 0 not in boards[i]
        others = [i - 1, i + 1] if full else [i - 1] if entries[i].is_grid else []
        return any(
            0 <= j < len(boards) and len(boards[j]) == 81 and _goes_on_from(boards[j], boards[i])
            for j in others
        )

    return [entry for i, entry in enumerate(entries) if not belongs_to_another(i)]


def _puzzles(path: Path) -> list[tuple[int, Board]]:
    """Each with its line."""
    with open_text(path) as file:
        text = without_saved_state("\n".join(file.read().splitlines()))
    entries = (text.lstrip().startswith(("<", "[", "{")) and _in_markup(text)) or _in_lines(text)
    if len(entries) < 3 and not ONE_LINE.search(text):  # a table with empty cells can be told only as a whole
        with suppress(InputError):
            return [(entries[0].line if entries else 1, read_puzzle(text))]
    puzzles = []
    for entry in _without_solutions(entries):
        try:
            puzzles.append((entry.line, read_puzzle(entry.text)))
        except InputError as error:
            raise InputError(f"{path.name}, line {entry.line}: {error}") from error
    if not puzzles:
        raise InputError(f"{path.name} has no puzzle: no line of 81 cells, and no nine lines of nine.")
    full = [line for line, puzzle in puzzles if 0 not in puzzle]
    if 0 < len(full) < len(puzzles):
        raise InputError(
            f"{path.name}, line {full[0]}: this board is full, but does not solve the puzzle beside it."
        )
    return puzzles


def _files(source: Path) -> dict[Path, list[tuple[int, Board]]]:
    """The puzzles of a file, or of a folder's files with the known grades first."""
    if not source.is_dir():
        return {source: _puzzles(source)}
    paths = sorted(path for path in source.iterdir() if path.is_file() and not path.name.startswith("."))
    found = {}
    for path in sorted(paths, key=lambda path: (*GRADES, path.stem).index(path.stem)):
        try:
            found[path] = _puzzles(path)
        except InputError:
            if path.suffix.lower() in SUFFIXES:
                raise
    if not found:
        raise InputError(f"The folder {source} has no file of puzzles.")
    return found


def read_dataset(files: DataFiles) -> Dataset:
    """The puzzles of a file or a folder. Each one's answer is its solution, if it has exactly one.

    Its file's name is its family, and `image` says where it stands, as FILE:LINE.
    """
    source = files.questions or files.data
    if source is None:
        raise InputError(
            "Sudoku models are evaluated on --data: a file with one puzzle a line, or a folder of them."
        )
    found = _files(source)
    examples = [
        Example(board_text(puzzle), f"{path.name}:{line}", only_solution(puzzle), path.stem, path.stem)
        for path, puzzles in found.items()
        for line, puzzle in puzzles
    ]
    warnings = []
    if improper := [example.image for example in examples if example.answer is None]:
        warnings.append(
            f"Not scored, for want of exactly one solution: {len(improper)} of the puzzles, first {improper[0]}."
        )
    if source.is_dir() and (
        unread := sorted(path.name for path in source.glob("[!.]*") if path not in found)
    ):
        warnings.append(f"No puzzles were read from {first_few(unread)}.")
    return Dataset(source.name, examples, warnings=warnings)


def checksum(board: str) -> str:
    """Tells one board from another, without holding it."""
    return f"{zlib.crc32(board.encode()):08x}"


def puzzle_texts(folder: Path) -> dict[str, str]:
    """A folder's puzzles on one line each, by their checksums."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    boards = (board_text(puzzle) for puzzles in _files(folder).values() for _, puzzle in puzzles)
    return {checksum(board): board.replace("\n", " ") for board in boards}


def find_puzzle(folder: Path | None, place: str, wanted: str) -> str:
    """The puzzle at `place`, a FILE:LINE in `folder`, if its checksum is the `wanted` one."""
    name, _, line = place.rpartition(":")
    if folder is None or not line.isdecimal() or not (path := folder / Path(name).name).is_file():
        raise InputError(
            f"This puzzle is line {line} of {name}, which is not shipped. Give the folder that holds {name}."
        )
    for number, puzzle in _puzzles(path):
        if number == int(line) and checksum(board_text(puzzle)) == wanted:
            return board_text(puzzle)
    raise InputError(f"Line {line} of {path} is not the puzzle that was evaluated.")
