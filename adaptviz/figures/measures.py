"""What the axes of a comparison show: how hard a model worked, in steps or cost, and how well."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptviz.analysis.grouping import by_position
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.figures.compare import cost_by_step as cost_by_step


def _costs(result: Evaluation) -> NDArray[np.float32]:
    if result.costs is None:
        raise InputError(f"The evaluation of {result.model} has no costs, so it can only be shown in steps.")
    return result.costs


def can_show_cost(results: Sequence[Evaluation]) -> bool:
    """Whether all have costs, in one unit."""
    units = {result.details.get("cost_unit", "") for result in results}
    return len(units) == 1 and all(result.mean_cost for result in results)


def effort(result: Evaluation, cost: bool) -> NDArray[np.float64]:
    """[examples]: each one's cost or steps. Positions that stop on their own count by their mean."""
    if cost:
        _costs(result)
        return np.asarray(result.spent)
    return np.bincount(result.owners, result.answered["steps"]) / np.bincount(result.owners)


def judged(result: Evaluation, standard: Evaluation | None = None) -> "pd.Series[bool]":
    """Whether each answer is right, or else whether it is the one that `standard` gives."""
    wanted = standard.answered["prediction"] if standard else result.answered["answer"]
    each = result.answered["prediction"] == wanted
    return each if result.positions is None or by_position(result) else each.groupby(result.owners).min()
