"""What each of a model's steps costs, and what stopping early really saves."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from adaptviz.analysis.estimates import Estimate, Sample, summarise
from adaptviz.analysis.measures import left_out_of_cost
from adaptviz.analysis.operations import Ledger, OperationCounter
from adaptviz.chart import amount
from adaptviz.core.capabilities import Costs, CountsCosts
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.model import Model
from adaptviz.core.pictures import PictureSource
from adaptviz.core.wrap import require_model
from adaptviz.errors import InputError

SAMPLES = {5: 0.002, 9: 0.01, 17: 0.02, 33: 1.0}
"""So many examples are counted, if that leaves their mean with no larger a relative error than this."""
PERCEPTION = "seeing the picture"


def count_costs(model: Model, picture: PictureSource | None = None, question: str = "") -> Costs:
    """Run `model` once on this input, and count the operations of its matrix products and convolutions.

    A warning names any kernel whose operations cannot be counted.
    """
    require_model(model)
    if picture is None and "picture" in model.takes:
        raise InputError(f"{model.name} needs a picture.")
    costs, left_out = _count(
        model, lambda: Perception() if picture is None else model.see(picture), model.read(question)
    )
    if left_out:
        warnings.warn(f"These costs leave out {' and '.join(sorted(left_out))}.", stacklevel=2)
    return costs


@torch.inference_mode()
def _count(
    model: Model, perceive: Callable[[], Perception], wording: Wording, like: Costs | None = None
) -> tuple[Costs, set[str]]:
    """With the work that is not in them. Steps that cost the same in `like` are counted only once."""
    if isinstance(model, CountsCosts):
        return model.costs(wording), set()
    with OperationCounter() as counting, Ledger(counting):
        perception = perceive()
        seen = perception.picture or counting.get_total_flops() or "picture" not in model.takes
        state = model.start([perception], [wording])
    costs, kernels = Costs([], counting.get_total_flops(), []), counting.uncounted
    kinds = list(zip(like.steps, like.heads, strict=True) if like else range(model.max_steps))
    for n, first in enumerate(map(kinds.index, kinds), 1):
        if first < n - 1:
            state, _ = model.step(state, n)
            costs.steps.append(costs.steps[first])
            costs.heads.append(costs.heads[first])
            continue
        with OperationCounter() as counting, Ledger(counting) as ledger:
            state, outputs = model.step(state, n)
        costs.steps.append(counting.get_total_flops())
        costs.heads.append(ledger.needed_for(outputs, without=state))
        kernels |= counting.uncounted
    return costs, {f"the operations in {kernel}" for kernel in kernels} | (set() if seen else {PERCEPTION})


def with_counted_costs(result: Evaluation, model: Model, perceive: Callable[[int], Perception]) -> Evaluation:
    """`result` with each example's costs. `perceive` sees the one in a row.

    Counting is slow, so it takes examples from the shortest text to the longest, and the others get
    the costs that their length predicts.
    """
    questions = result.table["question"].fillna("")
    words, letters = questions.str.count(r"\w+|[^\w\s]").to_numpy(float), questions.str.len().to_numpy(float)
    # Attention grows with the square of a text's length, and long words are several tokens.
    lengths = np.stack([np.ones(len(words)), words, letters, words**2], 1)
    by_length, counted, left_out = np.lexsort((letters, words)), dict[int, list[float]](), set[str]()
    longest = None
    try:
        for size, precision in SAMPLES.items():
            for row in by_length[np.linspace(len(lengths) - 1, 0, size).astype(int)].tolist():
                if row not in counted:
                    costs, missed = _count(
                        model, partial(perceive, row), model.read(questions.iloc[row]), longest
                    )
                    longest = longest or costs
                    counted[row] = [costs.fixed, *costs.steps, *costs.heads]
                    left_out |= missed
            each, error = _predicted(lengths, counted)
            if error <= precision or (
                size > 5 and len(lengths) < 10 * size
            ):  # it must not outlast the evaluation
                break
    except (RuntimeError, InputError) as failure:  # the evaluation is done, and must not be lost over this
        return _warned(result, f"The costs could not be counted: {str(failure).splitlines()[0]}")
    paid, heads = np.split(each, [1 + model.max_steps], axis=1)
    if not paid[:, 1:].any():
        unknown = sorted(left_out - {PERCEPTION})  # without any, it computes outside PyTorch
        return (
            _warned(result, f"The costs could not be counted: {', '.join(unknown)}.") if unknown else result
        )
    details = {
        "cost_unit": "FLOPs",
        "head_costs": heads.mean(0).tolist(),
        "uncounted": sorted(left_out),
        "costs_counted": len(counted),
        "cost_error": error,
    }
    return replace(result, costs=paid.astype(np.float32), details=result.details | details)


def _predicted(lengths: NDArray[np.float64], counted: dict[int, list[float]]) -> tuple[NDArray[Any], float]:
    """Every example's costs, and the standard error of their mean as a share of it."""
    rows, known = list(counted), np.array(list(counted.values()), np.float64)
    weights, _, terms, _ = np.linalg.lstsq(lengths[rows], known)
    fitted = lengths @ weights
    missed = (fitted[rows] - known).sum(1)
    each = fitted.clip(known.min(0), 2 * known.max(0))
    each[:, np.ptp(known, axis=0) == 0] = known[0, np.ptp(known, axis=0) == 0]
    each[rows] = known
    unseen = 1 - len(rows) / len(lengths)
    variance = unseen * (missed**2).sum() / max(len(rows) - terms, 1) / len(rows)
    return each, round(float(np.sqrt(variance) / max(each.sum(1).mean(), 1)), 4)


