"""Large JSON files, read one entry at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson

from adaptviz.errors import InputError


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield SimpleNamespace(read=lambda size: file.read(size).encode())  # ijson wants bytes
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error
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


def has_key(path: Path, key: str, within: int = 2000) -> bool:
    """Whether the top object has `key` among its first `within` tokens."""
    with _opened(path) as file:
        tokens = zip(range(within), ijson.parse(file), strict=False)
        return any(token == ("", "map_key", key) for _, token in tokens)
