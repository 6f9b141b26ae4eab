"""Data as PyTorch users have it: tensors, lists, data frames, data sets, loaders, files and folders."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor
from torch.utils import data as torch_data

from adaptviz.core import labels as names
from adaptviz.core.capabilities import ReadsData
from adaptviz.core.inputs import Wording
from adaptviz.core.model import Model
from adaptviz.core.pictures import Picture
from adaptviz.data.examples import DataFiles, Dataset, Example, Stream
from adaptviz.data.files import (
    Spelling,
    folder_dataset,
    located,
    named_pictures,
    pictures_under,
    question_dataset,
    text_dataset,
)
from adaptviz.data.records import read_record, records
from adaptviz.data.text_files import check_columns
from adaptviz.errors import InputError

FORMS = "a tensor, an array, a list, a DataFrame, a Dataset, a DataLoader, a file or a folder"
_ARRAYS = Tensor, np.ndarray
_END = object()


def read_data(
    model: Model, data: Any, *, labels: Any = None, groups: Any = None, files: DataFiles | None = None
) -> Dataset | Stream:
    """The examples in `data` for this model, with labels spelled as its answers. `Inputs` runs through them.

    `files` are further files that belong to them, such as a folder of the questions' pictures.
    """
    files = files or DataFiles()
    if isinstance(data, Dataset | Stream):
        found = data
    elif isinstance(data, str | os.PathLike):
        found = _from_files(model, replace(files, data=Path(data)))
    elif data is None:
        found = _from_files(model, files)
    else:
        if _shuffles(data) and (labels is not None or groups is not None):
            raise InputError(
                "This DataLoader changes the order, so labels= and groups= would not fit its examples. "
                "Let it yield (x, label, group), or turn its shuffling off."
            )
        found = _from_memory(model, data, files)
    if files.degrees and not (
        isinstance(model, ReadsData) and isinstance(found, Dataset) and not found.loose
    ):
        raise InputError("Only the digits of MNIST's own files can be turned.")
    if labels is not None:
        spelling, labels = Spelling(model), _column("labels", labels)
        found = _with_each(found, "labels", spelling.numbered(labels), spelling.labelled)
    if groups is not None:
        found = _with_each(found, "groups", _column("groups", groups), _grouped)
    return found


def _from_files(model: Model, files: DataFiles) -> Dataset | Stream:
    """A model's own reader has the first word, but for the forms that are the same for every model."""
    path, takes = files.data, set(model.takes)
    if path and not os.path.exists(path):  # noqa: PTH110 (it may be any text)
        hint = " Give texts as a list." if takes == {"question"} else ""
        raise InputError(f"There is no file or folder {str(path)[:200]!r}.{hint}")
    if path and not files.questions:
        if takes == {"picture", "question"}:
            files = located(files, path)
        elif "question" in takes:
            # A model whose texts are their own labels must not be given a table's.
            is_table = path.suffix.lower() == ".parquet"
            if not isinstance(model, ReadsData) or (is_table and model.expected(Wording()) is None):
                return text_dataset(model, path)
        elif path.suffix.lower() == ".npy":
            return replace(_from_memory(model, _saved_array(path), files), name=path.name)
        elif path.is_dir():
            if (pictures := pictures_under(path)) or not isinstance(model, ReadsData):
                return replace(folder_dataset(model, path, pictures), loose=True)
        else:
            return _from_records(model, path, replace(files, images=files.images or path.parent))
    if isinstance(model, ReadsData):
        return model.dataset(files)
    if files.questions and "array" in takes:
        return _from_records(model, files.questions, files)
    return question_dataset(model, files)


def _saved_array(path: Path) -> np.ndarray:
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path.name} is not a whole .npy file of numbers.") from error


