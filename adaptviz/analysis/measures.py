"""What is measured of an evaluation, and of several on the examples that they share."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptviz.analysis.estimates import Estimate, Kind, Sample, summarise
from adaptviz.analysis.grouping import by_position
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.halting import Fixed

Measure = Literal["steps", "cost", "accuracy", "agreement"]
Runs = Evaluation | Iterable[Evaluation]
"""One evaluation, or one for each seed."""


def listed(runs: object, needed_by: str) -> list[Evaluation]:
    """One evaluation will do for a list of one."""
    found: list[Any] = list(runs) if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    for each in found:
        if not isinstance(each, Evaluation):
            raise InputError(
                f"{needed_by} needs evaluations, not a {type(each).__name__}. "
                "Make one with evaluate, Evaluation.from_traces or Evaluation.load."
            )
    if not found:
        raise InputError(f"{needed_by} needs at least one evaluation, and the list is empty.")
    return found


def left_out_of_cost(result: Evaluation) -> tuple[str, ...]:
    """The work that its costs do not hold."""
    if "uncounted" not in result.details and "head_costs" in result.details:
        # Files of version 2 do not say whether their objects were seen or given.
        scenes = result.table["scene"].cat.categories
        return ("seeing the picture, if its objects were given",) if scenes.str.startswith("[").any() else ()
    return tuple(result.details.get("uncounted", ()))


def can_show_cost(results: Sequence[Evaluation]) -> bool:
    """Whether all have costs, in one unit."""
    units = {result.details.get("cost_unit", "") for result in results}
    return len(units) == 1 and all(result.mean_cost for result in results)


def _values(result: Evaluation, measure: Measure) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each example's total, and of how many answers that is. Positions count singly in steps, and a
    text's tokens in all but cost; a grid is right only as a whole.
    """
    owners, answered, ones = result.owners, result.answered, np.ones(len(result.table))
    if measure == "steps":
        return np.bincount(owners, answered["steps"]), np.bincount(owners)
    if measure == "cost":
        return np.asarray(result.spent), ones
    if by_position(result):
        last = result.replay(Fixed()).answered["prediction"] if measure == "agreement" else answered["answer"]
        same = answered["prediction"] == last
        return np.bincount(owners, same.fillna(False)), np.bincount(owners, same.notna())
    marks = (
        result.scores if measure == "accuracy" else result.table["prediction"] == result.table["last_guess"]
    )
    return marks.to_numpy(float, na_value=0), marks.notna().to_numpy()


class Paired(NamedTuple):
    """Evaluations, lined up on the examples that all of them have."""

    results: Sequence[Evaluation]
    rows: NDArray[np.int64]
    """[evaluations, shared examples]: where each stands in each table."""

    @classmethod
    def of(cls, results: Sequence[Evaluation]) -> "Paired":
        """Refuses evaluations that share none."""
        rows = shared_rows(results)
        if not rows.size:
            sets = dict.fromkeys(f"{r.model} on {r.data or f'{len(r.table):,} examples'}" for r in results)
            raise InputError(
                f"These evaluations have no example in common ({'; '.join(list(sets)[:3])}). "
                "Evaluate them on the same examples."
            )
        return cls(results, rows)

    @property
    def data(self) -> str:
        return " and ".join(dict.fromkeys(result.data for result in self.results if result.data))

    @property
    def unshared(self) -> int:
        """The most examples that any of them has beside the shared ones."""
        return max(len(result.table) for result in self.results) - int(self.rows.shape[1])

    def lacks(self, measure: Measure) -> str:
        """Why this cannot be measured, or "" if it can."""
        if measure not in get_args(Measure):
            return f"The measure is steps, cost, accuracy or agreement, not {measure!r}."
        for result in self.results:
            if measure == "cost" and not result.mean_cost:
                return f"The evaluation of {result.model} has no costs, so it can only be shown in steps."
            if measure == "agreement" and not (
                result.signals if by_position(result) else result.agreement is not None
            ):
                return f"The evaluation of {result.model} kept only its stops, so its last step is not known."
        if measure == "cost" and len({result.details.get("cost_unit", "") for result in self.results}) > 1:
            return (
                "These evaluations count their costs in different units, so only their steps can be compared."
            )
        if measure == "accuracy" and not self.sample(measure).counts.any():
            return "Accuracy needs the right answers, and these examples have none."
        return ""

    @property
    def score(self) -> Measure | None:
        """How well they do: by the labels, or without any, by each one's own last step."""
        return "accuracy" if not self.lacks("accuracy") else None if self.lacks("agreement") else "agreement"

    def sample(self, measure: Measure) -> Sample:
        """A row an evaluation. An example counts only where all of them can judge it."""
        each = [
            np.array(_values(result, measure), np.float64)[:, rows]
            for result, rows in zip(self.results, self.rows, strict=True)
        ]
        totals, counts = np.stack(each, 1)
        judged = counts.all(0)
        return Sample(totals * judged, counts * judged, self.clusters)

    @property
    def clusters(self) -> NDArray[np.int64]:
        """Of the evaluation that knows most about what its examples share."""
        each = (r.clusters.factorize()[0][rows] for r, rows in zip(self.results, self.rows, strict=True))
        fewest: NDArray[np.int64] = min(each, key=lambda numbers: len(np.unique(numbers)))
        return fewest

    def estimate(self, measure: Measure) -> Estimate:
        """With the evaluations as seeds of one model."""
        if reason := self.lacks(measure):
            raise InputError(reason)
        return self.summarise(measure, self.sample(measure))

    def summarise(self, measure: Measure, sample: Sample) -> Estimate:
        """A part of `sample(measure)`, with its conditions."""
        kind: Kind = "number" if measure == "steps" else "amount" if measure == "cost" else "share"
        first, left_out = self.results[0], list[str]()
        if measure == "steps":
            unit = "steps" if first.positions is None else "steps a position"
        elif measure == "cost":
            unit = first.details.get("cost_unit", "")
            left_out = list(dict.fromkeys(part for r in self.results for part in left_out_of_cost(r)))
        else:
            unit = "right" if measure == "accuracy" else "the same as at the last step"
            unit = f"of the positions {unit}" if by_position(first) else unit
        return summarise(sample, kind=kind, unit=unit, data=self.data, left_out=left_out)


def shared_rows(results: Sequence[Evaluation]) -> NDArray[np.int64]:
    """[evaluations, shared examples]: where each stands in each table. There may be none."""
    first, every = pd.Index(results[0].ids), [pd.Index(result.ids) for result in results]
    rows = np.array([np.arange(len(ids)) if ids.equals(first) else ids.get_indexer(first) for ids in every])
    return rows[:, (rows >= 0).all(0)]


def estimate(runs: Runs, measure: Measure = "accuracy") -> Estimate:
    """The mean `steps`, `cost`, `accuracy` or `agreement` of an evaluation, or of one for each seed.

    Its interval counts the variation between clusters, and between the seeds.
    """
    return Paired.of(listed(runs, "estimate")).estimate(measure)
