"""The cheapest threshold that keeps a stated risk: Learn-then-Test (Angelopoulos et al., 2021,
arXiv 2110.01052), as CALM uses it for early exits (Schuster et al., 2022, arXiv 2207.07061).

Each threshold is a hypothesis, "its risk is too high", with an exact binomial test. They are tested
in a fixed order, from never stopping to stopping at once, and testing ends at the first that cannot
be rejected. So the chance of returning any threshold whose risk is too high is at most
1 − confidence, however many are tried, and whether or not the risk rises steadily. The order holds
every float32 number: the count of losses changes only at values that the data has, so those are
all that we need to visit.

Examples that share a picture or a text tend to be lost together, and are worth fewer independent
ones. The test then takes that smaller number (Kish's effective sample size), measured at the
threshold where they are most alike. This step is an approximation, which the tests check by simulation.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr

from adaptviz.analysis.estimates import Estimate, Sample, Spread, mean_of
from adaptviz.analysis.measures import left_out_of_cost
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
ENOUGH_CLUSTERS = 50
"""So many show how alike a cluster's examples are, whatever the risk."""
CAUTION = 2
"""On real photos a few hold most of the losses, so a sample often looks less alike than the world is."""


def examples_needed(risk: float, confidence: float) -> int:
    """The fewest examples that can show this risk, if none of them suffers a loss."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-risk))


def losses_allowed(examples: int, risk: float, confidence: float) -> int:
    """The largest k with P(Binomial(examples, risk) ≤ k) ≤ 1 − confidence, or −1."""
    return int((bdtr(np.arange(examples + 1), examples, risk) <= 1 - confidence).sum()) - 1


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
    observed: Estimate
    """The risk of `rule` on these examples."""
    independent: int
    """How many independent examples they are worth."""
    safe: bool
    """Whether any threshold keeps the risk. If none does, `rule` runs every step."""
    replayed: Evaluation
    full_depth: Evaluation
    warnings: list[str]

    @property
    def promise(self) -> str:
        return f"With {100 * self.confidence:g}% confidence, at most {100 * self.risk:g}% of {LOSSES[self.loss]}."

    @property
    def basis(self) -> str:
        """What the promise rests on."""
        worth = f", which are worth {self.independent:,} independent ones"
        return f"Calibrated {self.observed.conditions}{worth if self.independent < self.observed.examples else ''}."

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
            "data": self.observed.data,
            "examples": self.observed.examples,
            "clusters": self.observed.clusters,
            "independent_examples": self.independent,
            "observed_risk": self.observed.value,
            "mean_steps": self.replayed.mean_steps,
            "max_steps": self.replayed.max_steps,
            "accuracy": self.replayed.accuracy,
            "full_depth_accuracy": self.full_depth.accuracy,
            "mean_cost": self.replayed.mean_cost,
            "full_depth_cost": self.full_depth.mean_cost,
            "uncounted": left_out_of_cost(self.replayed),
            "warnings": self.warnings,
        }


def calibrate(
    evaluation: Evaluation,
    rule: type[Threshold] | Threshold = Confidence,
    risk: float = 0.05,
    confidence: float = 0.9,
    loss: Loss = "answer",
    *,
    clusters: ArrayLike | None = None,
) -> Threshold:
    """`rule` with the cheapest threshold for which, with that `confidence`, at most `risk` of new
    examples get another answer than at the last step.

    rule      a class such as `Confidence`, or an instance whose other settings are kept
    loss      "accuracy" counts only examples that are right at the last step and wrong at the stop;
              "positions" counts the share of an example's positions that change, where "answer" counts
              the whole example if any does
    clusters  one id an example, the same for those that are not independent. By default, its picture or text

    The clusters must be independent draws from those that the rule will meet. If no threshold is safe,
    the result is `Fixed()`, which runs every step. With too few examples or clusters, an `InputError`
    says how many are needed.
    """
    return _search(evaluation, rule, risk, confidence, loss, clusters).rule or Fixed()


class _Found(NamedTuple):
    tried: Threshold
    rule: Threshold | None
    losses: "_Losses"
    clusters: NDArray[np.int64]
    independent: int


def _search(
    result: Evaluation,
    kind: type[Threshold] | Threshold,
    risk: float,
    confidence: float,
    loss: Loss,
    clusters: ArrayLike | None,
) -> _Found:
    if not (0 < risk < 1 and 0 < confidence < 1):
        raise InputError(
            f"Risk and confidence are shares between 0 and 1, such as 0.05 and 0.9, not {risk:g} and {confidence:g}."
        )
    if not isinstance(result, Evaluation):
        raise InputError(f"calibrate needs an Evaluation, not {type(result).__name__}.")
    rule, losses, ids = _instance(result, kind), _Losses(result, loss), _cluster_numbers(result, clusters)
    # With `sign`, every rule stops where its signal is high.
    sign = 1 if stops_high(rule) else -1
    # As the threshold falls to the highest signal so far, the stop moves from step n + 1 to step n.
    reached = np.maximum.accumulate(sign * watched(result, rule)[:, :-1], 1)
    independent = _independent_examples(losses, reached, ids, risk, confidence)
    allowed = (shares_allowed if losses.in_shares else losses_allowed)(independent, risk, confidence)
    threshold = _cheapest(reached, losses, allowed * int(losses.judged.sum()) / independent)
    found = None if threshold is None else replace(rule, threshold=sign * threshold)
    return _Found(rule, found, losses, ids, independent)


def calibration(
    result: Evaluation,
    kind: type[Threshold] | Threshold,
    risk: float,
    confidence: float,
    loss: Loss,
    clusters: ArrayLike | None = None,
) -> Calibration:
    """`calibrate`, with its evidence."""
    tried, found, losses, ids, independent = _search(result, kind, risk, confidence, loss, clusters)
    replayed, full_depth = result.replay(found or Fixed()), result.replay(Fixed())
    suffered = losses.at(replayed.answered["steps"].to_numpy())
    warnings = []
    if found is None:
        warnings.append(
            f"No threshold of {tried.label} can be shown to keep this risk, so every step is run."
        )
    own, last = result.accuracy, full_depth.accuracy
    if own is not None and last is not None and last < own - risk:
        warnings.append(
            f"The last step is a poor standard here: it is right on {last:.1%}, and {result.rule.label} on {own:.1%}."
        )
    return Calibration(
        rule=found or Fixed(),
        risk=risk,
        confidence=confidence,
        loss=loss,
        observed=mean_of(suffered, ids, kind="share", data=result.data),
        independent=independent,
        safe=found is not None,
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


class _Losses:
    """What stopping at each step would lose."""

    def __init__(self, result: Evaluation, loss: Loss) -> None:
        if loss not in LOSSES:
            raise InputError(f"The loss is 'answer', 'accuracy' or 'positions', not {loss!r}.")
        self.owners, self.in_shares = result.owners, loss == "positions" and result.positions is not None
        self.lost: NDArray[np.bool_] = guesses(result) != guesses(result)[:, -1:]
        """[answers, N]"""
        self.judged = np.full(len(result.table), True)
        """[examples]: those that count"""
        if loss == "accuracy" and result.accuracy is None:
            raise InputError(
                "Accuracy can only be calibrated on examples with answers, and this evaluation has none. "
                "The loss “answer” needs none."
            )
        if loss == "accuracy":
            wrong = ~right_at_each_step(result)
            right_at_last = np.bincount(self.owners, wrong[:, -1]) == 0
            self.lost, self.judged = wrong & right_at_last[self.owners, None], result.right.notna().to_numpy()

    def at(self, steps: NDArray[Any]) -> NDArray[np.float64]:
        """[examples]: each one's loss from 0 to 1 with these stops [answers], or NaN if it does not count."""
        shares = np.bincount(self.owners, self.lost[np.arange(len(steps)), steps - 1]) / np.bincount(
            self.owners
        )
        return np.where(self.judged, shares if self.in_shares else shares > 0, np.nan)