def _from_records(model: Model, path: Path, files: DataFiles) -> Dataset | Stream:
    """The file is gone through once beforehand, so that a bad row is refused before any work."""

    def examples() -> Iterator[Example]:
        for place, record in records(path, numeric="array" in model.takes):
            yield read_record(record, f"{place} of {path.name}", model.takes)

    size, kinds = 0, set()
    for example in examples():
        size += 1
        kinds.add(getattr(example.source, "dtype", type(example.source)))
    spelled: Iterable[Example] = map(Spelling(model).spelled, examples())
    if {np.dtype(np.int64), np.dtype(np.float32)} <= kinds:  # a row of whole numbers among others
        spelled = (e._replace(source=e.source.astype(np.float32)) for e in spelled)
    return _gathered(model, Stream(path.name, spelled, size), files)


def _from_memory(model: Model, data: Any, files: DataFiles) -> Dataset | Stream:
    items, size = _items(data)
    spelling = Spelling(model)
    examples = (_example(model, item, number, spelling) for number, item in enumerate(items, 1))
    kind = "array" if isinstance(data, np.ndarray) else type(data).__name__
    return _gathered(model, Stream(f"your {'tensor' if kind == 'Tensor' else kind}", examples, size), files)


def _gathered(model: Model, stream: Stream, files: DataFiles) -> Dataset | Stream:
    """Texts and pictures' names are listed, as an evaluation keeps them anyway. All else stays a stream."""
    examples = iter(stream.examples)
    if (first := next(examples, None)) is None:
        raise InputError(f"There are no examples in {stream.name}.")
    if first.source is not None:
        return replace(stream, examples=chain([first], examples))
    listed = [first, *examples]
    if model.takes == ("question",):
        return Dataset(stream.name, listed)
    if odd := next((n for n, example in enumerate(listed, 1) if example.source is not None), None):
        raise InputError(f"Example {odd} is a picture itself, and example 1 a file's name. Give one kind.")
    if files.scenes:
        raise InputError("Scenes go with a file of questions.")
    return replace(named_pictures(model, stream.name, listed, files.images), loose=True)


def _items(data: Any) -> tuple[Iterable[Any], int | None]:
    """One item an example, and their number if that can be known."""
    if isinstance(data, torch_data.DataLoader):
        batched = data.batch_sampler is not None
        items = (item for batch in data for item in _unbatched(batch)) if batched else data
        return items, _loader_size(data)
    if hasattr(data, "itertuples"):  # a DataFrame, without importing pandas
        columns = list(map(str, data.columns))
        check_columns("The DataFrame", columns)
        rows = data.itertuples(index=False, name=None)
        return (dict(zip(columns, row, strict=True)) for row in rows), len(data)
    if isinstance(data, Mapping):  # of columns, or of a network's named inputs
        return _unbatched(data), len(next(iter(data.values()), ()))
    if isinstance(data, _ARRAYS):
        if not data.ndim:
            raise InputError("data needs the examples as its first axis, and this has no axis.")
        return (data[row] for row in range(len(data))), len(data)
    if isinstance(data, torch_data.IterableDataset):
        return data, None
    if isinstance(data, torch_data.Dataset) and isinstance(data, Sized):
        return (data[row] for row in range(len(data))), len(data)
    arrays = isinstance(data, tuple) and len(data) <= 3 and all(isinstance(part, _ARRAYS) for part in data)
    if arrays and len({part.ndim for part in data}) > 1:
        raise InputError("data is a tuple of arrays. Give them apart: data=x, labels=y, groups=kinds.")
    if isinstance(data, Iterable) and not isinstance(data, bytes | Set):
        return data, len(data) if isinstance(data, Sized) else None
    raise InputError(f"data is {FORMS}, not {type(data).__name__}.")


def _loader_size(loader: torch_data.DataLoader[Any]) -> int | None:
    if isinstance(loader.dataset, torch_data.IterableDataset) or not isinstance(loader.sampler, Sized):
        return None
    if loader.batch_size is None:
        return len(loader) if loader.batch_sampler is None else None
    return len(loader) * loader.batch_size if loader.drop_last else len(loader.sampler)


def _shuffles(data: Any) -> bool:
    if not isinstance(data, torch_data.DataLoader) or isinstance(data.dataset, torch_data.IterableDataset):
        return False
    sampler = getattr(data.batch_sampler, "sampler", data.sampler)
    return not isinstance(sampler, torch_data.SequentialSampler | Sequence)


