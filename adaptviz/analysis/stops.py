"""Where each kind of example stops: the numbers behind the step heatmaps."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptviz.analysis.comparison import FamilyDifference, Verdict, compare
from adaptviz.analysis.estimates import FEWEST_EXAMPLES, counted
from adaptviz.analysis.grouping import ROW_NAMES, Grouping, example_labels, grouped, of_whole_examples
from adaptviz.analysis.measures import Paired, shared_rows
from adaptviz.analysis.series import distinct_names
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_table import natural_key
from adaptviz.errors import InputError

Order = Literal["family", "length", "steps", "difference"]
Moment = Literal["steps", "settles"]
"""Where the rule stops, or the step from which the guess no longer changes."""
MOST_ROWS = 160
MOST_COLUMNS = 32


class Panel(NamedTuple):
    place: int
    """Which of the models it shows."""
    at: Moment
    model: str
    detail: str
    values: list[list[float | None]]
    """[rows, columns]: the percentage of the row that stops there. None in a row that it does not have."""
    examples: list[list[str | None]]
    """[rows, columns]: one of those examples' questions, or None where there is none."""
    means: list[float | None]
    """[rows]: mean steps."""
    sizes: list[int]
    """[rows]: how many examples or positions it counts, in each seed."""
    accuracies: list[float | None]
    """[rows]: the percentage of them that is right, or without labels, has the last step's answer."""


class Stops(NamedTuple):
    by: Grouping
    difference: bool
    rows: list[str]
    columns: list[tuple[int, int]]
    """The first and last step of each."""
    panels: list[Panel]
    notes: list[str]
    """What is left out or merged."""
    folded: str
    """The row that holds the small ones, if any."""
    runs: list[tuple[Evaluation, ...]]
    """Each model's seeds, which its panel pools."""
    tables: list[pd.DataFrame]
    """For each model, what `grouped` counted in all of its seeds. `run` says in which."""
    differing: dict[str, FamilyDifference]
    """The rows in which the first two models differ beyond chance."""

    def cell(self, place: int, row: str, first: int | None = None, at: Moment = "steps") -> pd.DataFrame:
        """What a model has in the column that begins with step `first`, or in the whole row.

        The first seed comes first, and in each seed the wrong answers.
        """
        table = self.tables[place]
        inside = table["row"] == row
        if first is not None:
            inside &= table[at].between(first, dict(self.columns)[first]).fillna(False)
        return table[inside].sort_values(["run", "right"], kind="stable")


@lru_cache(maxsize=4)
def verdict_on(first: tuple[Evaluation, ...], second: tuple[Evaluation, ...], by: Grouping) -> Verdict:
    """`compare`, remembered for the heatmaps and the page around them."""
    return compare(first, second, by=by if of_whole_examples([*first, *second], by) else "family")