def _cluster_numbers(result: Evaluation, clusters: ArrayLike | None) -> NDArray[np.int64]:
    ids = np.asarray(result.clusters if clusters is None else clusters, object)
    if ids.shape != (len(result.table),):
        raise InputError(
            f"clusters takes one id for each of the {len(result.table):,} examples, and has {ids.size:,}."
        )
    if missing := int(pd.isna(ids).sum()):
        raise InputError(f"clusters has no id for {missing:,} of the examples.")
    return pd.factorize(ids)[0]


def _independent_examples(
    losses: _Losses, reached: NDArray[np.float32], ids: NDArray[np.int64], risk: float, confidence: float
) -> int:
    """How many independent examples these are worth. Refuses if that is too few to show this risk."""
    sizes, needed = np.unique(ids[losses.judged], return_counts=True)[1], examples_needed(risk, confidence)
    examples, clusters = int(sizes.sum()), len(sizes)
    needs = f"A risk of {100 * risk:g}% with {100 * confidence:g}% confidence needs at least"
    if clusters == examples:
        if examples < needed:
            raise InputError(f"{needs} {needed:,} examples, and this evaluation has {examples:,}.")
        return examples
    worth = int(examples / _design_effect(losses, reached, ids, sizes))
    if clusters >= min(needed, ENOUGH_CLUSTERS) and worth >= needed:
        return worth
    wanted = needed if clusters < min(needed, ENOUGH_CLUSTERS) else math.ceil(clusters * needed / worth)
    raise InputError(
        f"{needs} {wanted:,} clusters, and this evaluation's {examples:,} examples are in {clusters:,}. "
        "Examples that share a picture or a text are one cluster."
    )


