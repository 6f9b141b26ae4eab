"""Large JSON files, read one entry at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import ijson

from adaptviz.errors import InputError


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


def records(path: Path, key: str) -> Iterator[Any]:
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
