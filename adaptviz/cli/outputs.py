"""Before any command runs: what it would write must not be something that it reads, or writes twice."""

import os
from argparse import Namespace
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

import adaptviz
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation
    from adaptviz.core.trace import Trace

FILES = ("save", "html", "export", "output")
"""The flags that name a file to write. Every other path on a command line is read."""
RESULTS = (".parquet", ".csv", ".html", ".trace", ".svg", ".pdf")
"""No command reads these from a folder of data, so last time's result there may be replaced."""
EXPORTS = {".csv", ".html", ".gif", ".png", ".svg", ".pdf"}
_OTHER_FORMATS = {
    "ask": {"html": EXPORTS - {".html"}},
    "evaluate": {"save": EXPORTS - {".csv"}},
    "import-dact": {"output": EXPORTS},
}
"""Suffixes under which a flag would write another format than the name says."""


def save(result: "Trace | Evaluation", path: Path) -> None:
    """In the format that the suffix names, or else in our own."""
    if path.suffix.lower() in EXPORTS:
        adaptviz.export(result, path)
    else:
        result.save(path)


def check_outputs(args: Namespace) -> None:
    """Raises `InputError` for a file that cannot be written, or whose writing would lose something."""
    flags = vars(args)
    outputs = [Path(path) for flag in FILES for path in _listed(flags.get(flag))]
    for output in outputs:
        if output.is_dir():
            raise InputError(f"Cannot write {output}: it is a folder.")
        if not output.parent.is_dir():
            raise InputError(f"Cannot write {output}: its folder does not exist.")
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
    for first, second in combinations(outputs, 2):
        if _same(first, second):
            raise InputError(f"Two outputs would both be written to {second}. Give each its own name.")
    if "models" in flags and "out" in flags and _same(args.out, args.models):
        raise InputError(f"Writing to {args.out} would overwrite the input models. Choose another --out.")


def _listed(value: object) -> list[str | Path]:
    values = value if isinstance(value, list) else [value]
    return [item for item in values if isinstance(item, str | Path)]


def _inputs(flags: dict[str, object]) -> Iterable[Path]:
    from adaptviz.core.checkpoint import SHIPPED  # loads PyTorch, which the app's start does not wait for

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
