"""What a command writes must be writable, and never something that it reads or writes twice."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import adaptviz
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation
    from adaptviz.core.trace import Trace

FILES = ("save", "html", "export", "output")
"""The flags that name a file to write. Every other path on a command line is read."""
FOLDERS = ("out", "runs")
RESULTS = (".parquet", ".csv", ".html", ".trace", ".svg", ".pdf")
"""In a folder of data these may be last time's result, so only `guarding` can tell whether they are read."""
EXPORTS = {".csv", ".html", ".gif", ".png", ".svg", ".pdf"}
_OTHER_FORMATS = {
    "ask": {"html": EXPORTS - {".html"}},
    "evaluate": {"save": EXPORTS - {".csv"}},
    "import-dact": {"output": EXPORTS},
}
"""Suffixes under which a flag would write another format than the name says."""
_guarded: dict[tuple[int, int], Path] = {}
_read: list[Path] = []


def save(result: "Trace | Evaluation", path: Path) -> None:
    """In the format that the suffix names, or else in our own."""
    _refuse_what_was_read()  # a reader may have taken the first refusal for a file to leave out
    if path.suffix.lower() in EXPORTS:
        adaptviz.export(result, path)
    else:
        result.save(path)


def check_outputs(args: Namespace) -> None:
    """Raises `InputError` for a file that cannot be written, or whose writing would lose something."""
    flags = vars(args)
    outputs = _outputs(args)
    for output in outputs:
        if not output.parent.is_dir():
            raise InputError(f"Cannot write {output}: its folder does not exist.")
        _check_writable(output)
        for source in _inputs(flags):
            if _same(output, source):
                raise InputError(f"Writing {output} would overwrite the input {source}. Choose another name.")
            if _is_data_in(output, source):
                raise InputError(
                    f"Writing {output} would overwrite an input in {source}. Choose another name."
                )
    for flag, refused in _OTHER_FORMATS.get(flags.get("command_name", ""), {}).items():
        if flags[flag] and flags[flag].suffix.lower() in refused:
            raise InputError(
                f"Cannot write {flags[flag]}: --{flag} does not make {flags[flag].suffix} files here."
            )
    exported = flags.get("export", flags.get("output") if flags.get("command_name") == "export" else None)
    for path in map(Path, _listed(exported)):
        if path.suffix.lower() not in EXPORTS:
            raise InputError(
                f"Cannot export to {path}: its name must end in one of {', '.join(sorted(EXPORTS))}."
            )
    for folder in (Path(path) for flag in FOLDERS for path in _listed(flags.get(flag))):
        nearest = next(part for part in (folder, *folder.absolute().parents) if part.exists())
        _check_writable(nearest / "a result")
    for first, second in combinations(outputs, 2):
        if _same(first, second):
            raise InputError(f"Two outputs would both be written to {second}. Give each its own name.")
    if "models" in flags and "out" in flags and _same(args.out, args.models):
        raise InputError(f"Writing to {args.out} would overwrite the input models. Choose another --out.")


@contextmanager
def guarding(args: Namespace) -> Iterator[None]:
    """Around a command. Should it open one of its outputs for reading, however it came by the name, it is refused there."""
    _guarded.update({_identity(path): path for path in _outputs(args) if path.is_file()})
    if _guarded:
        _listen()
    try:
        yield
    finally:
        _guarded.clear()
        _read.clear()


@cache
def _listen() -> None:
    def on_open(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _guarded and not arguments[2] & os.O_WRONLY:
            with suppress(OSError):
                if output := _guarded.get(_identity(arguments[0])):
                    _read.append(output)
                    _refuse_what_was_read()

    sys.addaudithook(on_open)


def _refuse_what_was_read() -> None:
    if _read:
        raise InputError(
            f"Writing {_read[0]} would overwrite an input: this command reads it. Choose another name."
        )


def _identity(file: Any) -> tuple[int, int]:
    status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    return status.st_dev, status.st_ino


def _check_writable(path: Path) -> None:
    from adaptviz.core.storage import check_writable  # loads PyTorch, which the app's start does not wait for

    check_writable(path)


def _outputs(args: Namespace) -> list[Path]:
    return [Path(path) for flag in FILES for path in _listed(getattr(args, flag, None))]


def _listed(value: object) -> list[str | Path]:
    values = value if isinstance(value, list) else [value]
    return [item for item in values if isinstance(item, str | Path)]


def _inputs(flags: dict[str, object]) -> Iterable[Path]:
    from adaptviz.core.checkpoint import SHIPPED

    yield SHIPPED
    for flag, value in flags.items():
        if flag in (*FILES, "question", "command_name"):
            continue
        for item in _listed(value):
            # A model may be given as file.py:factory, or as hf:FOLDER.
            names = {str(item), str(item).rpartition(":")[0], str(item).partition(":")[2]}
            yield from (Path(name) for name in names if os.path.exists(name))  # noqa: PTH110 (any text)


def _same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def _is_data_in(file: Path, folder: Path) -> bool:
    if not (folder.is_dir() and file.exists()) or file.resolve().suffix.lower() in RESULTS:
        return False
    if file.resolve().is_relative_to(folder.resolve()):
        return True
    # A folder of data is often made of links to files, or to folders, that lie elsewhere.
    return any(_same(file, entry) for pattern in ("*", "*/*") for entry in folder.glob(pattern))
