"""CSV as spreadsheets and data frames save it, read one row at a time."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from adaptviz.data.jsonstream import open_text
from adaptviz.errors import InputError

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20


def rows(path: Path, is_column: Callable[[str], bool]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by column. The header is the first line that names a column
    which `is_column` knows, or else the first line. If that is all numbers, the columns are numbered.
    """
    with open_text(path) as file:
        try:
            first = list(islice(file, _MOST_TITLE_LINES))
            if (found := _find_header(iter(first), is_column) or _first_row(first)) is None:
                return
            header_line, separator, header = found
            _check_names(path, [name.lower() if is_column(name) else name for name in header if name])
            reader = csv.reader(
                chain(first[header_line:], file), delimiter=separator, skipinitialspace=True, strict=True
            )
            for row in reader:
                line, cells = header_line + reader.line_num, [cell.strip() for cell in row]
                if any(cells[len(header) :]):
                    raise InputError(
                        f"Line {line} of {path.name} has more cells than the header. Put text that holds {separator!r} in double quotes."
                    )
                if any(cells) and (cells != header or header[0].isdecimal()):
                    yield line, dict(zip(header, map(_unguarded, cells), strict=False))
        except csv.Error as error:
            raise InputError(f"{path.name} is not valid CSV, or is cut short ({error}).") from error


def _find_header(lines: Iterator[str], is_column: Callable[[str], bool]) -> tuple[int, str, list[str]] | None:
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if any(is_column(cell.strip()) for cell in cells):
                return number, separator, [cell.strip() for cell in cells]
    return None


def _first_row(lines: list[str]) -> tuple[int, str, list[str]] | None:
    number, line = next(((n, line) for n, line in enumerate(lines, 1) if line.strip()), (0, ""))
    if not line:
        return None
    separator = next((each for each in "\t;,|" if each in line), ",")
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    counting = [str(column) for column in range(len(cells))]  # as pandas names columns that have no names
    if cells != counting and all(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell) for cell in cells):
        return number - 1, separator, counting
    return number, separator, cells


def _check_names(path: Path, names: list[str]) -> None:
    if twice := next((name for name, count in Counter(names).items() if count > 1), None):
        raise InputError(f'{path.name} has two columns named "{twice}". Rename or remove one.')


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return re.sub(r"^'(?=\s*[-+=@])", "", cell)
