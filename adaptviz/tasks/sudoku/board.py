"""A board as 81 numbers in reading order (0 is a blank), and the rules that it must keep."""

from collections.abc import Sequence

Board = tuple[int, ...]

UNITS = (
    *(tuple(9 * row + i for i in range(9)) for row in range(9)),
    *(tuple(9 * i + column for i in range(9)) for column in range(9)),
    *(tuple(27 * (box // 3) + 3 * (box % 3) + 9 * (i // 3) + i % 3 for i in range(9)) for box in range(9)),
)
"""The cells of the nine rows, the nine columns and the nine boxes."""
UNIT_NAMES = [f"{kind} {number}" for kind in ("row", "column", "box") for number in range(1, 10)]


def cell_name(cell: int) -> str:
    """r1c1 is the top left cell."""
    return f"r{cell // 9 + 1}c{cell % 9 + 1}"


def board_text(board: Sequence[int]) -> str:
    """Nine lines, with a dot for a blank."""
    cells = "".join(map(str, board)).replace("0", ".")
    return "\n".join(cells[first : first + 9] for first in range(0, 81, 9))


def repeats(board: Sequence[int]) -> list[str]:
    """Each digit that stands more than once in a row, column or box, in words that name the cells."""
    found: dict[tuple[int, ...], str] = {}
    for unit, name in zip(UNITS, UNIT_NAMES, strict=True):
        digits = [board[cell] for cell in unit]
        for digit in sorted(set(digits) - {0}):
            if digits.count(digit) > 1:
                cells = tuple(cell for cell in unit if board[cell] == digit)
                found.setdefault(cells, f"{name} has a {digit} at {' and '.join(map(cell_name, cells))}")
    return list(found.values())


def first_few(faults: Sequence[str], shown: int = 4) -> str:
    """A list of faults that fits on a line."""
    if len(faults) > shown:
        faults = [*faults[:shown], f"and {len(faults) - shown} more"]
    return "; ".join(faults)
