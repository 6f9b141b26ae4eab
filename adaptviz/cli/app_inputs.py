"""`adaptviz --model ... FILE_OR_FOLDER ...`: what the app opens with. What is refused stops it from starting."""

from collections.abc import Sequence
from pathlib import Path

from adaptviz.cli.named_model import named_model
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.model import Model
from adaptviz.core.training_run import TrainingRun
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.tasks.opening import open_file
from adaptviz.ui.model_lookup import page_of
from adaptviz.ui.opened import CommandLine

SUFFIXES = (".parquet", ".trace", ".safetensors", ".run")
MOST_FILES = 200
"""From one folder."""


def read_inputs(into: CommandLine, models: Sequence[str], paths: Sequence[Path]) -> None:
    """Models come first, since their code may define a rule that the files use."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} is neither a command nor a file or folder (see adaptviz --help).")
    for name in models:
        model = named_model(name)
        key = model.name
        if key in into.things or (key in registry.shipped_cards() and model is not registry.load(key)):
            key = f"{key} ({name})"
        into.things[key] = model
        into.model = into.model or key
    for path in paths:
        if path.is_dir():
            _read_folder(into, path)
            continue
        try:
            _read_file(into, path, path.name)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    into.first_page = _first_page(into)


def _first_page(inputs: CommandLine) -> str:
    """Where the user sees what they named: their evaluations, or else their model, or else their files."""
    things = inputs.things.values()
    if any(isinstance(thing, Evaluation) for thing in things):
        return "Compare"
    if isinstance(model := inputs.things.get(inputs.model), Model):
        return "" if page_of(model) == "Ask" else page_of(model)
    if things and all(isinstance(thing, TrainingRun) for thing in things):
        return "Training"
    return "Open" if things or inputs.skipped else ""


def _read_file(into: CommandLine, path: Path, name: str) -> None:
    into.things[str(path) if name in into.things else name] = open_file(path)


def _read_folder(into: CommandLine, folder: Path) -> None:
    """Our files in it and in its subfolders, one level down. It may also be a folder of data."""
    into.folders.append(folder)
    found = sorted(path for level in ("*", "*/*") for path in folder.glob(level) if path.suffix in SUFFIXES)
    if len(found) > MOST_FILES:
        raise InputError(f"{folder} has {len(found)} files to open, and the limit is {MOST_FILES}.")
    for path in found:
        try:
            _read_file(into, path, path.relative_to(folder).as_posix())
        except InputError as error:
            into.skipped.append(f"{path} is left out. {error}")
