"""What the axes of a comparison show: how hard a model worked, in steps or cost, and how well."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptviz.analysis.grouping import by_position
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.figures.base import ACCURACY, STEPS, text


def evaluations(given: object) -> list[Evaluation]:
    """What a figure was given, as a list. One evaluation will do for a list of one."""
    listed: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for each in listed:
        if not isinstance(each, Evaluation):
            raise InputError(
                f"This figure is of evaluations, not of a {type(each).__name__}. "
                "Make one with evaluate, Evaluation.from_traces or Evaluation.load."
            )
    return listed


def _costs(result: Evaluation) -> NDArray[np.float32]:
    if result.costs is None:
        raise InputError(f"The evaluation of {result.model} has no costs, so it can only be shown in steps.")
    return result.costs


def can_show_cost(results: Sequence[Evaluation]) -> bool:
    """Whether all have costs, in one unit."""
    units = {result.details.get("cost_unit", "") for result in results}
    return len(units) == 1 and all(result.mean_cost for result in results)


def cost_by_step(result: Evaluation) -> list[float]:
    """[N]: the mean cost of stopping at each step."""
    return list(_costs(result).mean(0, np.float64).cumsum()[1:].tolist())


def effort(result: Evaluation, cost: bool) -> NDArray[np.float64]:
    """[examples]: each one's cost or steps. Positions that stop on their own count by their mean."""
    if cost:
        _costs(result)
        return np.asarray(result.spent)
    return np.bincount(result.owners, result.answered["steps"]) / np.bincount(result.owners)


def cost_title(results: Sequence[Evaluation], lead: str = "Mean cost") -> str:
    """With the costs' unit, which must be one."""
    units = {result.details.get("cost_unit", "") for result in results}
    if len(units) > 1:
        raise InputError(
            "These evaluations count their costs in different units, so only their steps can be compared."
        )
    return f"{lead} ({text(*units)})" if any(units) else lead


def effort_title(results: Sequence[Evaluation], cost: bool) -> str:
    if cost:
        return cost_title(results)
    return STEPS if all(result.positions is None for result in results) else "Mean steps of a position"


def judged(result: Evaluation, standard: Evaluation | None = None) -> "pd.Series[bool]":
    """Whether each answer is right, or else whether it is the one that `standard` gives."""
    wanted = standard.answered["prediction"] if standard else result.answered["answer"]
    each = result.answered["prediction"] == wanted
    return each if result.positions is None or by_position(result) else each.groupby(result.owners).min()


def accuracy_title(results: Sequence[Evaluation]) -> str:
    return "Positions right (%)" if any(map(by_position, results)) else ACCURACY
