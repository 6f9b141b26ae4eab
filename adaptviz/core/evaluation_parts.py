"""Joining the arrays of examples that came in any order, and differ in their steps and positions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptviz.halting import Rule


@dataclass
class Part:
    """What is known of one example or batch. Arrays have a row an answer, but for `costs`, which has one an example."""

    signals: dict[str, NDArray[Any]] = field(default_factory=dict)
    outcomes: list[NDArray[np.int32]] = field(default_factory=list)
    positions: dict[str, Any] | None = None
    costs: NDArray[np.float32] | None = None


def joined_parts(
    parts: Sequence[Part], order: NDArray[np.int64], steps: int, rules: Sequence[Rule]
) -> dict[str, Any]:
    """An Evaluation's `positions`, `signals`, `outcomes` and `costs`, with the examples in `order`.

    A signal or a cost that some examples lack is left out.
    """
    positions, rows = None, order
    if tables := [part.positions for part in parts if part.positions]:
        positions = pd.DataFrame(
            {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        )
        positions["example"] = np.repeat(np.argsort(order), [len(table["steps"]) for table in tables])
        rows = positions["example"].to_numpy().argsort(kind="stable")
        positions = positions.iloc[rows].reset_index(drop=True)
    shared = [name for name in parts[0].signals if all(name in part.signals for part in parts)]
    outcomes = zip(*(part.outcomes for part in parts), strict=False)
    costs = [part.costs for part in parts if part.costs is not None]
    return {
        "positions": positions,
        "signals": {
            name: _stacked([part.signals[name] for part in parts], steps, "edge")[rows] for name in shared
        },
        "outcomes": [
            (rule, np.concatenate(arrays)[rows]) for rule, arrays in zip(rules, outcomes, strict=False)
        ],
        "costs": _stacked(costs, 1 + steps, "constant")[order] if len(costs) == len(order) else None,
    }


def _stacked(arrays: list[NDArray[Any]], width: int, padding: Literal["edge", "constant"]) -> NDArray[Any]:
    """One under the other, where the shorter are padded."""
    return np.concatenate(
        [a if a.shape[1] == width else np.pad(a, ((0, 0), (0, width - a.shape[1])), padding) for a in arrays]
    )
