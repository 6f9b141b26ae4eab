"""A user's GQA folder: its questions, with their ids and types, and its photos."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from adaptviz import InputError
from adaptviz.data import Example, gqa, picture_paths

LAYOUT = "a folder with GQA's questions.json (or testdev_balanced_questions.json) and images/"
OURS = "our groups"
"""The `group` of questions to which GQA gives no type."""
_FILES = ("questions.json", "testdev_balanced_questions.json", "*/testdev_balanced_questions.json")
_CLOSED = r"^(is|are|was|were|do|does|did|has|have|can|could)\b"
_WORDINGS = {
    "is there": r"^(is|are) there\b|^do you see\b",
    "left or right": r"\bwhich side\b|\bleft or\b|\bright or\b",
    "this or that": r"\bor\b",
    "yes or no": _CLOSED,
    "what color": r"\b(what|which) (is the )?colou?r\b",
    "what material": r"\bmade (of|from)\b|\bmaterial\b",
    "who": r"^who\b",
    "where or how": r"^(where|how)\b",
    "which kind": r"^which\b|\b(kind|type) of\b",
    "what": "",
}
"""A question is in the first group whose pattern it has."""


def questions_in(folder: Path | None) -> dict[str, Example]:
    """By GQA's own ids. A question with no type is put into one of our groups by its wording."""
    files = [path for name in _FILES for path in folder.glob(name)] if folder else []
    if not files:
        raise InputError(f"GQA's photos and questions are not part of adaptviz. Give {LAYOUT}.")
    return _read(files[0], files[0].stat().st_mtime_ns)


@lru_cache(1)
def _read(path: Path, _changed: int) -> dict[str, Example]:
    return {name: e if e.family else _grouped(e) for name, e in gqa.questions_by_id(path)}


def _grouped(example: Example) -> Example:
    group = next(name for name, found in _WORDINGS.items() if re.search(found, example.question.lower()))
    return example._replace(family=f"ours: {group}", family_name=f"ours: {group}", group=OURS)


def photos_in(folder: Path, examples: list[Example]) -> dict[str, Path]:
    """Each example's photo. GQA's own download has 148,000, so they are looked up, not listed."""
    paths = {example.image: folder / "images" / f"{Path(example.image).name}.jpg" for example in examples}
    return paths if all(path.is_file() for path in paths.values()) else picture_paths(examples, folder)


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
