"""Reading a puzzle as people type or paste it."""

import re
import unicodedata

from adaptviz import InputError
from adaptviz.tasks.sudoku.board import Board, cell_name, first_few, repeats

MOST_CHARACTERS = 4000
HOW = "Give 81 cells, row by row: 1 to 9 for a clue, and 0, . or _ for a blank."
_BLANKS = "0._*?xX·•□"
_SEPARATOR = re.compile(r"""[\s|+,;:!/\[\](){}"'`\u2500-\u257f\u200b]""")
_RULING = re.compile(r"[-=\u2500\u2501\u2550]{2}")
_WORD = re.compile(r"[^\W\d_xX]{2}")
_LABEL = re.compile(r".*[^\W\d_xX].*|\W*\d{1,6}\W*|\W*\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[\d\W]{0,10}")
"""A letter with a number, a number alone, or a date."""
_SAVED_STATE = re.compile(r"^ *\[(?!puzzle\])[a-z ]{4,}\].*(?:\n(?! *\[).*)*", re.IGNORECASE | re.MULTILINE)
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+[4-8]\d\b", re.IGNORECASE)
_UPRIGHT = "|│┃║"
ONE_LINE = re.compile(r"(?<![\w.*-])[0-9._*-]{81}(?![\w.*-])")
"""A whole board among other things, as in a link or in a line of a puzzle bank."""


def is_comment(line: str) -> bool:
    """A line that begins with #, unless that is a row's first field, as in "#7,003020600…"."""
    return line.lstrip().startswith("#") and not (re.match(r"\s*#\w*[,;\t]", line) and ONE_LINE.search(line))


def _is_ruled(line: str) -> bool:
    return bool(_RULING.search(line)) and not re.search(r"\d", line)


def _is_prose(line: str) -> bool:
    """Words, and no row of cells, which might be a puzzle with a slip in it."""
    return bool(_WORD.search(line)) and not re.search(r"[\d._*]{20}", line) and not _ROUNDED.search(line)


def is_title(line: str) -> bool:
    """Also a number or a date, unless it could be a row."""
    cells = len(_SEPARATOR.sub("", line))
    return _is_prose(line) or (
        cells != 9 and cells < 21 and bool(_LABEL.fullmatch(line)) and not _ROUNDED.search(line)
    )


def without_saved_state(text: str) -> str:
    """Of a saved game's sections, only [Puzzle] is the puzzle. Every line keeps its number."""
    if "[puzzle]" not in text.lower():
        return text
    return _SAVED_STATE.sub(lambda section: "\n" * section[0].count("\n"), text)


def _from_table(text: str) -> str | None:
    """The cells of nine rows in which a blank is left empty: from a spreadsheet, a drawn table, or with spaces."""
    lines = [line for line in text.split("\n") if line and not _is_ruled(line)]
    drawn = [line.strip() for line in lines if line.strip().startswith(tuple(_UPRIGHT))]
    for rows in (
        [re.split("[\t,;]", line) for line in lines],
        [re.split(f"[{_UPRIGHT}]+", line[1:-1]) for line in drawn],
        [list(line) for line in lines if re.fullmatch("[1-9 ]+", line)],
    ):
        fields = [field.strip(' "') or "0" for row in rows for field in row]
        if (
            len(rows) == len(lines)
            and [len(row) for row in rows] in ([9] * 9, [81])
            and len("".join(fields)) == 81
        ):
            return "".join(fields)
    return None


def cells_of(text: str) -> str:
    """One character a cell. A dash is a blank if that gives a whole board, and otherwise part of a ruled line."""
    text = "\n".join(unicodedata.normalize("NFKC", text).replace("\ufeff", "").splitlines())
    text = re.sub("[–—−]", "-", text)
    if boards := [board for board in ONE_LINE.findall(text) if board.strip("-_")]:
        return "".join(boards)
    lines = [line for line in text.split("\n") if not is_comment(line) and not _is_prose(line)]
    text = "\n".join(lines)
    if table := _from_table(text):
        return table
    with_dashes = _SEPARATOR.sub("", text)
    if len(with_dashes) in (81, 162) and not ("-" in with_dashes and set(with_dashes) & set(_BLANKS)):
        return with_dashes
    return _SEPARATOR.sub("", "".join(line for line in lines if not _is_ruled(line)))


def _miscount(text: str, count: int) -> str:
    rows = [cells for line in text.splitlines() if (cells := cells_of(line))]
    uneven = [f"row {number} has {len(row)}" for number, row in enumerate(rows, 1) if len(row) != 9]
    if len(rows) == 9 and uneven:
        return f"Each row needs 9 cells, but {first_few(uneven)}. Write 0, . or _ for a blank."
    return f"A puzzle has 81 cells, and this has {count}. {HOW}"


def numbers_of(cells: str) -> Board:
    return tuple(int(mark) if mark in "123456789" else 0 for mark in cells)


def read_puzzle(text: str) -> Board:
    """The puzzle in a text, or a refusal that names the cells at fault. A solution beside it is only checked."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"This is too long for one puzzle: the limit is {MOST_CHARACTERS:,} characters.")
    text = without_saved_state(text)
    cells = cells_of(text)
    if len(cells) not in (81, 162):
        untitled = cells_of("\n".join(line for line in text.splitlines() if not is_title(line)))
        cells = untitled if len(untitled) in (81, 162) else cells
    if len(cells) not in (81, 162) and (rounded := _ROUNDED.search(text)):
        raise InputError(
            f"A spreadsheet has rounded this puzzle to the number {rounded[0]}. Make its column text before opening the file there."
        )
    if not cells:
        raise InputError(f"Type or paste a puzzle. {HOW}")
    if strange := next((mark for mark in cells if mark not in f"123456789-{_BLANKS}"), None):
        raise InputError(f"{strange!r} cannot stand in a puzzle. {HOW}")
    digits = numbers_of(cells)
    puzzle, solution = digits[:81], digits[81:]
    if 0 in solution and 0 not in puzzle:
        puzzle, solution = solution, puzzle
    if len(digits) not in (81, 162) or 0 in solution:
        raise InputError(_miscount(text, len(digits)))
    if faults := repeats(puzzle):
        raise InputError(f"This puzzle breaks the rules: {first_few(faults)}.")
    if not solution:
        return puzzle
    changed = [
        f"it changes the clue at {cell_name(i)}" for i in range(81) if puzzle[i] not in (0, solution[i])
    ]
    if faults := changed + repeats(solution):
        raise InputError(f"The solution beside this puzzle is wrong: {first_few(faults)}.")
    return puzzle
