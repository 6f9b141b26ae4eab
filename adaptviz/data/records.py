"""Examples from records with named columns: CLEVR's, GQA's or VQA's JSON, JSON Lines, CSV or Parquet."""

import ast
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from adaptviz.core import labels
from adaptviz.data import text_files
from adaptviz.data.examples import Example, answer_text
from adaptviz.errors import InputError

NAMES = {
    "question": ("question", "prompt", "text", "sentence"),
    "picture": ("image_filename", "image", "imageId", "picture", "file_name", "image_path", "img"),
    "answer": ("answer", "label", "labels", "target", "class", "multiple_choice_answer"),
    "references": ("references", "answers"),
    "family_index": ("question_family_index",),
    "family": ("family",),
    "family_name": ("family_name",),
    "template": ("template_filename",),
    "types": ("types",),
    "group": ("group", "groups"),
    "program": ("program", "semantic", "program_length"),
    "number": ("id", "idx", "index", "", "Unnamed: 0", "__index_level_0__"),
}
"""What a record's fields may be called, whatever their case, spaces and underscores. The first present wins."""
RECORDS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet")
_BOTH = ("picture", "question")


def read_questions(path: Path, takes: Collection[str] = _BOTH) -> list[Example]:
    """`path` is a file, or a folder of JSON files as GQA has. Each record needs what the model `takes`."""
    examples: list[Example] = []
    for file in sorted(path.glob("*.json")) if path.is_dir() else [path]:
        examples += (read_record(record, f"{place} of {file.name}", takes) for place, record in records(file))
    if not examples:
        what = "questions" if len(takes) > 1 else "examples"
        columns = " and ".join(
            f'"{NAMES[part][1 if part == "picture" else 0]}"' for part in sorted(takes)[::-1]
        )
        raise InputError(
            f"{path.name} has no {what}. It needs JSON records, or a CSV header and rows, with {columns}."
        )
    return examples


def records(path: Path, *, numeric: bool = False) -> Iterator[tuple[str, Any]]:
    """Each record, after the words by which a user can find it. `numeric` is for a table of numbers."""
    if path.suffix.lower() == ".parquet":
        return ((f"Row {n}", record) for n, record in enumerate(_parquet_rows(path), 1))
    with text_files.open_text(path) as file:
        is_json = path.suffix.lower() in RECORDS[:3] or file.read(1000).lstrip().startswith(("{", "["))
    if is_json:
        return (
            (f"Record {n}", record) for n, record in enumerate(text_files.json_records(path, "questions"), 1)
        )
    known = {_plain(name) for field, names in NAMES.items() for name in names if field != "number"}
    rows = text_files.csv_rows(path, lambda name: _plain(name) in known, numeric=numeric)
    return ((f"Line {n}", row) for n, row in rows)


def _parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    import pyarrow as pa  # slow to load, and seldom needed
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            for batch in pq.ParquetFile(file).iter_batches(256):
                yield from batch.to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is not a Parquet file, or is cut short.") from error


def read_record(record: object, place: str, takes: Collection[str] = _BOTH) -> Example:
    """One record as an example. A refusal begins with `place`."""
    if isinstance(record, str) and list(takes) == ["question"]:
        return Example(record, "")
    if isinstance(record, list) and "array" in takes:
        return Example("", "", source=_array({"0": record}, place))
    record = record if isinstance(record, Mapping) else {}
    found, others = _columns(tuple(record), "array" in takes)
    fields = {field: record[key] for field, key in found.items() if not _is_blank(record[key])}
    if "array" in takes and "picture" not in found:
        return _example(fields)._replace(source=_array({key: record[key] for key in others}, place))
    for needed in ["picture" if part == "array" else part for part in takes]:
        if needed not in found and len(takes) == 1 and len(others) == 1:
            fields |= {} if _is_blank(record[others[0]]) else {needed: record[others[0]]}
        if needed not in fields or (needed == "question" and not isinstance(fields[needed], str | int)):
            names = " or ".join(f'"{name}"' for name in NAMES[needed][:3])
            listed = ", ".join(map(str, list(record)[:8]))
            advice = f" Its columns are {listed}: give one of them that name." if needed not in found else ""
            raise InputError(f"{place} has no text under {names}.{advice if record else ''}")
    return _example(fields)


def _plain(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name)).lower()


@lru_cache(maxsize=64)
def _columns(keys: tuple[str, ...], numeric: bool) -> tuple[dict[str, str], list[str]]:
    """The key of each field that is there, and the keys that are no field's."""
    spelled = {_plain(key): key for key in keys}
    names = dict(NAMES)
    if numeric and "x" not in spelled:  # beside an x, a y may as well be a coordinate
        names["answer"] += ("y",)
    found = {field: [spelled[n] for n in map(_plain, names[field]) if n in spelled] for field in names}
    taken = {key for field, keys in found.items() for key in (keys if field == "number" else keys[:1])}
    return {field: keys[0] for field, keys in found.items() if keys}, [k for k in keys if k not in taken]


