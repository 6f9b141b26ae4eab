"""Questions from a file: CLEVR's JSON, GQA's JSON, a JSON list, JSON Lines or CSV."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from adaptviz.core.examples import Example
from adaptviz.core.examples import answer_text as answer_text
from adaptviz.data import jsonstream, spreadsheet
from adaptviz.errors import InputError

NAMES = {
    "question": ("question", "prompt", "text"),
    "picture": ("image_filename", "image", "imageId", "picture", "file_name", "image_path"),
    "answer": ("answer", "label"),
    "family": ("question_family_index", "family"),
    "family_name": ("family_name",),
    "template": ("template_filename",),
    "types": ("types",),
    "group": ("group",),
    "program": ("program", "semantic", "program_length"),
}
"""What a record's fields may be called, whatever their case, spaces and underscores. The first present wins."""
_BOTH = ("picture", "question")


def read_questions(path: Path, takes: Collection[str] = _BOTH) -> list[Example]:
    """`path` is a file, or a folder of JSON files as GQA has. Each record needs what the model `takes`."""
    examples: list[Example] = []
    for file in sorted(path.glob("*.json")) if path.is_dir() else [path]:
        examples += (
            read_record(record, f"{place} of {file.name}", takes) for place, record in _records(file)
        )
    if not examples:
        raise InputError(
            f'{path.name} has no questions. It needs JSON records, or a CSV header and rows, with "question" and "image".'
        )
    return examples


def read_record(record: object, place: str, takes: Collection[str] = _BOTH) -> Example:
    """One record of such a file. A refusal begins with `place`."""
    fields = _fields(record)
    for needed in takes:
        if not isinstance(fields.get(needed), str | int):
            names = " or ".join(f'"{name}"' for name in NAMES[needed][:3])
            raise InputError(f"{place} has no text under {names}.")
    return _example(fields)


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record, after the words by which a user can find it."""
    with jsonstream.open_text(path) as file:
        is_json = path.suffix.lower() in (".json", ".jsonl") or file.read(1000).lstrip().startswith(
            ("{", "[")
        )
    if is_json:
        return (
            (f"Question {n}", record) for n, record in enumerate(jsonstream.records(path, "questions"), 1)
        )
    known = {_plain(name) for names in NAMES.values() for name in names}
    return ((f"Line {n}", row) for n, row in spreadsheet.rows(path, lambda name: _plain(name) in known))


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


@lru_cache(maxsize=64)
def _keys_by_field(keys: tuple[str, ...]) -> dict[str, str]:
    spelled = {_plain(key): key for key in keys}
    found = {
        field: [spelled[n] for n in map(_plain, names) if n in spelled] for field, names in NAMES.items()
    }
    return {field: keys[0] for field, keys in found.items() if keys}


def _fields(record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        return {}
    found = _keys_by_field(tuple(record))
    return {field: record[key] for field, key in found.items() if record[key] not in (None, "")}


def _label(value: object) -> str:
    """A data frame writes the whole numbers of a column with gaps as 2.0, and NumPy as 2.0e+00."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?\d\d?", text) and float(text).is_integer():
        return str(int(float(text)))
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", text)


def _example(fields: dict[str, Any]) -> Example:
    family: str | int | None = _label(fields["family"]) if "family" in fields else None
    name, group = str(fields.get("family_name", "")), str(fields.get("group", ""))
    if isinstance(types := fields.get("types"), dict):  # GQA's
        family, group = types.get("detailed"), types.get("structural") or ""
        name = types.get("detailed") or ""
    elif "template" in fields:  # CLEVR's generator counts families from 0 in each template file
        group = Path(str(fields["template"])).stem
        family = name = f"{group} {family or ''}".strip()
    elif isinstance(family, str) and family.isdecimal():
        family = int(family)
    return Example(
        str(fields.get("question", "")),
        str(fields.get("picture", "")).strip(),
        answer_text(_label(fields["answer"])) if "answer" in fields else None,
        family,
        name,
        group,
        _length(fields.get("program")),
    )


def _length(program: object) -> int | None:
    if isinstance(program, list):
        return len(program) or None
    return int(text) if (text := _label(program)).isdecimal() else None
