"""The cheapest threshold that keeps a stated risk: Learn-then-Test (Angelopoulos et al., 2021,
arXiv 2110.01052), as CALM uses it for early exits (Schuster et al., 2022, arXiv 2207.07061).

Each threshold is a hypothesis, "its risk is too high", with an exact binomial test. They are tested
in a fixed order, from never stopping to stopping at once, and testing ends at the first that cannot
be rejected. So the chance of returning any threshold whose risk is too high is at most
1 − confidence, however many are tried, and whether or not the risk rises steadily. The order holds
every float32 number: the count of losses changes only at values that the data has, so those are
all that we need to visit.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_replay import guesses, right_at_each_step, stops_high, watched
from adaptviz.errors import InputError
from adaptviz.halting import Confidence, Fixed, Signal
from adaptviz.halting.thresholds import Threshold

Loss = Literal["answer", "accuracy", "positions"]
LOSSES: dict[Loss, str] = {
    "answer": "new examples like these get another answer than at full depth",
    "accuracy": "new examples like these lose an answer that is right at full depth",
    "positions": "a new example's positions, on average, get another answer than at full depth",
}


def examples_needed(risk: float, confidence: float) -> int:
    """The fewest examples that can show this risk, if none of them suffers a loss."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-risk))


def losses_allowed(examples: int, risk: float, confidence: float) -> int:
    """The largest k with P(Binomial(examples, risk) ≤ k) ≤ 1 − confidence, or −1."""
    k = np.arange(1, examples + 1)
    ratios = np.log((examples - k + 1) / k) + math.log(risk) - math.log1p(-risk)
    log_mass = examples * math.log1p(-risk) + np.cumsum([0, *ratios])
    return int((np.logaddexp.accumulate(log_mass) <= math.log1p(-confidence)).sum()) - 1


