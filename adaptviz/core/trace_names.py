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


def texts(values: Iterable[Any] | str) -> list[str]:
    """A list of strings, also from one string alone."""
    return [values] if isinstance(values, str) else [str(plain(value)) for value in values]


def readable(name: Any) -> str:
    """The name itself, with signs for what could not be seen: all of a blank name, and control characters."""
    text = name.decode(errors="backslashreplace") if isinstance(name, bytes) else str(plain(name))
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


def label_name(label: Label, answers: Sequence[str]) -> str | None:
    """The name that a label stands for. A number that is no class is taken as a name."""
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
    return str(int(group) if isinstance(group, float) and group.is_integer() else group)


def joined(names: Iterable[str | None]) -> str:
    """Several positions' answers or labels as one text, with "_" where there is none."""
    parts = ["_" if name is None else name for name in names]
    return ("" if all(len(part) == 1 for part in parts) else " ").join(parts)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"  # pandas' NA, without importing pandas
