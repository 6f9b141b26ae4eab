"""A figure with its conditions, and where its interval comes from.

A mean varies for two reasons. Other examples would give another, and examples that share a picture
or a text vary together, so whole clusters are left out in turn (the jackknife). Another training
seed would give another too, and seeds are few, so their part has Student's t with Welch's degrees of
freedom. The two margins add in squares (Banerjee, 1961), which errs on the wide side.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from adaptviz.chart import amount

LEVEL = 0.95
FEWEST_EXAMPLES, FEWEST_CLUSTERS = 10, 3
"""A family or a row with fewer is too small to judge."""
Kind = Literal["share", "number", "amount"]
"""How a value is written: "42.3%", "2.60" or "1.25G"."""


def share(value: float) -> str:
    """As a percentage. Only all is "100%", and only none is "0%"."""
    if value in (0, 1):
        return f"{abs(value):.0%}"
    return f"{math.copysign(min(max(abs(value), 0.001), 0.999), value) if abs(value) < 1 else value:.1%}"


def counted(number: int, one: str, several: str = "") -> str:
    """ "one seed", or "3 seeds"."""
    return f"one {one}" if number == 1 else f"{number:,} {several or one + 's'}"


def large_enough(examples: int, clusters: int) -> bool:
    return examples >= FEWEST_EXAMPLES and clusters >= FEWEST_CLUSTERS


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A measured figure, with its 95% interval and all that it rests on. `str` gives it whole."""

    value: float
    low: float
    high: float
    """The interval has no ends where one cluster is all there is."""
    examples: int
    clusters: int
    """Examples that share a picture or a text are one."""
    kind: Kind = "number"
    unit: str = ""
    """What follows the value, such as "steps" or "right"."""
    data: str = ""
    """What it was measured on."""
    by_seed: tuple[float, ...] = ()
    """Each run's own value, where it is the mean of several."""
    left_out: tuple[str, ...] = ()
    """What was not counted, such as "reading the picture"."""

    @property
    def seeds(self) -> int:
        return len(self.by_seed) or 1

    def written(self, value: float) -> str:
        """A number on this figure's scale."""
        text = {"share": share, "amount": amount, "number": "{:.2f}".format}[self.kind](value)
        return "0.00" if text == "-0.00" else text.replace("-", "−")

    @property
    def interval(self) -> str:
        if math.isinf(self.high):
            return "no interval"
        return f"{self.written(self.low)} to {self.written(self.high)}"

    @property
    def bare(self) -> str:
        """For a table whose heading has the unit: "2.60 (2.57 to 2.63)"."""
        return f"{self.written(self.value)} ({self.interval})"

    @property
    def brief(self) -> str:
        """ "2.60 steps (2.57 to 2.63)". Show `conditions` near it."""
        return f"{self.written(self.value)} {self.unit}".strip() + f" ({self.interval})"

    @property
    def conditions(self) -> str:
        """ "on 2,557 examples in 78 clusters of gqa-check, 3 seeds; not counting the photo"."""
        said = f"on {counted(self.examples, 'example')}"
        if self.clusters < self.examples:
            said += f" in {counted(self.clusters, 'cluster')}"
        if self.data:
            said += f" ({self.data})"
        if self.seeds > 1:
            said += f", {self.seeds} seeds"
        return f"{said}; not counting {', nor '.join(self.left_out)}" if self.left_out else said

    def __str__(self) -> str:
        level = "" if math.isinf(self.high) else f"{LEVEL:.0%}: "
        return f"{self.brief.removesuffix(f'({self.interval})')}({level}{self.interval}) {self.conditions}"

    def to_json(self) -> dict[str, Any]:
        ends = {"low": None, "high": None} if math.isinf(self.high) else {}
        return vars(self) | ends


class Sample(NamedTuple):
    """What each run measured on the same examples. A run's mean is its totals' sum over its counts' sum."""

    totals: NDArray[np.float64]
    """[seeds, examples]"""
    counts: NDArray[np.float64]
    """[seeds, examples]: 1, or the number of a text's tokens; 0 where there is nothing to judge by."""
    clusters: NDArray[Any]
    """[examples]: a whole number for each."""

    @classmethod
    def of(cls, values: ArrayLike, clusters: ArrayLike | None = None) -> "Sample":
        """From a value an example [examples], or [seeds, examples]. NaN stands for none."""
        each = np.atleast_2d(np.asarray(values, np.float64))
        ids = np.arange(each.shape[1]) if clusters is None else np.asarray(clusters)
        return cls(np.nan_to_num(each), 1.0 - np.isnan(each), pd.factorize(ids, use_na_sentinel=False)[0])

    def part(self, chosen: NDArray[Any]) -> "Sample":
        return Sample(self.totals[:, chosen], self.counts[:, chosen], self.clusters[chosen])

    @property
    def by_seed(self) -> NDArray[np.float64]:
        means: NDArray[np.float64] = self.totals.sum(1) / self.counts.sum(1)
        return means

    @property
    def mean(self) -> float:
        return float(self.by_seed.mean())

    @property
    def size(self) -> tuple[int, int]:
        """The examples that count, and their clusters."""
        used = self.counts.any(0)
        return int(used.sum()), len(np.unique(self.clusters[used]))

    @property
    def freedom(self) -> float:
        """One less than the clusters, of which a few large ones count as fewer (Kish's effective number)."""
        sizes = np.bincount(self.clusters, self.counts[0])
        return max(float(sizes.sum() ** 2 / (sizes**2).sum() - 1), 1.0) if (sizes > 0).sum() > 1 else 0.0

    def shifts(self) -> NDArray[np.float64]:
        """[seeds, clusters]: how far each run's mean falls without that cluster, scaled so that the
        squares add up to the jackknife's variance.
        """
        used = self.counts.any(0)
        places = np.unique(self.clusters[used], return_inverse=True)[1]
        totals, counts = (np.array([np.bincount(places, run[used]) for run in part]) for part in self[:2])
        rest = (counts.sum(1, keepdims=True) - counts).clip(1e-12)
        shifts: NDArray[np.float64] = (totals - self.by_seed[:, None] * counts) / rest
        return shifts * math.sqrt(1 - 1 / shifts.shape[1])


