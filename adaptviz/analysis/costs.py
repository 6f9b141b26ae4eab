"""What each of a model's steps costs, and what stopping early really saves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from adaptviz.analysis.estimates import amount as amount
from adaptviz.analysis.operations import Ledger, counter
from adaptviz.core.capabilities import Costs as Costs
from adaptviz.core.capabilities import CountsCosts
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.model import Model
from adaptviz.core.pictures import PictureSource
from adaptviz.core.wrap import require_model
from adaptviz.errors import InputError

SAMPLE = 3
"""An evaluation's costs are the mean over so many of its examples."""


def count_costs(model: Model, picture: PictureSource | None = None, question: str = "") -> Costs:
    """Run `model` once on this input, and count the operations of its matrix products and convolutions."""
    require_model(model)
    if picture is None and "picture" in model.takes:
        raise InputError(f"{model.name} needs a picture.")
    return _count(
        model, lambda: Perception() if picture is None else model.see(picture), model.read(question)
    )


@torch.inference_mode()
def _count(model: Model, perceive: Callable[[], Perception], wording: Wording) -> Costs:
    if isinstance(model, CountsCosts):
        return model.costs(wording)
    with counter() as counting, Ledger(counting):
        state = model.start([perceive()], [wording])
    costs = Costs([], counting.get_total_flops(), [])
    for n in range(1, model.max_steps + 1):
        with counter() as counting, Ledger(counting) as ledger:
            state, outputs = model.step(state, n)
        costs.steps.append(counting.get_total_flops())
        costs.heads.append(ledger.needed_for(outputs, without=state))
    return costs


def with_counted_costs(result: Evaluation, model: Model, perceive: Callable[[int], Perception]) -> Evaluation:
    """`result` with the mean costs of a few examples spread over it. `perceive` sees the one in a row."""
    rows = np.unique(np.linspace(0, len(result.table) - 1, SAMPLE).astype(int)).tolist()
    questions: Sequence[str] = result.table["question"].fillna("").tolist()
    try:
        counted = [_count(model, partial(perceive, row), model.read(questions[row])) for row in rows]
    except (RuntimeError, InputError) as error:  # the evaluation is done, and must not be lost over this
        warning = f"The costs could not be counted: {str(error).splitlines()[0]}"
        return replace(
            result, details=result.details | {"warnings": [*result.details.get("warnings", []), warning]}
        )
    steps, fixed, heads = (np.mean(part, 0) for part in zip(*counted, strict=True))
    if not steps.any():  # it computes outside PyTorch
        return result
    details = result.details | {"cost_unit": "FLOPs", "head_costs": heads.tolist()}
    return replace(result.with_costs(steps, fixed), details=details)


@dataclass(frozen=True, kw_only=True)
class Savings:
    """Mean costs of an example, in `unit`. Each includes `fixed`, which no stop can save."""

    unit: str
    fixed: float
    spent: float
    """Up to the stop, with an exit head at every step."""
    all_steps: float
    """Never stopping, with an exit head at every step."""
    plain: float | None
    """Never stopping, with only the last head: the same network without exits. None if that is not known."""
    steps_saved: float
    """The share of the steps that is not run."""

    @property
    def saved(self) -> float:
        """The share of the cost that is saved, against `plain` if that is known. It can be negative."""
        return 1 - self.spent / (self.plain or self.all_steps)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"saved": self.saved}

    def __str__(self) -> str:
        full = self.plain or self.all_steps
        against = "running every step" if self.plain is None else "the same network without exits"
        if self.saved < 0:
            verdict = (
                f"but costs {-self.saved:.0%} more than {against}, as it pays for an exit head at every step"
            )
        else:
            verdict = f"and {self.saved:.0%} of the cost of {against}"
        figures = f"{amount(self.spent)} against {amount(full)} {self.unit}".strip()
        before = f" {self.fixed / full:.0%} of the full cost comes before step 1." if self.fixed else ""
        return f"Stopping saves {self.steps_saved:.0%} of the steps, {verdict}: {figures} an example.{before}"


def savings(evaluation: Evaluation) -> Savings:
    """What this evaluation's stops save in cost, which is seldom what they save in steps."""
    if not isinstance(evaluation, Evaluation):
        raise InputError(f"savings needs an Evaluation, not {type(evaluation).__name__}.")
    if evaluation.costs is None or not evaluation.costs.any():
        raise InputError(
            f"This evaluation of {evaluation.model} has no costs. Give its traces costs=, or use with_costs."
        )
    all_steps = float(evaluation.costs.sum(1, np.float64).mean())
    heads = evaluation.details.get("head_costs")
    depths = evaluation.table["max_steps"].to_numpy()[evaluation.owners]
    return Savings(
        unit=evaluation.details.get("cost_unit", ""),
        fixed=float(evaluation.costs[:, 0].mean(dtype=np.float64)),
        spent=float(evaluation.mean_cost or 0),
        all_steps=all_steps,
        plain=None if heads is None else all_steps - sum(heads[:-1]),
        steps_saved=float(1 - evaluation.answered["steps"].to_numpy().sum() / depths.sum()),
    )
