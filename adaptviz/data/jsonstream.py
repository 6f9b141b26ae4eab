"""Large JSON files, read one entry at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson

from adaptviz.errors import InputError


def entries(path: Path, key: str | None = None) -> Iterator[Any]:
    """The items of the list under `key`; with no key, the top object's (name, value) pairs."""
    try:
        with path.open(encoding="utf-8-sig") as text:
            file = _Utf8(text)
            yield from ijson.items(file, f"{key}.item", use_float=True) if key else ijson.kvitems(file, "", use_float=True)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error
    except ijson.JSONError as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"{path.name} is not valid JSON, or is cut short ({cause}).") from error


class _Utf8:
    """ijson wants bytes, and no byte-order mark."""

    def __init__(self, text: Any) -> None:
        self.text = text

    def read(self, count: int) -> bytes:
        return str(self.text.read(count)).encode()