def _unbatched(batch: Any) -> Iterable[Any]:
    """The examples that a loader has collated."""
    if isinstance(batch, Mapping):
        return (dict(zip(batch, row, strict=True)) for row in _rows(batch.values()))
    if isinstance(batch, list | tuple) and 0 < len(batch) <= 3 and all(map(_is_column, batch)):
        return _rows(batch)
    return list(batch)


def _rows(columns: Iterable[Any]) -> Iterable[tuple[Any, ...]]:
    parts = [list(_unbatched(column)) if isinstance(column, Mapping) else column for column in columns]
    if len({len(part) for part in parts}) > 1:
        raise InputError(f"The parts of the data have different lengths: {[len(part) for part in parts]}.")
    return zip(*parts, strict=True)


def _is_column(part: Any) -> bool:
    if isinstance(part, list | tuple):
        return len({isinstance(value, int | float) for value in part}) == 1
    return isinstance(part, Mapping) or (isinstance(part, _ARRAYS) and part.ndim > 0)


def _example(model: Model, item: Any, number: int, spelling: Spelling) -> Example:
    """From a record, or from `x`, `(x, label)` or `(x, label, group)`."""
    if isinstance(item, Mapping):
        record = read_record(item, f"Example {number}", model.takes)
        return spelling.spelled(record)
    parts = list(item) if _has_parts(item, model) else [item]
    if len(model.takes) == 2 and isinstance(parts[0], list | tuple):
        parts = [*parts[0], *parts[1:]]
    inputs, rest = dict(zip(model.takes, parts, strict=False)), parts[len(model.takes) :]
    if len(inputs) < len(model.takes) or len(rest) > 2:
        x = ", ".join(model.takes)
        raise InputError(f"Example {number} must be ({x}), ({x}, label) or ({x}, label, group).")
    question, source = inputs.get("question", ""), inputs.get("picture", inputs.get("array"))
    if not isinstance(question, str):
        raise InputError(f"Example {number} is a {type(question).__name__}, and {model.name} takes a text.")
    if source is None and model.takes != ("question",):
        raise InputError(f"Example {number} is None.")
    named = isinstance(source, str | os.PathLike)
    example = Example(str(question), str(source) if named else "", source=None if named else source)
    if rest:
        example = spelling.labelled(example, rest[0])
    return _grouped(example, rest[1]) if len(rest) > 1 else example


def _has_parts(item: Any, model: Model) -> bool:
    """A list of numbers, or of lists of them, is one array."""
    if not isinstance(item, list | tuple) or not item:
        return False
    if isinstance(item[0], (*_ARRAYS, str, bytes, os.PathLike, Mapping, Image.Image, Picture)):
        return True
    listed = [isinstance(part, list | tuple) for part in item]
    return listed[0] and (len(model.takes) == 2 or not all(listed))


def _grouped(example: Example, group: Any) -> Example:
    return example._replace(family=names.group_name(group), family_name="", group="")


def _column(name: str, values: Any) -> Any:
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(f"{name} is a list, an array or a tensor with one value an example.")
    if getattr(values, "ndim", 1) == 0:
        raise InputError(f"{name} needs one value an example, and this has no axis.")
    if hasattr(values, "to_numpy"):
        return values.to_numpy()
    return values if isinstance(values, Sized) else list(values)


def _with_each(found: Dataset | Stream, name: str, values: Any, put: Any) -> Dataset | Stream:
    """With `put(example, value)` in each example's place."""

    def check(size: int | str | None) -> None:
        if size not in (None, len(values)):
            raise InputError(f"{name} has {len(values):,} values for {size} examples.")

    def examples() -> Iterator[Example]:
        size = 0
        for example, value in zip(found.examples, chain(values, repeat(_END)), strict=False):
            if value is _END:
                check(f"more than {size}")
            size += 1
            yield put(example, value)
        check(size)

    if isinstance(found, Dataset):
        check(len(found.examples))
        return replace(found, examples=list(examples()))
    check(found.size)
    return replace(found, examples=examples())
