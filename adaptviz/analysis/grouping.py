"""Which heatmap row each example, or each position, belongs to."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.halting import Fixed

Grouping = Literal["family", "group", "answer", "position", "token"]
ROW_NAMES: dict[Grouping, tuple[str, str]] = {
    "family": ("family", "families"),
    "group": ("group", "groups"),
    "answer": ("right answer", "right answers"),
    "position": ("position", "positions"),
    "token": ("token", "tokens"),
}
"""What one row is, and several."""


def by_position(result: Evaluation) -> bool:
    """A text has an answer at every token, and is hardly ever right at them all."""
    return result.positions is not None and not result.positions["headline"].all()


def marks(result: Evaluation) -> "pd.Series[bool]":
    """Whether each answer given is right, or if none has a label, whether it is the last step's own guess.

    Missing where neither is known.
    """
    if result.positions is None:
        return _example_marks(result)
    unlabelled = result.accuracy is None and result.signals
    standard = result.replay(Fixed()).answered["prediction"] if unlabelled else result.answered["answer"]
    return result.answered["prediction"] == standard


def _example_marks(result: Evaluation) -> "pd.Series[bool]":
    return (
        result.table["prediction"] == result.table["last_guess"] if result.accuracy is None else result.right
    )


def groupings(results: Sequence[Evaluation]) -> list[Grouping]:
    """The ways to group that tell these results' rows apart, most telling first."""
    found: list[Grouping] = []
    if any(r.table["family"].notna().any() for r in results):
        found.append("family")
    if any(r.table["group"].fillna("").nunique() > 1 for r in results):
        found.append("group")
    if all(r.positions is not None for r in results):
        found += ["position", "token"]
    if not found:
        found.append("family")
    if any(r.answered["answer"].notna().any() for r in results):
        found.append("answer")
    return found


def of_whole_examples(results: Sequence[Evaluation], by: Grouping) -> bool:
    """Whether all of an example is in one row."""
    return by in ("family", "group") or (by == "answer" and all(r.positions is None for r in results))


def example_labels(results: Sequence[Evaluation], by: Grouping) -> "list[pd.Series[str]]":
    """For each result, the row of each of its examples."""
    if by == "answer":
        return [result.table["answer"].fillna("no right answer") for result in results]
    if by not in ("family", "group"):
        raise InputError(f"Whole examples are grouped by family, group or answer, not by {by!r}.")
    return [_family_labels(_with_names(result, results), by) for result in results]


def grouped(results: Sequence[Evaluation], by: Grouping) -> list[pd.DataFrame]:
    """For each result, what is counted: `row` (its label), `steps`, `settles`, `prediction`, `answer`, `right`
    as `marks` has it, and to find it again, `example` (its row in the table) and `position` (−1 for a whole one).

    Families and groups count examples, or a text's tokens. The other groupings count positions, where there are any.
    """
    if by not in ROW_NAMES:
        raise InputError(f"Rows are grouped by family, group, answer, position or token, not by {by!r}.")
    if not of_whole_examples(results, by):
        return [_of_answers(result, _answer_labels(result, by)) for result in results]
    return [
        _of_answers(result, labels.iloc[result.owners])
        if by_position(result)
        else _of_examples(result, labels)
        for result, labels in zip(results, example_labels(results, by), strict=True)
    ]


def _with_names(result: Evaluation, others: Sequence[Evaluation]) -> pd.DataFrame:
    """Its families, names and groups. A family that has only a number takes its name from another
    result only if that has some of the very same examples in it.
    """
    table = result.table[["family", "family_name", "group"]].fillna("")
    for other in others:
        if (table["family_name"] != "").any() or (other.table["family_name"].fillna("") == "").all():
            continue
        theirs = other.table[table.columns].fillna("").set_axis(other.ids).reindex(result.ids)
        alike = theirs[(theirs["family"] == table["family"].array).fillna(False)].groupby("family").first()
        known = {name: table["family"].map(alike[name]).astype("string") for name in alike}
        table = table.assign(**{name: column.fillna(table[name]) for name, column in known.items()})
    return table


def _family_labels(table: pd.DataFrame, by: Grouping) -> "pd.Series[str]":
    family, name, group = (table[column].astype("string") for column in ("family", "family_name", "group"))
    says_both = (name == family) | (name.str.replace(r".* ", "", regex=True) == family)  # as "digit 7"
    labels = name.where(says_both, (family + " " + name).str.strip())
    in_group = (group != "") & (labels == "" if by == "family" else True)
    labels = labels.mask(in_group, group.str.replace("_", " "))
    return labels.where(labels != "", "other examples" if (labels != "").any() else "all examples")


def _answer_labels(result: Evaluation, by: Grouping) -> "pd.Series[str]":
    answered = result.answered
    if by == "answer":
        return answered["answer"].fillna("no right answer")
    if result.positions is None:
        raise InputError(f"{result.model} gives one answer an example, so it has no positions to group.")
    if by == "token":
        return answered["name"].str.replace(r"^ | $", "␣", regex=True).str.replace("\n", "↵")
    if answered.groupby("position")["name"].nunique().max() == 1 and len(result.table) > 1:
        return answered["name"]  # as the cells of a grid
    return "position " + (answered["position"] + 1).astype("string")


def _of_examples(result: Evaluation, labels: "pd.Series[str]") -> pd.DataFrame:
    counted = result.table[["steps", "settles", "prediction", "answer"]]
    right = _example_marks(result).astype("Float64")
    return counted.assign(row=labels, right=right, example=np.arange(len(labels)), position=-1).reset_index(
        drop=True
    )


def _of_answers(result: Evaluation, labels: "pd.Series[str]") -> pd.DataFrame:
    if result.positions is None:
        return _of_examples(result, labels)
    settles = np.full(len(labels), np.nan)
    if (guess := result.signals.get("guess")) is not None:
        settles = 1 + guess.shape[1] - np.cumprod(guess[:, ::-1] == guess[:, -1:], 1).sum(1)
    counted = result.positions[["steps", "prediction", "answer", "example", "position"]]
    right = marks(result).astype("Float64")
    return counted.assign(row=labels.array, right=right, settles=pd.array(settles, "Int16")).reset_index(
        drop=True
    )