def _warned(result: Evaluation, warning: str) -> Evaluation:
    return replace(
        result, details=result.details | {"warnings": [*result.details.get("warnings", []), warning]}
    )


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
    estimate: Estimate
    """`saved`, with its interval, its examples, and the work that is not counted in it."""
    method: str
    """How the costs were found, where not every example was counted."""

    @property
    def saved(self) -> float:
        """The share of the cost that is saved, against `plain` if that is known. It can be negative."""
        return self.estimate.value

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"saved": self.saved, "estimate": self.estimate.to_json()}

    def __str__(self) -> str:
        full, found = self.plain or self.all_steps, self.estimate
        against = "running every step" if self.plain is None else "the same network without exits"
        caveat = f", not counting {', nor '.join(found.left_out)}" if found.left_out else ""
        if self.saved <= -0.005:
            verdict = f"but costs {-self.saved:.0%} more than {against}{caveat}, as it pays for an exit head at every step"
        elif self.saved < 0.005:
            verdict = f"and costs the same as {against}{caveat}"
        else:
            verdict = f"and {self.saved:.0%} of the cost of {against}{caveat}"
        figures = f"{amount(self.spent)} against {amount(full)} {self.unit}".strip()
        sentences = [f"Stopping saves {self.steps_saved:.0%} of the steps, {verdict}: {figures} an example."]
        if self.fixed >= 0.005 * full:
            sentences.append(f"Of that full cost, {self.fixed / full:.0%} comes before step 1.")
        return " ".join([*sentences, f"The saving is {replace(found, left_out=())}{self.method}."])


def savings(evaluation: Evaluation) -> Savings:
    """What this evaluation's stops save in cost, which is seldom what they save in steps."""
    if not isinstance(evaluation, Evaluation):
        raise InputError(f"savings needs an Evaluation, not {type(evaluation).__name__}.")
    spent, details = evaluation.spent, evaluation.details
    if evaluation.costs is None or spent is None or not evaluation.costs.any():
        raise InputError(
            f"This evaluation of {evaluation.model} has no costs. Give its traces costs=, or use with_costs."
        )
    all_steps, heads = evaluation.costs.sum(1, np.float64), details.get("head_costs")
    full = all_steps if heads is None else all_steps * (1 - sum(heads[:-1]) / all_steps.mean())
    sample = Sample((full - spent)[None], full[None], evaluation.clusters.factorize()[0])
    # A saving may be negative, so it is written as a share but has the interval of any mean.
    saved = replace(
        summarise(sample, data=evaluation.data, left_out=left_out_of_cost(evaluation)), kind="share"
    )
    depths = evaluation.table["max_steps"].to_numpy()[evaluation.owners]
    return Savings(
        unit=details.get("cost_unit", ""),
        fixed=float(evaluation.costs[:, 0].mean(dtype=np.float64)),
        spent=float(spent.mean()),
        all_steps=float(all_steps.mean()),
        plain=None if heads is None else float(full.mean()),
        steps_saved=float(1 - evaluation.answered["steps"].to_numpy().sum() / depths.sum()),
        estimate=saved,
        method=_method(details) if heads else "",
    )


def _method(details: dict[str, Any]) -> str:
    if "costs_counted" not in details:  # a file of version 2
        return "; its costs are the mean of three of them"
    if error := details.get("cost_error", 0):
        return f"; costs are counted on {details['costs_counted']} of them, and are good to {max(2 * error, 0.01):.0%}"
    return ""
