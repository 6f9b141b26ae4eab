"""JSON and CSV as programs and spreadsheets save them, read one record at a time."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import ijson

from adaptviz.errors import InputError

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file, with or without a byte-order mark. Failing to read it is an `InputError`."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with open_text(path) as file:
            yield SimpleNamespace(read=lambda size: file.read(size).encode())  # ijson wants bytes
    except ijson.JSONError as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"{path.name} is not valid JSON, or is cut short ({cause}).") from error


def entries(path: Path, key: str | None = None) -> Iterator[Any]:
    """The items of the list under `key`; with no key, the top object's (name, value) pairs."""
    with _opened(path) as file:
        if key:
            yield from ijson.items(file, f"{key}.item", use_float=True)
        else:
            yield from ijson.kvitems(file, "", use_float=True)


def json_records(path: Path, key: str) -> Iterator[Any]:
    """Every record of a file that holds them as a list, as a list under `key`, as an object from ids to
    records, or one a line (JSON Lines).
    """
    with _opened(path) as file:
        first = list(islice(ijson.parse(file, multiple_values=True), 2000))
    events = [(prefix, event) for prefix, event, _ in first]
    with _opened(path) as file:
        if events[:1] == [("", "start_array")]:
            yield from ijson.items(file, "item", use_float=True)
        elif (key, "start_array") in events:
            yield from ijson.items(file, f"{key}.item", use_float=True)
        elif any(prefix and "." not in prefix and event in ("string", "number") for prefix, event in events):
            yield from ijson.items(file, "", use_float=True, multiple_values=True)
        else:
            yield from (record for _, record in ijson.kvitems(file, "", use_float=True))


def csv_rows(
    path: Path, is_column: Callable[[str], bool], *, numeric: bool = False
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by column. The header is the first line that names a column
    which `is_column` knows, or else the first line. If that is all numbers, the columns are numbered.

    With `numeric`, a comma in a number between semicolons is its decimal point.
    """
    with open_text(path) as file:
        try:
            first = list(islice(file, _MOST_TITLE_LINES))
            if (found := _find_header(iter(first), is_column) or _first_row(first)) is None:
                return
            header_line, separator, header = found
            check_columns(path.name, [name.lower() if is_column(name) else name for name in header if name])
            reader = csv.reader(
                chain(first[header_line:], file), delimiter=separator, skipinitialspace=True, strict=True
            )
            for row in reader:
                line, cells = header_line + reader.line_num, [cell.strip() for cell in row]
                if numeric and separator == ";":
                    cells = [re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", cell) for cell in cells]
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


def check_columns(place: str, names: list[str]) -> None:
    if twice := next((name for name, count in Counter(names).items() if count > 1), None):
        raise InputError(f'{place} has two columns named "{twice}". Rename or remove one.')


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return re.sub(r"^'(?=\s*[-+=@])", "", cell)