def shares_allowed(examples: int, risk: float, confidence: float) -> float:
    """The largest sum of losses from 0 to 1 that passes the Hoeffding–Bentkus test of Learn-then-Test."""
    share = np.linspace(0, risk, 1001)[1:]
    divergence = share * np.log(share / risk) + (1 - share) * np.log((1 - share) / (1 - risk))
    hoeffding = examples * share[-examples * divergence <= math.log1p(-confidence)].max(initial=0)
    return max(float(hoeffding), losses_allowed(examples, risk, 1 - (1 - confidence) / math.e))


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A calibrated rule, with what it does on the examples that it was calibrated on."""

    rule: Threshold
    risk: float
    confidence: float
    loss: Loss
    examples: int
    observed: float
    """The risk of `rule` on these examples."""
    safe: bool
    """Whether any threshold keeps the risk. If none does, `rule` runs every step."""
    replayed: Evaluation
    full_depth: Evaluation
    warnings: list[str]

    @property
    def promise(self) -> str:
        return f"With {100 * self.confidence:g}% confidence, at most {100 * self.risk:g}% of {LOSSES[self.loss]}."

    @property
    def code(self) -> str:
        """The rule as one would write it in Python."""
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.rule.parameters.items())
        return f"{type(self.rule).__name__}({arguments})"

    def to_json(self) -> dict[str, Any]:
        """What `adaptviz calibrate --json` prints."""
        return {
            "model": self.replayed.model,
            "rule": self.rule.name,
            "parameters": self.rule.parameters,
            "threshold": self.rule.threshold,
            "risk": self.risk,
            "confidence": self.confidence,
            "loss": self.loss,
            "examples": self.examples,
            "observed_risk": self.observed,
            "mean_steps": self.replayed.mean_steps,
            "max_steps": self.replayed.max_steps,
            "accuracy": self.replayed.accuracy,
            "full_depth_accuracy": self.full_depth.accuracy,
            "mean_cost": self.replayed.mean_cost,
            "full_depth_cost": self.full_depth.mean_cost,
            "warnings": self.warnings,
        }


def calibrate(
    evaluation: Evaluation,
    rule: type[Threshold] | Threshold = Confidence,
    risk: float = 0.05,
    confidence: float = 0.9,
    loss: Loss = "answer",
) -> Threshold:
    """`rule` with the cheapest threshold for which, with that `confidence`, at most `risk` of new
    examples get another answer than at the last step.

    rule   a class such as `Confidence`, or an instance whose other settings are kept
    loss   "accuracy" counts only examples that are right at the last step and wrong at the stop;
           "positions" counts the share of an example's positions that change, where "answer" counts
           the whole example if any does

    The examples must be independent draws from those that the rule will meet. If no threshold is safe,
    the result is `Fixed()`, which runs every step. With too few examples, an `InputError` says how
    many are needed.
    """
    return calibration(evaluation, rule, risk, confidence, loss).rule


def calibration(
    result: Evaluation, kind: type[Threshold] | Threshold, risk: float, confidence: float, loss: Loss
) -> Calibration:
    """`calibrate`, with its evidence."""
    if not (0 < risk < 1 and 0 < confidence < 1):
        raise InputError(
            f"Risk and confidence are shares between 0 and 1, such as 0.05 and 0.9, not {risk:g} and {confidence:g}."
        )
    if not isinstance(result, Evaluation):
        raise InputError(f"calibrate needs an Evaluation, not {type(result).__name__}.")
    rule = _instance(result, kind)
    lost, examples = _lost(result, loss)
    if examples < examples_needed(risk, confidence):
        raise InputError(
            f"A risk of {100 * risk:g}% with {100 * confidence:g}% confidence needs at least "
            f"{examples_needed(risk, confidence):,} examples, and this evaluation has {examples:,}."
        )
    in_shares = loss == "positions" and result.positions is not None
    allowed = (shares_allowed if in_shares else losses_allowed)(examples, risk, confidence)
    # With `sign`, every rule stops where its signal is high.
    sign = 1 if stops_high(rule) else -1
    signal = sign * watched(result, rule)
    threshold = _cheapest(signal, lost, result.owners, allowed, in_shares)
    found = Fixed() if threshold is None else replace(rule, threshold=sign * threshold)
    replayed, full_depth = result.replay(found), result.replay(Fixed())
    stopped = lost[np.arange(len(lost)), replayed.answered["steps"].to_numpy() - 1]
    shares = np.bincount(result.owners, stopped) / np.bincount(result.owners)
    warnings = []
    if threshold is None:
        warnings.append(f"No threshold of {rule.label} can be shown to keep this risk, so every step is run.")
    own, last = result.accuracy, full_depth.accuracy
    if own is not None and last is not None and last < own - risk:
        warnings.append(
            f"The last step is a poor standard here: it is right on {last:.1%}, and {result.rule.label} on {own:.1%}."
        )
    return Calibration(
        rule=found,
        risk=risk,
        confidence=confidence,
        loss=loss,
        examples=examples,
        observed=float((shares if in_shares else shares > 0).sum() / examples),
        safe=threshold is not None,
        replayed=replayed,
        full_depth=full_depth,
        warnings=warnings,
    )


def _instance(result: Evaluation, kind: type[Threshold] | Threshold) -> Threshold:
    if isinstance(kind, Threshold):
        return kind
    if not (isinstance(kind, type) and issubclass(kind, Threshold)):
        raise InputError(
            f"{getattr(kind, 'label', kind)} has no threshold to calibrate. Give a rule such as adaptviz.Confidence."
        )
    if kind is not Signal:
        return kind(threshold=1)
    if len(result.named_signals) != 1:
        names = ", ".join(result.named_signals) or "none"
        raise InputError(
            f"Say which signal to calibrate, as in Signal(signal=...). This evaluation has: {names}."
        )
    return Signal(signal=result.named_signals[0], threshold=0)


def _lost(result: Evaluation, loss: Loss) -> tuple[NDArray[np.bool_], int]:
    """Whether stopping at each step is a loss [answers, N], and the number of examples that count."""
    if loss not in LOSSES:
        raise InputError(f"The loss is 'answer', 'accuracy' or 'positions', not {loss!r}.")
    guess = guesses(result)
    if loss != "accuracy":
        return guess != guess[:, -1:], len(result.table)
    if result.accuracy is None:
        raise InputError(
            "Accuracy can only be calibrated on examples with answers, and this evaluation has none."
        )
    wrong = ~right_at_each_step(result)
    right_at_last = np.bincount(result.owners, wrong[:, -1]) == 0
    return wrong & right_at_last[result.owners, None], int(result.right.count())


def _cheapest(
    signal: NDArray[np.float32],
    lost: NDArray[np.bool_],
    owners: NDArray[np.int64],
    allowed: float,
    in_shares: bool,
) -> float | None:
    """The lowest threshold down to which the sum of the examples' losses never exceeds `allowed`."""
    # As the threshold falls to the highest signal so far, the stop moves from step n + 1 to step n.
    reached = np.maximum.accumulate(signal[:, :-1], 1)
    change = lost[:, :-1].astype(np.int8) - lost[:, 1:]
    rows, steps = change.nonzero()
    events = pd.DataFrame(
        {"example": owners[rows], "at": reached[rows, steps], "change": change[rows, steps].astype(int)}
    )
    falling = events.groupby(["example", "at"])["change"].sum().iloc[::-1]
    if in_shares:
        added = falling / np.bincount(owners)[falling.index.get_level_values("example")]
    else:
        lost_after = falling.groupby("example").cumsum()
        added = (lost_after > 0).astype(int) - (lost_after - falling > 0).astype(int)
    losses = added.groupby("at").sum().iloc[::-1].cumsum()
    failing = losses.index[losses > allowed].max() if (losses > allowed).any() else -np.inf
    passing = reached[(reached > failing) & np.isfinite(reached)]
    if not passing.size:
        return None
    return _shortest(np.maximum(failing, passing.min() - 1), passing.min())


def _shortest(above: np.float32, up_to: np.float32) -> float:
    """The number of fewest digits in (above, up_to]. All of them give the same stops."""
    for digits in range(60):
        nearest = round(float(up_to), digits)
        for number in (nearest, round(nearest - 10.0**-digits, digits)):
            if above < np.float32(number) <= up_to or np.float32(number) == up_to:
                return number if digits else int(number)
    return float(up_to)