def _is_blank(value: object) -> bool:
    if isinstance(value, str | list):
        return not value
    return (isinstance(value, float | None) and (value is None or value != value)) or type(
        value
    ).__name__ == "NAType"


def _array(columns: dict[str, Any], place: str) -> Any:
    """One number a column; or one column of arrays; or a network's named inputs."""
    values = [_listed(value) for value in columns.values()]
    if values and all(isinstance(value, Tensor | np.ndarray | list) and np.ndim(value) for value in values):
        return values[0] if len(values) == 1 else dict(zip(columns, values, strict=True))
    if not values:
        raise InputError(f"{place} has no column of numbers beside its label and group.")
    numbers = [_number(value, name, place) for name, value in zip(columns, values, strict=True)]
    return np.array(numbers, np.int64 if all(type(number) is int for number in numbers) else np.float32)


def _number(value: Any, column: str, place: str) -> float:
    has_comma = isinstance(value, str) and "," in value
    if has_comma and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", value):
        raise InputError(
            f'{place} has {value!r} under "{column}", whose comma may mark thousands or decimals. Write it without one.'
        )
    with suppress(ValueError, TypeError):
        if isinstance(value, str):
            decimal_comma = has_comma and re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", value)
            text = value.replace(",", ".") if decimal_comma else value
            value = int(text) if re.fullmatch(r"-?\d{1,18}", text) else float(text)
        if np.isfinite(number := float(value)):
            return int(value) if isinstance(value, int | np.integer) else number
    raise InputError(
        f'{place} has {str(value)[:40]!r} under "{column}", where the model needs a number. '
        'If that column is no input, name it "label" or "group", or remove it.'
    )


def _listed(value: Any) -> Any:
    """A CSV file holds a list as its text."""
    if isinstance(value, str) and value.startswith("[") and len(value) < 10**6:
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return ast.literal_eval(value)
    return value


def _label(value: object) -> str:
    """A data frame writes the whole numbers of a column with gaps as 2.0, and NumPy as 2.0e+00."""
    text = unicodedata.normalize("NFKC", str(labels.plain(value))).strip()
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?\d\d?", text) and float(text).is_integer():
        return str(int(float(text)))
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", text)


def _answers(fields: dict[str, Any]) -> tuple[str | None, tuple[Any, ...]]:
    """The one answer, and all of them where there are several. VQA wraps each in a record."""
    given = labels.plain(_listed(fields.get("references", fields.get("answer"))))
    if not isinstance(given, list | tuple):
        return None if given is None or given == -100 or given == "-100" else answer_text(_label(given)), ()
    several = tuple(each.get("answer") if isinstance(each, dict) else each for each in given)
    texts = Counter(
        answer_text(_label(each)) for each in several if isinstance(each, str) or len(several) == 1
    )
    return texts.most_common(1)[0][0] if texts else None, several if len(several) > 1 else ()


def _example(fields: dict[str, Any]) -> Example:
    family: str | int | None = None
    name, group = str(fields.get("family_name", "")), _label(fields.get("group", ""))
    index = _label(fields.get("family_index", ""))
    if isinstance(types := fields.get("types"), dict):  # GQA's
        family, group = types.get("detailed"), types.get("structural") or ""
        name = types.get("detailed") or ""
    elif "template" in fields:  # CLEVR's generator counts families from 0 in each template file
        group = Path(str(fields["template"])).stem
        family = name = f"{group} {index}".strip()
    elif index:  # only CLEVR's own column holds the numbers that stand for its families
        family = int(index) if index.isdecimal() else index
    elif "family" in fields:
        family = _label(fields["family"])
    elif group:
        family, group = group, ""
    picture = fields.get("picture", "")
    if isinstance(picture, dict):  # as Hugging Face's data sets store one
        picture = picture.get("bytes") or picture.get("path") or ""
    if isinstance(picture, float | np.integer):
        picture = _label(picture)
    named = isinstance(picture, str | int | os.PathLike)
    answer, references = _answers(fields)
    return Example(
        str(fields.get("question", "")),
        str(picture).strip() if named else "",
        answer,
        family,
        name,
        group,
        _length(fields.get("program")),
        references,
        None if named else picture,
    )


def _length(program: object) -> int | None:
    if isinstance(program, list):
        return len(program) or None
    return int(text) if program is not None and (text := _label(program)).isdecimal() else None