class Spread(NamedTuple):
    """The variance of a mean, or of the difference of two, by its source. Each has its degrees of freedom."""

    of_clusters: float
    cluster_freedom: float
    of_seeds: float = 0.0
    """Beyond what `of_clusters` holds already."""
    seed_freedom: float = 1.0

    @classmethod
    def of(cls, sample: Sample, less: Sample | None = None, *, in_pairs: bool = False) -> "Spread":
        """Of `sample`'s mean, less that of other runs on the same examples.

        With `in_pairs`, the nth runs of the two began from one network, whose luck then cancels.
        """
        sides = [sample] if less is None else [sample, less]
        means, shifts = [side.by_seed for side in sides], [side.shifts() for side in sides]
        paired = shifts[0].mean(0) - (0 if less is None else shifts[1].mean(0))
        if in_pairs:
            means, shifts = [means[0] - means[1]], [shifts[0] - shifts[1]]
        between, doubled, weights = 0.0, 0.0, 0.0
        for mean, shift in zip(means, shifts, strict=True):
            if (seeds := len(shift)) > 1:
                variance = mean.var(ddof=1) / seeds
                between, weights = between + variance, weights + variance**2 / (seeds - 1)
                # Runs that differ by chance on each example show in both sources.
                doubled += shift.var(0, ddof=1).sum() / seeds
        freedom = between**2 / weights if weights else 1.0
        return cls(float((paired**2).sum()), sample.freedom, max(between - doubled, 0.0), freedom)

    def margin(self, level: float = LEVEL) -> float:
        """Half the interval's width."""
        if not self.cluster_freedom:
            return math.inf
        clusters, seeds = stdtrit([self.cluster_freedom, self.seed_freedom], (1 + level) / 2)
        return math.sqrt(clusters**2 * self.of_clusters + seeds**2 * self.of_seeds)


def pooled(spreads: list[Spread]) -> list[Spread]:
    """Three seeds say little of one family's noise, and among many families some agree by luck. So
    the families' mean noise counts for as many seeds again, where it is the greater.
    """
    if len(spreads) < 2:
        return spreads
    usual = float(np.mean([spread.of_seeds for spread in spreads]))
    return [
        own._replace(
            of_seeds=max(own.of_seeds, (own.of_seeds + usual) / 2), seed_freedom=2 * own.seed_freedom
        )
        for own in spreads
    ]


def joint_margins(gaps: Sequence[float], spreads: Sequence[Spread], error: float = 1 - LEVEL) -> list[float]:
    """Margins for many differences, so that on average at most `error` of those beyond theirs are there by chance.

    This is Benjamini and Hochberg's procedure, with Benjamini and Yekutieli's intervals (2005). Where
    at most one stands out, they are Bonferroni's.
    """
    marked = len(gaps)
    while True:
        margins = [spread.margin(1 - error * max(marked, 1) / len(gaps)) for spread in spreads]
        beyond = sum(abs(round(gap, 12)) > margin for gap, margin in zip(gaps, margins, strict=True))
        if beyond >= marked:
            return margins
        marked = beyond


def summarise(
    sample: Sample, *, kind: Kind = "number", unit: str = "", data: str = "", left_out: Sequence[str] = ()
) -> Estimate:
    """A sample's mean. A share must be the mean of values from 0 to 1."""
    value, margin, (examples, clusters) = sample.mean, Spread.of(sample).margin(), sample.size
    low, high = value - margin, value + margin
    if kind == "share" and clusters > 1:
        low, high = _wilson(value, margin, float(sample.counts.sum(1).mean()), clusters)
    return Estimate(
        value=value,
        low=low,
        high=high,
        examples=examples,
        clusters=clusters,
        kind=kind,
        unit=unit,
        data=data,
        by_seed=tuple(sample.by_seed.tolist()) if len(sample.totals) > 1 else (),
        left_out=tuple(left_out),
    )


def _wilson(value: float, margin: float, count: float, clusters: int) -> tuple[float, float]:
    """Wilson's interval, at the number of independent examples that would give this margin.

    Where all are right, or none, nothing shows how alike a cluster's examples are, so it counts as one.
    """
    z, variance = float(ndtri((1 + LEVEL) / 2)), value * (1 - value)
    size = min(count, variance * (z / margin) ** 2) if variance > 0 and margin else clusters
    middle, half = value + z * z / (2 * size), z * math.sqrt(variance / size + (z / (2 * size)) ** 2)
    low, high = ((middle + sign * half) / (1 + z * z / size) for sign in (-1, 1))
    return min(max(low, 0.0), value), max(min(high, 1.0), value)


def mean_of(
    values: ArrayLike,
    clusters: ArrayLike | None = None,
    *,
    kind: Kind = "number",
    unit: str = "",
    data: str = "",
    left_out: Sequence[str] = (),
) -> Estimate:
    """The mean of any value that each example has [examples], or [seeds, examples]. NaN stands for none.

    clusters  one id an example. Without them, the examples count as independent.
    """
    return summarise(Sample.of(values, clusters), kind=kind, unit=unit, data=data, left_out=left_out)