def _design_effect(
    losses: _Losses, reached: NDArray[np.float32], ids: NDArray[np.int64], sizes: NDArray[np.int64]
) -> float:
    """The variance of the risk, over what it would be with independent examples.

    The few losses at a safe threshold can miss the clusters that fail whole, so looser ones are tried
    too, and the largest counts, unless independent examples would show as much by chance. Where nothing
    is ever lost, each cluster counts as one example.
    """
    finite = reached[np.isfinite(reached)]
    thresholds = np.quantile(finite, np.linspace(0, 0.9, 10), method="lower") if finite.size else finite
    effects = []
    for threshold in set(thresholds):
        each = losses.at(1 + (reached < threshold).sum(1))
        if variance := np.nanvar(each):
            effects.append(Spread.of(Sample.of(each, ids)).of_clusters * sizes.sum() / variance)
    if not effects:
        return float(np.average(sizes, weights=sizes))
    by_chance = 1 + 2 * math.sqrt(2 / len(sizes))
    return float(min(CAUTION * max(effects), sizes.max())) if max(effects) > by_chance else 1.0


def _cheapest(reached: NDArray[np.float32], losses: _Losses, allowed: float) -> float | None:
    """The lowest threshold down to which the sum of the examples' losses never exceeds `allowed`."""
    lost, owners = losses.lost, losses.owners
    change = lost[:, :-1].astype(np.int8) - lost[:, 1:]
    rows, steps = change.nonzero()
    events = pd.DataFrame(
        {"example": owners[rows], "at": reached[rows, steps], "change": change[rows, steps].astype(int)}
    )
    falling = events.groupby(["example", "at"])["change"].sum().iloc[::-1]
    if losses.in_shares:
        added = falling / np.bincount(owners)[falling.index.get_level_values("example")]
    else:
        lost_after = falling.groupby("example").cumsum()
        added = (lost_after > 0).astype(int) - (lost_after - falling > 0).astype(int)
    total = added.groupby("at").sum().iloc[::-1].cumsum()
    failing = total.index[total > allowed].max() if (total > allowed).any() else -np.inf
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
