"""Which heatmap row each example, or each position, belongs to."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.halting import Fixed

Grouping = Literal["family", "group", "answer", "position", "token"]
OF_POSITIONS = ("position", "token")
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
    answered = result.answered
    if result.accuracy is not None:
        return result.right if result.positions is None else answered["prediction"] == answered["answer"]
    if result.positions is None:
        return answered["prediction"] == answered["last_guess"]
    last = result.replay(Fixed()).answered["prediction"] if result.signals else answered["answer"]
    return answered["prediction"] == last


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


def grouped(results: Sequence[Evaluation], by: Grouping) -> list[pd.DataFrame]:
    """For each result, what is counted: `row` (its label), `steps`, `prediction`, `answer`, `right`, and to
    find it again, `example` (its row in the result's table) and `position` (−1 for a whole example).

    Families and groups count examples, or a text's tokens. The other groupings count positions, where there are any.
    """
    if by in ("family", "group"):
        return [_of_examples(*pair) for pair in zip(results, example_labels(results, by), strict=True)]
    return [_of_answers(result, by) for result in results]


def example_labels(results: Sequence[Evaluation], by: Grouping) -> "list[pd.Series[str]]":
    """For each result, the row of each of its examples."""
    if by == "answer":
        return [result.table["answer"].fillna("no right answer") for result in results]
    if by not in ("family", "group"):
        raise InputError(f"Whole examples are grouped by family, group or answer, not by {by!r}.")
    return [_family_labels(table, by) for table in _with_shared_names([r.table for r in results])]


def _with_shared_names(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """A question file gives its families only numbers. They take the names that another result has for them."""
    columns = ["family_name", "group"]
    known = (
        pd.concat([t[["family", *columns]].drop_duplicates() for t in tables])
        .replace("", None)
        .groupby("family")
        .first()
    )
    named = []
    for table in tables:
        if table["image"].notna().all():  # a user's own groups of traces may be numbered alike by chance
            table = table.assign(
                **{c: table[c].replace("", None).fillna(table["family"].map(known[c])) for c in columns}
            )
        named.append(table)
    return named


def _family_labels(table: pd.DataFrame, by: Grouping) -> "pd.Series[str]":
    family, name, group = (table[column].fillna("") for column in ("family", "family_name", "group"))
    says_both = (name == family) | (name.str.replace(r".* ", "", regex=True) == family)  # as "digit 7"
    labels = name.where(says_both, (family + " " + name).str.strip())
    if by == "group":
        labels = group.str.replace("_", " ").where(group != "", labels)
    return labels.where(labels != "", "other examples" if (labels != "").any() else "all examples")


def _of_examples(result: Evaluation, labels: "pd.Series[str]") -> pd.DataFrame:
    if not by_position(result):
        return _counted(result.table, labels, result.right, np.arange(len(labels)))
    answered = result.answered
    labels = labels.iloc[result.owners].set_axis(answered.index)
    return _counted(answered, labels, answered["prediction"] == answered["answer"], result.owners)


def _of_answers(result: Evaluation, by: Grouping) -> pd.DataFrame:
    answered = result.answered
    if by == "answer":
        labels = answered["answer"].fillna("no right answer")
    elif by not in OF_POSITIONS:
        raise InputError(f"Rows are grouped by family, group, answer, position or token, not by {by!r}.")
    elif result.positions is None:
        raise InputError(f"{result.model} gives one answer an example, so it has no positions to group.")
    elif by == "token":
        labels = answered["name"].str.replace(r"^ | $", "␣", regex=True).str.replace("\n", "↵")
    elif answered.groupby("position")["name"].nunique().max() == 1 and len(result.table) > 1:
        labels = answered["name"]  # as the cells of a grid
    else:
        labels = "position " + (answered["position"] + 1).astype("string")
    return _counted(answered, labels, answered["prediction"] == answered["answer"], result.owners)


def _counted(
    table: pd.DataFrame, labels: "pd.Series[str]", right: "pd.Series[bool]", examples: NDArray[np.int64]
) -> pd.DataFrame:
    counted = table.reindex(columns=["steps", "prediction", "answer", "position"], fill_value=-1)
    return counted.assign(row=labels, right=right.astype("Float64"), example=examples).reset_index(drop=True)
