"""Where each family of questions stops: the numbers behind the step heatmaps."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError

Order = Literal["family", "length", "steps"]
MOST_ROWS = 160


class Panel(NamedTuple):
    place: int
    """Which of the evaluations it shows."""
    model: str
    detail: str
    values: list[list[float | None]]
    """[rows, steps]: the percentage of the row's questions that stop there. None in a row without any."""
    examples: list[list[str | None]]
    """[rows, steps]: one of those questions, or None where there is none."""


class Stops(NamedTuple):
    rows: list[str]
    steps: int
    panels: list[Panel]


def row_labels(result: Evaluation, folded: bool) -> "pd.Series[str]":
    """The heatmap row that each question belongs to."""
    family, name, group = (result.table[column].fillna("") for column in ("family", "family_name", "group"))
    labels = (family + " " + name.where(name != family, "")).str.strip()
    labels = group.str.replace("_", " ").where(group != "", labels) if folded else labels
    return labels.where(labels != "", "all questions")


def _rows(table: pd.DataFrame, order: Order) -> list[str]:
    grouped = table.assign(key=table["family"].fillna("").str.rjust(6, "0")).groupby("row")
    rows = grouped.agg(
        family=("key", "min"),
        length=("program_length", "mean"),
        steps=("steps", "mean"),
        size=("steps", "size"),
    )
    return list(rows.nlargest(MOST_ROWS, "size").sort_values([order, "family"]).index)


def stops(results: Sequence[Evaluation], folded: bool, order: Order, difference: bool) -> Stops:
    """A panel an evaluation. With `difference`, each further one less the first."""
    if len(results) < 1 + difference:
        raise InputError("A difference needs two models." if difference else "Pick a model.")
    columns = ["question", "family", "program_length", "steps"]
    tables = [r.table[columns].assign(row=row_labels(r, folded)) for r in results]
    rows, steps = _rows(pd.concat(tables), order), range(1, max(r.max_steps for r in results) + 1)
    shares, panels = [], []
    for place, (result, table) in enumerate(zip(results, tables, strict=True)):
        cells = table.groupby(["row", "steps"])["question"]
        counts = cells.size().unstack().reindex(index=rows, columns=steps).fillna(0)
        shares.append(100 * counts.div(counts.sum(axis=1), axis=0))
        values = (shares[-1] - shares[0] if difference else shares[-1]).round(1).to_numpy().tolist()
        examples = cells.first().fillna("").str[:300].to_dict()
        panels.append(
            Panel(
                place,
                result.model,
                f"less {results[0].model}" if difference else f"{result.mean_steps:.1f} mean steps",
                [[None if pd.isna(value) else value for value in row] for row in values],
                [[examples.get((row, step)) for step in steps] for row in rows],
            )
        )
    return Stops(rows, len(steps), panels[int(difference) :])
