"""Whether two methods differ, and where: paired on the examples that they share."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from adaptviz.analysis.estimates import (
    LEVEL,
    Estimate,
    Sample,
    Spread,
    counted,
    joint_margins,
    large_enough,
    pooled,
)
from adaptviz.analysis.grouping import ROW_NAMES, Grouping, example_labels
from adaptviz.analysis.measures import Measure, Paired, Runs, listed
from adaptviz.analysis.series import distinct_names, distinct_runs
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The second less the first, with its 95% interval. Shares are from 0 to 1."""

    first: Estimate
    second: Estimate
    difference: float
    low: float
    high: float

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out 0."""
        return self.low > 0 or self.high < 0

    def written(self, value: float) -> str:
        """With its sign, shares in points, and enough digits to show which side of 0 the interval is on."""
        if self.first.kind == "amount":
            return ("+" if value > 0 else "") + self.first.written(value)
        scale, digits = (100, 1) if self.first.kind == "share" else (1, 2)
        nearest = scale * min(abs(self.low), abs(self.high))
        if 0 < nearest < 1:
            digits = min(max(digits, -math.floor(math.log10(nearest))), digits + 2)
        text = f"{scale * value:+.{digits}f}"
        return text.replace("-", "−") if float(text) else text[1:]

    @property
    def interval(self) -> str:
        if math.isinf(self.high):
            return "no interval"
        return f"{self.written(self.low)} to {self.written(self.high)}"

    def __str__(self) -> str:
        unit = (
            "points right"
            if self.first.unit.endswith("right")
            else "points"
            if self.first.kind == "share"
            else self.first.unit
        )
        return f"{self.written(self.difference)} {unit}".strip() + f" ({self.interval})"

    def to_json(self) -> dict[str, Any]:
        low, high = (None, None) if math.isinf(self.high) else (self.low, self.high)
        sides = {"first": self.first.to_json(), "second": self.second.to_json()}
        return {"difference": self.difference, "low": low, "high": high, "clear": self.clear} | sides


@dataclass(frozen=True, kw_only=True)
class FamilyDifference:
    """One family's differences. Of the intervals that leave out 0, 95 in 100 hold the truth, however many families there are."""

    family: str
    """As its row in the heatmap is named."""
    steps: Difference
    accuracy: Difference | None

    @property
    def clear(self) -> bool:
        return self.steps.clear or bool(self.accuracy and self.accuracy.clear)

    def __str__(self) -> str:
        """Its clear differences, or else that in steps."""
        clear = [found for found in (self.steps, self.accuracy) if found and found.clear]
        return " and ".join(map(str, clear or [self.steps]))

    def to_json(self) -> dict[str, Any]:
        accuracy = self.accuracy and self.accuracy.to_json()
        return {"family": self.family, "steps": self.steps.to_json(), "accuracy": accuracy}


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What `compare` found. Printed, it is one sentence."""

    names: tuple[str, str]
    steps: Difference
    accuracy: Difference | None
    """None without labels."""
    agreement: Difference | None
    """Of each with its own last step. Given only where `accuracy` is not."""
    cost: Difference | None
    """None unless all have costs, in one unit."""
    families: tuple[FamilyDifference, ...]
    """Those large enough to judge: the clearly different first, by their difference in steps."""
    by: Grouping
    too_small: tuple[str, ...]
    """The other families."""
    examples: int
    """How many all of the evaluations share."""
    unshared: int
    """The most that any of them has beside those."""
    in_pairs: bool = False
    """Whether each seed of the one began from the same network as a seed of the other."""

    @property
    def seeds(self) -> tuple[int, int]:
        return self.steps.first.seeds, self.steps.second.seeds

    @property
    def finding(self) -> str:
        """How they differ, without the conditions."""
        first, second = self.names
        steps, score = self.steps, self.accuracy or self.agreement
        noun = "accuracy" if self.accuracy else "agreement with the last step"
        claims, ties = [], []
        if steps.clear:
            claims.append(f"takes {'more' if steps.low > 0 else 'fewer'} steps ({_figures(steps)})")
        else:
            ties.append(f"steps ({_figures(steps)})")
        if score and score.clear:
            claims.append(f"has a {'higher' if score.low > 0 else 'lower'} {noun} ({_figures(score)})")
        elif score:
            ties.append(f"{noun} ({_figures(score)})")
        if not claims:
            return f"{second} and {first} cannot be told apart in {' or in '.join(ties)}"
        but = f", with no clear difference in {ties[0]}" if ties else ""
        return f"Against {first}, {second} {' and '.join(claims)}{but}"

    @property
    def conditions(self) -> str:
        """What was compared, and what the intervals count."""
        said = replace(self.steps.first, by_seed=()).conditions
        if self.unshared:
            said += f" that they share, leaving out {self.unshared:,}"
        ours, theirs = self.seeds
        if self.in_pairs:
            seeds = f"{ours} seeds each, in pairs that began from one network"
        elif min(ours, theirs) > 1:
            seeds = f"{ours} seeds each" if ours == theirs else f"{theirs} and {ours} seeds"
        elif ours == theirs:
            seeds = "one run each, so another seed may differ"
        else:
            seeds = f"{max(ours, theirs)} seeds against one run of {self.names[theirs == 1]}, whose own seeds may differ"
        return f"{said}, with {seeds}"

    @property
    def cost_finding(self) -> str:
        """The difference in cost, in a sentence. "" without costs."""
        if self.cost is None:
            return ""
        left_out = dict.fromkeys([*self.cost.first.left_out, *self.cost.second.left_out])
        return f"In cost, the difference is {self.cost} an example{''.join(f', not counting {part}' for part in left_out)}."

    @property
    def tally(self) -> str:
        """How many families differ, in a sentence. "" if there are no families."""
        one, several = ROW_NAMES[self.by]
        if not self.families:
            return (
                f"None of the {len(self.too_small)} {several} is large enough to judge."
                if self.too_small
                else ""
            )
        noise = "the seeds’ noise" if min(self.seeds) > 1 else "chance in the examples"
        clear = sum(family.clear for family in self.families)
        small = f" ({len(self.too_small):,} more {'is' if len(self.too_small) == 1 else 'are'} too small to judge)"
        judged = counted(len(self.families), one, several)
        return f"{clear or 'None'} of {judged} {'differ' if clear > 1 else 'differs'} beyond {noise}{small if self.too_small else ''}."

    @property
    def where(self) -> str:
        """`tally`, with the family that differs most."""
        if not (self.families and (top := self.families[0]).clear):
            return self.tally
        return f"{self.tally} They differ most on “{top.family}”: {top}, on {top.steps.first.examples:,} examples."

    def __str__(self) -> str:
        return f"{self.finding}, {self.conditions}."

    def to_json(self) -> dict[str, Any]:
        """What `adaptviz compare --json` prints."""
        measures = {
            "steps": self.steps,
            "accuracy": self.accuracy,
            "agreement": self.agreement,
            "cost": self.cost,
        }
        return {
            "sentence": str(self),
            "first": self.names[0],
            "second": self.names[1],
            "examples": self.examples,
            "unshared": self.unshared,
            "seeds": list(self.seeds),
            **{name: found and found.to_json() for name, found in measures.items()},
            "families": [family.to_json() for family in self.families],
            "too_small": list(self.too_small),
        }


def _figures(found: Difference) -> str:
    second, first = (side.written(side.value) for side in (found.second, found.first))
    if math.isinf(found.high):
        return f"{second} against {first}; one cluster gives no interval"
    unit = " points" if found.first.kind == "share" else ""
    return f"{second} against {first}, a difference of {found.interval}{unit} at {LEVEL:.0%}"


def compare(first: Runs, second: Runs, *, by: Grouping = "family") -> Verdict:
    """How `second` differs from `first`. Each is an evaluation, or a list with one for each seed.

    They are paired on the examples that all of them share, and refused if there are none. Intervals
    count the variation between seeds and between clusters of examples.

    by  what a family is: "family", "group", or the right "answer"
    """
    ours, theirs = distinct_runs(listed(first, "compare")), distinct_runs(listed(second, "compare"))
    partners = _partners(ours, theirs)
    pair = _Pair(Paired.of([*ours, *(partners or theirs)]), len(ours), bool(partners))
    if len({result.positions is None for result in pair.paired.results}) > 1:
        raise InputError(
            "One of these answers at every position and another once, so their steps are not alike."
        )
    score, names = pair.paired.score, distinct_names([ours, theirs])
    families, too_small = pair.families(by, labelled=score == "accuracy")
    return Verdict(
        names=(names[0], names[1]),
        steps=pair.overall("steps"),
        accuracy=pair.overall(score) if score == "accuracy" else None,
        agreement=pair.overall(score) if score == "agreement" else None,
        cost=None if pair.paired.lacks("cost") else pair.overall("cost"),
        families=families,
        by=by,
        too_small=too_small,
        examples=pair.paired.rows.shape[1],
        unshared=pair.paired.unshared,
        in_pairs=pair.in_pairs,
    )


def _partners(ours: list[Evaluation], theirs: list[Evaluation]) -> list[Evaluation]:
    """`theirs` in the order of `ours`, if each began from the same network as just one of those. Else none."""
    starts = [run.details.get("start") for run in ours]
    by_start = {run.details.get("start"): run for run in theirs}
    if all(starts) and 1 < len(ours) == len(theirs) == len(by_start) and set(starts) == set(by_start):
        return [by_start[start] for start in starts]
    return []


@dataclass(frozen=True)
class _Pair:
    paired: Paired
    first_runs: int
    in_pairs: bool

    def sides(self, sample: Sample) -> tuple[Sample, Sample]:
        totals, counts = (np.split(part, [self.first_runs]) for part in sample[:2])
        return Sample(totals[0], counts[0], sample.clusters), Sample(totals[1], counts[1], sample.clusters)

    def spread(self, measure: Measure, sample: Sample) -> Spread:
        spread = Spread.of(*self.sides(sample), in_pairs=self.in_pairs)
        if measure in ("steps", "cost"):
            return spread
        # Half a disagreement each way (Agresti and Min, 2005): seeing none does not show that there are none.
        return spread._replace(of_clusters=spread.of_clusters + sample.counts.sum(1).mean() ** -2)

    def difference(self, measure: Measure, sample: Sample, margin: float) -> Difference:
        first, second = (self.paired.summarise(measure, side) for side in self.sides(sample))
        gap = round(second.value - first.value, 12)  # equal means may differ in their last bit
        bound = 1 if first.kind == "share" and math.isfinite(margin) else math.inf
        low, high = max(gap - margin, -bound), min(gap + margin, bound)
        return Difference(first=first, second=second, difference=gap, low=low, high=high)

    def overall(self, measure: Measure) -> Difference:
        sample = self.paired.sample(measure)
        return self.difference(measure, sample, self.spread(measure, sample).margin())

    def families(self, by: Grouping, labelled: bool) -> tuple[tuple[FamilyDifference, ...], tuple[str, ...]]:
        labels = example_labels(self.paired.results, by)[0].to_numpy(object)[self.paired.rows[0]]
        members = {str(label): rows for label, rows in pd.Series(labels).groupby(labels).indices.items()}
        if len(members) < 2:
            return (), ()
        measures: list[Measure] = ["steps", "accuracy"] if labelled else ["steps"]
        steps, *accuracy = (self._by_family(measure, members, len(measures)) for measure in measures)
        found = [
            FamilyDifference(
                family=name, steps=steps[name], accuracy=accuracy[0].get(name) if accuracy else None
            )
            for name in steps
        ]
        found.sort(key=lambda each: (not each.steps.clear, not each.clear, -abs(each.steps.difference)))
        return tuple(found), tuple(name for name in members if name not in steps)

    def _by_family(self, measure: Measure, members: dict[str, Any], measures: int) -> dict[str, Difference]:
        whole = self.paired.sample(measure)
        parts = {name: whole.part(rows) for name, rows in members.items()}
        parts = {name: part for name, part in parts.items() if large_enough(*part.size)}
        spreads = pooled([self.spread(measure, part) for part in parts.values()])
        gaps = [second.mean - first.mean for first, second in map(self.sides, parts.values())]
        margins = joint_margins(gaps, spreads, (1 - LEVEL) / measures)
        return {
            name: self.difference(measure, part, margin)
            for (name, part), margin in zip(parts.items(), margins, strict=True)
        }


def answered_differently(first: Evaluation, second: Evaluation) -> tuple[pd.DataFrame, int]:
    """The rows of `first`'s table that `second` answers otherwise, and how many examples they share.

    `example` is the row's place, and `prediction_b` and `steps_b` are the second's.
    """
    ours, theirs = Paired.of([first, second]).rows
    other = second.table.iloc[theirs]
    both = first.table.iloc[ours].assign(
        example=ours, prediction_b=other["prediction"].array, steps_b=other["steps"].array
    )
    shown = [
        "example",
        "question",
        "image",
        "family",
        "answer",
        "prediction",
        "steps",
        "prediction_b",
        "steps_b",
    ]
    return both.loc[both["prediction"] != both["prediction_b"], shown], len(both)
