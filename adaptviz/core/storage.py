"""Versioned files: tensors in safetensors, with one JSON header that says what they are."""

import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from adaptviz.errors import InputError

Source = str | Path | bytes
HEADER_KEY = "adaptviz"
VERSIONS = {"trace": 3, "checkpoint": 2, "evaluation": 3, "study": 1, "training run": 2, "resume file": 1}


def read_bytes(source: Source, most: int = -1) -> bytes:
    """The content itself, or a file's: all of it, or its first `most` bytes."""
    if isinstance(source, bytes):
        return source
    try:
        with Path(source).open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error


def _neighbour(path: str | Path) -> Path:
    """A name in the same folder that no other save, of any thread or process, uses."""
    return Path(path).with_name(f".{secrets.token_hex(8)}.partial")


def check_writable(path: str | Path) -> None:
    """Refuse, before the work, a path that a save would fail on."""
    if Path(path).is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    try:
        (trial := _neighbour(path)).touch()
        trial.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A neighbouring file to write, which then takes the place of `path`. A failure leaves the old content whole.

    If the old file cannot be replaced, as on Windows while it is open, the new one is kept beside it.
    """
    check_writable(path)
    partial = _neighbour(path)
    try:
        yield partial
        try:
            partial.replace(path)
        except OSError as error:
            kept = partial.rename(Path(path).with_stem(f"{Path(path).stem}-{secrets.token_hex(3)}"))
            raise InputError(f"Cannot replace {path}: {error.strerror}. The new file is {kept}.") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: str | Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def _listed(value: Any) -> Any:
    """NumPy's and PyTorch's values, as JSON has them."""
    if not hasattr(value, "tolist"):
        raise InputError(
            f"A {type(value).__name__} cannot be saved: give numbers, text, lists or dictionaries."
        )
    return value.tolist()


def stamp(kind: str, header: Mapping[str, Any]) -> str:
    return json.dumps({"format": kind, "version": VERSIONS[kind], **header}, default=_listed)


def check_stamp(kind: str, text: str | bytes | None) -> dict[str, Any]:
    """The header in `text`, if it is of this kind and of a version that we can read."""
    try:
        header: dict[str, Any] = json.loads(text or "")
        found, version = header.pop("format"), int(header.pop("version"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"This is not an adaptviz {kind}: it has no adaptviz header.") from error
    if found != kind:
        raise InputError(f"This is an adaptviz {found} file, where a {kind} file is needed.")
    if version > VERSIONS[kind]:
        raise InputError(
            f"This {kind} has format version {version}, and this adaptviz reads up to "
            f"{VERSIONS[kind]}. Upgrade adaptviz to open it."
        )
    return header


@contextmanager
def intact(kind: str) -> Iterator[None]:
    """Around code that takes a file's fields on trust."""
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"This {kind} is damaged ({type(error).__name__}: {cause}).") from error


def pack(kind: str, header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> bytes:
    own = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    return safetensors.torch.save(own, {HEADER_KEY: stamp(kind, header)})


def unpack(kind: str, source: Source) -> tuple[dict[str, Any], dict[str, Tensor]]:
    content = read_bytes(source)
    try:
        tensors = safetensors.torch.load(content)
    except SafetensorError as error:
        raise InputError(
            f"This is not a whole adaptviz {kind}: it is cut short, or another kind of file."
        ) from error
    return check_stamp(kind, header_text(content)), tensors


def header_text(content: bytes) -> str | None:
    """Our header in a safetensors file, which the library reads only from a path."""
    length = int.from_bytes(content[:8], "little")
    try:
        return str(json.loads(content[8 : 8 + length])["__metadata__"][HEADER_KEY])
    except (ValueError, KeyError, TypeError):
        return None
