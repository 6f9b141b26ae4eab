"""Where each kind of example stops: the numbers behind the step heatmaps."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from adaptviz.analysis.grouping import Grouping, grouped
from adaptviz.analysis.replay import shared_examples
from adaptviz.analysis.series import distinct_names as distinct_names
from adaptviz.analysis.stops_summary import summary
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_table import natural_key
from adaptviz.errors import InputError

Order = Literal["family", "length", "steps", "difference"]
MOST_ROWS = 160
MOST_COLUMNS = 32


class Panel(NamedTuple):
    place: int
    """Which of the evaluations it shows."""
    model: str
    detail: str
    values: list[list[float | None]]
    """[rows, columns]: the percentage of the row that stops there. None in a row that it does not have."""
    examples: list[list[str | None]]
    """[rows, columns]: one of those examples' questions, or None where there is none."""
    means: list[float | None]
    """[rows]: mean steps."""
    sizes: list[int]
    """[rows]: how many examples or positions it counts."""
    accuracies: list[float | None]
    """[rows]: the percentage of them that is right."""


class Stops(NamedTuple):
    by: Grouping
    difference: bool
    rows: list[str]
    columns: list[tuple[int, int]]
    """The first and last step of each."""
    panels: list[Panel]
    notes: list[str]
    """What is left out or merged."""
    summary: str
    """How the models differ, in a sentence or two."""


def stops(
    results: Sequence[Evaluation],
    by: Grouping,
    order: Order,
    difference: bool,
    families: tuple[str, ...] = (),
) -> Stops:
    """A panel an evaluation. With `difference`, each further one less the first.

    `families` gives the rows' own order, where that is not by name.
    """
    if len(results) < 1 + difference:
        raise InputError("A difference needs two models." if difference else "Pick a model.")
    names, tables = distinct_names(results), grouped(results, by)
    means = pd.concat(
        [table.groupby("row")["steps"].mean() for table in tables], axis=1, keys=range(len(tables))
    )
    rows, notes = _rows(results, tables, means, order, families)
    last = max(r.max_steps for r in results)
    width = -(-last // MOST_COLUMNS)
    columns = [(first, min(first + width - 1, last)) for first in range(1, last + 1, width)]
    if width > 1:
        notes.append(f"Each column holds {width} steps.")
    panels = [
        _panel(place, names[place], results[place], tables[place], rows, width, len(columns))
        for place in range(len(results))
    ]
    if not all(_same_examples(results[0], other) for other in results[1:]):
        notes.append("These models were not all evaluated on the same examples.")
    if difference:
        panels = [_less(panel, panels[0]) for panel in panels[1:]]
    return Stops(by, difference, rows, columns, panels, notes, summary(names, tables, means, by))


def _same_examples(a: Evaluation, b: Evaluation) -> bool:
    return len(a.table) == len(b.table) == len(shared_examples(a, b))


def _rows(
    results: Sequence[Evaluation],
    tables: list[pd.DataFrame],
    means: pd.DataFrame,
    order: Order,
    families: tuple[str, ...],
) -> tuple[list[str], list[str]]:
    """The rows to show in their order, and a note on any others."""
    lengths = [
        t.assign(length=r.table["program_length"].array.take(t["example"]))
        for r, t in zip(results, tables, strict=True)
    ]
    counted = (
        pd.concat(lengths)
        .groupby("row")
        .agg(size=("steps", "size"), length=("length", "mean"), steps=("steps", "mean"))
    )
    places = {family: place for place, family in enumerate(families)}
    counted = counted.loc[
        sorted(counted.index, key=lambda row: (places.get(row, len(places)), natural_key(row)))
    ]
    shown = counted[counted.index.isin(counted.nlargest(MOST_ROWS, "size").index)]
    notes = []
    if len(shown) < len(counted):
        share = 1 - shown["size"].sum() / counted["size"].sum()
        notes.append(
            f"These are the {MOST_ROWS} largest of {len(counted):,} rows. The other {len(counted) - MOST_ROWS:,}, with {share:.1%} of the stops, are left out."
        )
    if order not in ("family", "length", "steps", "difference"):
        raise InputError(f"The order is family, length, steps or difference, not {order!r}.")
    if order != "family":
        shown = shown.assign(difference=means.min(axis=1) - means.max(axis=1)).sort_values(
            order, kind="stable"
        )
    return list(shown.index), notes


def _panel(
    place: int, name: str, result: Evaluation, table: pd.DataFrame, rows: list[str], width: int, columns: int
) -> Panel:
    row = pd.Index(rows).get_indexer(pd.Index(table["row"]))
    steps, example, row = (
        table["steps"].to_numpy()[row >= 0],
        table["example"].to_numpy()[row >= 0],
        row[row >= 0],
    )
    cell = row * columns + (steps - 1) // width
    counts = np.bincount(cell, minlength=len(rows) * columns).reshape(len(rows), columns)
    sizes = np.where(counts.any(1), counts.sum(1), np.nan)
    examples = np.full(counts.size, None)
    filled, first = np.unique(cell, return_index=True)
    examples[filled] = result.table["question"].iloc[example[first]].fillna("").str[:300].to_numpy(object)
    return Panel(
        place,
        name,
        f"{table['steps'].mean():.1f} mean steps",
        _listed(100 * counts / sizes[:, None]),
        examples.reshape(counts.shape).tolist(),
        _listed(np.bincount(row, steps, len(rows)) / sizes),
        counts.sum(1).tolist(),
        _listed(100 * table.groupby("row")["right"].mean().reindex(rows).to_numpy(float, na_value=np.nan)),
    )


def _less(panel: Panel, first: Panel) -> Panel:
    values, means = (
        np.array(a, float) - np.array(b, float)
        for a, b in ((panel.values, first.values), (panel.means, first.means))
    )
    return panel._replace(detail=f"minus {first.model}", values=_listed(values), means=_listed(means))


def _listed(values: np.ndarray) -> list:  # type: ignore[type-arg]
    """For JSON, which has no NaN."""
    return list(np.where(np.isnan(values), None, values.round(2)).tolist())  # type: ignore[call-overload]
