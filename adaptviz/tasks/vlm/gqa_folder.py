"""A user's GQA folder: its questions, with their ids, and its photos."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from adaptviz.core.examples import DataFiles, Dataset, Example
from adaptviz.core.model import Model
from adaptviz.data import gqa
from adaptviz.data.question_files import picture_paths, question_dataset
from adaptviz.errors import InputError

LAYOUT = "a folder with GQA's questions.json (or testdev_balanced_questions.json) and images/"
_NAMES = ("questions.json", "testdev_balanced_questions.json", "*/testdev_balanced_questions.json")


def questions_in(folder: Path | None) -> dict[str, Example]:
    """By GQA's own ids."""
    files = [path for name in _NAMES for path in folder.glob(name)] if folder else []
    if not files:
        raise InputError(f"GQA's photos and questions are not part of adaptviz. Give {LAYOUT}.")
    return _read(files[0], files[0].stat().st_mtime_ns)


@lru_cache(1)
def _read(path: Path, _changed: int) -> dict[str, Example]:
    return dict(gqa.questions_by_id(path))


def question_texts(folder: Path) -> dict[str, str]:
    """For the Compare page, whose stored evaluations have only the ids."""
    return {name: example.question for name, example in questions_in(folder).items()}


def photos_in(folder: Path, examples: list[Example]) -> dict[str, Path]:
    """Each example's photo. GQA's own download has 148,000, so they are looked up, not listed."""
    paths = {example.image: folder / "images" / f"{Path(example.image).name}.jpg" for example in examples}
    return paths if all(path.is_file() for path in paths.values()) else picture_paths(examples, folder)


def dataset(model: Model, files: DataFiles) -> Dataset:
    """From `--questions` and `--images`, or from `--data`, a GQA folder."""
    if files.data is None or files.questions:
        return question_dataset(model, files)
    examples = list(questions_in(files.data).values())
    photos = photos_in(files.data, examples)
    return Dataset(f"GQA, {files.data.resolve().name}", examples, lambda image: model.see(photos[image]))


def example_in(folder: Path | None, row: Mapping[str, Any]) -> tuple[Path, str]:
    """The photo and the question of an evaluation's row. A shipped row has only the question's id, as `scene`."""
    question, name = row.get("question"), row.get("scene")
    if folder and isinstance(question, str) and question:
        example = Example(question, row["image"])
    elif (found := questions_in(folder).get(str(name))) is not None:
        example = found
    else:
        raise InputError(f"{folder} has no question {name}. It is in GQA's balanced test-dev split.")
    assert folder
    return photos_in(folder, [example])[example.image], example.question