def stops(
    models: Sequence[Evaluation | Sequence[Evaluation]],
    by: Grouping,
    order: Order,
    difference: bool,
    families: tuple[str, ...] = (),
    settles: bool = False,
    small: bool = False,
) -> Stops:
    """A panel for each evaluation, or list of seeds. With `difference`, each further one less the first.

    families  the rows' own order, where that is not by name
    settles   beside each panel, one of where the answers settle
    small     show the rows that are too small to judge, which are otherwise folded into one
    """
    if len(models) < 1 + difference:
        raise InputError("A difference needs two models." if difference else "Pick a model.")
    if order not in get_args(Order):
        raise InputError(f"The order is family, length, steps or difference, not {order!r}.")
    runs = [(model,) if isinstance(model, Evaluation) else tuple(model) for model in models]
    tables, names = _tables(runs, by), distinct_names(runs)
    tables, folded, notes = _folded(tables, runs, by, fold=not small)
    differing = _differing(runs, by)
    rows, left_out = _rows(tables, order, families, differing, folded)
    last = max(run.max_steps for seeds in runs for run in seeds)
    width = -(-last // MOST_COLUMNS)
    columns = [(first, min(first + width - 1, last)) for first in range(1, last + 1, width)]
    notes += left_out + [f"Each column holds {width} steps."] * (width > 1)
    firsts = [seeds[0] for seeds in runs]
    if shared_rows(firsts).shape[1] < max(len(run.table) for run in firsts):
        notes.append(
            "These models were not all evaluated on the same examples, and each panel has all of its own."
        )
    panels = []
    for place, table in enumerate(tables):
        panels.append(_panel(place, "steps", names[place], table, rows, columns))
        if settles and not difference and table["settles"].notna().all():
            panels.append(_panel(place, "settles", f"{names[place]}: answer settles", table, rows, columns))
        elif settles and not difference:
            notes.append(f"{names[place]} kept only its stops, so where its answers settle is not known.")
    if difference:
        panels = [_less(panel, panels[0]) for panel in panels[1:]]
    return Stops(by, difference, rows, columns, panels, notes, folded, runs, tables, differing)


def _tables(runs: list[tuple[Evaluation, ...]], by: Grouping) -> list[pd.DataFrame]:
    each = iter(grouped([run for seeds in runs for run in seeds], by))

    def table(seed: int, run: Evaluation) -> pd.DataFrame:
        found = next(each)
        more = {name: run.table[name].array.take(found["example"]) for name in ("question", "program_length")}
        return found.assign(run=seed, **more)

    return [pd.concat([table(*run) for run in enumerate(seeds)], ignore_index=True) for seeds in runs]


def _folded(
    tables: list[pd.DataFrame], runs: list[tuple[Evaluation, ...]], by: Grouping, fold: bool
) -> tuple[list[pd.DataFrame], str, list[str]]:
    """The tables with their small rows as one, that row's label, and a note."""
    sizes = pd.concat(
        [t["row"].value_counts() / len(seeds) for t, seeds in zip(tables, runs, strict=True)], axis=1
    )
    small = sizes.index[sizes.max(axis=1) < FEWEST_EXAMPLES]
    things = "examples" if tables[0]["position"].iloc[0] < 0 else "positions"
    if small.empty:
        return tables, "", []
    one, several = ROW_NAMES[by]
    note = f"With under {FEWEST_EXAMPLES} {things}, too small to judge: {counted(len(small), one, several)}"
    if not fold or len(small) == len(sizes):
        return tables, "", [f"{note}."]
    label = f"({counted(len(small), f'small {one}', f'small {several}')})"
    merged = [table.assign(row=table["row"].mask(table["row"].isin(small), label)) for table in tables]
    return merged, label, [f"{note}, folded into the last row."]


def _differing(runs: list[tuple[Evaluation, ...]], by: Grouping) -> dict[str, FamilyDifference]:
    if len(runs) < 2 or not of_whole_examples([*runs[0], *runs[1]], by):
        return {}
    try:
        return {found.family: found for found in verdict_on(runs[0], runs[1], by).families if found.clear}
    except InputError:  # they cannot be compared, which the notes say
        return {}


def _rows(
    tables: list[pd.DataFrame], order: Order, families: tuple[str, ...], differing: Iterable[str], folded: str
) -> tuple[list[str], list[str]]:
    """The rows to show in their order, and a note on any others."""
    means = pd.concat([table.groupby("row")["steps"].mean() for table in tables], axis=1)
    rows = (
        pd.concat(tables)
        .groupby("row")
        .agg(size=("steps", "size"), length=("program_length", "mean"), steps=("steps", "mean"))
    )
    rows = rows.assign(difference=means.min(axis=1) - means.max(axis=1), unclear=~rows.index.isin(differing))
    places = {family: place for place, family in enumerate(families)}
    rows = rows.loc[sorted(rows.index, key=lambda row: (places.get(row, len(places)), natural_key(row)))]
    shown, notes = rows[rows.index.isin(rows.nlargest(MOST_ROWS, "size").index)], []
    if len(shown) < len(rows):
        share = 1 - shown["size"].sum() / rows["size"].sum()
        notes.append(
            f"These are the {MOST_ROWS} largest of {len(rows):,} rows. The other {len(rows) - MOST_ROWS:,}, with {share:.1%} of the stops, are left out."
        )
    if order != "family":
        shown = shown.sort_values(["unclear", order] if order == "difference" else order, kind="stable")
    return sorted(shown.index, key=folded.__eq__), notes


def _panel(
    place: int, at: Moment, name: str, table: pd.DataFrame, rows: list[str], columns: list[tuple[int, int]]
) -> Panel:
    row, seeds = pd.Index(rows).get_indexer(pd.Index(table["row"])), int(table["run"].max()) + 1
    shown, row = table[row >= 0], row[row >= 0]
    steps = shown[at].to_numpy(np.int64)
    cell = row * len(columns) + (steps - 1) // columns[0][1]
    counts = np.bincount(cell, minlength=len(rows) * len(columns)).reshape(len(rows), len(columns))
    sizes = np.where(counts.any(1), counts.sum(1), np.nan)
    examples = np.full(counts.size, None)
    filled, first = np.unique(cell, return_index=True)
    examples[filled] = shown["question"].iloc[first].fillna("").str[:300].to_numpy(object)
    return Panel(
        place,
        at,
        name,
        f"{table[at].mean():.1f} mean steps" + (f", {seeds} seeds" if seeds > 1 else ""),
        _listed(100 * counts / sizes[:, None]),
        examples.reshape(counts.shape).tolist(),
        _listed(np.bincount(row, steps, len(rows)) / sizes),
        np.ceil(counts.sum(1) / seeds).astype(int).tolist(),
        _listed(100 * table.groupby("row")["right"].mean().reindex(rows).to_numpy(float, na_value=np.nan)),
    )


def _less(panel: Panel, first: Panel) -> Panel:
    values, means = (
        np.array(a, float) - np.array(b, float)
        for a, b in ((panel.values, first.values), (panel.means, first.means))
    )
    return panel._replace(detail=f"minus {first.model}", values=_listed(values), means=_listed(means))


def _listed(values: NDArray[np.float64]) -> list[Any]:
    """For JSON, which has no NaN."""
    return list(np.where(np.isnan(values), None, values.round(2)).tolist())  # type: ignore[call-overload]


def typical_example(first: Evaluation, second: Evaluation, by: Grouping, found: FamilyDifference) -> int:
    """The example of this family that shows its difference best, as its place in the first's table."""
    paired = Paired.of([first, second])
    ours, theirs = paired.rows
    steps = paired.sample("steps")
    gaps = np.diff(steps.totals / steps.counts, axis=0)[0]
    right = [run.right.to_numpy(bool, na_value=True)[rows] for run, rows in ((first, ours), (second, theirs))]
    unfit = ~(right[0] & right[1])
    if found.accuracy and not found.steps.clear:  # then it is the answers that differ
        unfit = right[1].astype(int) - right[0] != np.sign(found.accuracy.difference)
    elsewhere = example_labels([first, second], by)[0].to_numpy(object)[ours] != found.family
    # Of those that differ the right way, the nearest to the family's mean.
    wrong_way = np.sign(gaps) != np.sign(found.steps.difference)
    best = np.lexsort((abs(gaps - found.steps.difference), wrong_way, unfit, elsewhere))[0]
    return int(ours[best])
