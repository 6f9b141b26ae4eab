"""Answers, labels and groups as people have them, turned into names."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.losses import IGNORED

Answers = Iterable[Any] | Mapping[Any, Any]
Label = int | str | None
"""A class number, a name, or no label."""
_SIGNS = {" ": "␣", "\n": "↵", "\t": "⇥"}


def plain(value: Any) -> Any:
    """A tensor, a NumPy value or a pandas column as Python's own numbers and lists."""
    return value.tolist() if hasattr(value, "tolist") else value


def texts(values: Iterable[Any] | str | None) -> list[str]:
    """A list of strings, also from one string alone."""
    if values is None:
        return []
    return [text_of(value) for value in ([values] if isinstance(values, str) else values)]


def text_of(value: Any) -> str:
    """Text that any file can hold, also from bytes or from a file name that is not valid Unicode."""
    encoded = value if isinstance(value, bytes) else str(plain(value)).encode(errors="backslashreplace")
    return encoded.decode(errors="backslashreplace")


def readable(name: Any) -> str:
    """The name itself, with signs for what could not be seen: all of a blank name, and control characters."""
    text = text_of(name)
    if not text.strip(" "):
        return "␣" * len(text) or "(blank)"
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _SIGNS.get(c, ascii(c)[1:-1]) for c in text)


def listed(answers: Answers) -> Sequence[Any]:
    """The names in class order, also from a dictionary of numbers to names or of names to numbers."""
    if isinstance(answers, Set) or not isinstance(answers, Iterable):
        raise InputError(
            "answers must be a list of names in class order, or a dictionary from class numbers."
        )
    if not isinstance(answers, Mapping):
        return answers if isinstance(answers, list) else list(plain(answers))
    classes = [str(number) for number in range(len(answers))]
    pairs = [(plain(key), plain(value)) for key, value in answers.items()]
    for by_number in ({str(key): name for key, name in pairs}, {str(value): name for name, value in pairs}):
        if by_number.keys() == set(classes):
            return [by_number[number] for number in classes]
    raise InputError(f"answers, as a dictionary, needs each class number from 0 to {len(answers) - 1}.")


def answer_names(answers: Answers, numbers: Iterable[int] | None = None) -> list[str]:
    """A readable name for each class. A name that is taken already gets its class's number."""
    given = listed(answers)
    names: dict[str, None] = {}
    for number, name in zip(numbers or range(len(given)), map(readable, given), strict=True):
        while name in names:
            name = f"{name} #{number}"
        names[name] = None
    return list(names)


def read_label(label: Any, classes: int) -> Label:
    """One label: a name, a whole number, a boolean or a one-hot row. −100 and NaN are no label."""
    label = plain(label)
    if isinstance(label, list | tuple):
        if len(label) == 1:
            return read_label(label[0], classes)
        if len(label) != classes or sorted(label, key=str) != [0] * (classes - 1) + [1]:
            raise InputError(
                f"A label is a name, a class number or a one-hot row of {classes}, not these {len(label)} values."
            )
        return label.index(1)
    if _is_missing(label) or label == IGNORED:
        return None
    if isinstance(label, float):
        if not label.is_integer():
            raise InputError(f"The label {label:g} is not a whole class number.")
        return int(label)
    return label if isinstance(label, int) else readable(label)


def read_labels(labels: Any, positions: int, classes: int) -> list[Label]:
    """A label for each position, from a list, a grid of them, or a string of one character each."""
    rows = plain(labels)
    if not isinstance(rows, Sequence):
        raise InputError(
            f"label needs a value for each of the {positions} positions, with {IGNORED} for none."
        )
    rows = [plain(row) for row in rows]
    if len(rows) != positions and all(isinstance(row, list | tuple) for row in rows):
        rows = [cell for row in rows for cell in row]
    if len(rows) != positions:
        raise InputError(f"label has {len(rows)} values for {positions} positions.")
    return [read_label(row, classes) for row in rows]


def label_names(
    labels: Sequence[Label], answers: Sequence[str], *, whole_list: bool
) -> tuple[list[str | None], str | None]:
    """The names that labels stand for, and any doubt about how they were read.

    A number is a class number, unless one is past the classes and all are names, as the digits 1 to 9 are.
    With the `whole_list` of classes at hand, a name also finds the one answer that differs only in case.
    """
    numbers = [label for label in labels if type(label) is int]
    outside = [number for number in numbers if not 0 <= number < len(answers)]
    known, doubt = set(answers) if labels else set(), None
    if outside and known.issuperset(map(str, numbers)):
        labels = [str(label) if type(label) is int else label for label in labels]
        if len(numbers) == 1 and any(str(n) in known and name != str(n) for n, name in enumerate(answers)):
            doubt = (
                f"The label {outside[0]} was read as a name, but a smaller one would be read as a class number, "
                "counted from 0. Give labels as text to mean the names."
            )
    elif foreign := [number for number in outside if str(number) not in known]:
        doubt = f"The label {foreign[0]} is none of the classes, so it counts as wrong. −100 means no label."
    names = [_label_name(label, answers) for label in labels]
    for unknown in {name for name in names if name is not None and whole_list} - known:
        alike = [answer for answer in answers if answer.strip().casefold() == unknown.strip().casefold()]
        if len(alike) == 1:
            names = [alike[0] if name == unknown else name for name in names]
    return names, doubt


def _label_name(label: Label, answers: Sequence[str]) -> str | None:
    if isinstance(label, bool):
        for name in answers:
            if name.lower() in (("true", "yes") if label else ("false", "no")):
                return name
    if isinstance(label, int) and 0 <= label < len(answers):
        return answers[label]
    return None if label is None else str(label)


def group_name(group: Any) -> str | None:
    """A group's name. 4.0 is the group "4", as a column with gaps gives it."""
    if isinstance(group, Tensor | np.ndarray) and math.prod(group.shape) == 1:
        group = group.item()
    group = plain(group)
    if _is_missing(group):
        return None
    if isinstance(group, float) and group.is_integer():
        return str(int(group))
    if isinstance(group, float) and float(np.float32(group)) == group:
        return str(np.float32(group))  # "0.1", and not "0.10000000149011612"
    return text_of(group)


def joined(names: Iterable[str | None]) -> str:
    """Several positions' answers or labels as one text, with "_" where there is none."""
    parts = ["_" if name is None else name for name in names]
    return ("" if all(len(part) == 1 for part in parts) else " ").join(parts)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"  # pandas' NA, without importing pandas
