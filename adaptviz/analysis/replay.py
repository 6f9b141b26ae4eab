"""Comparisons made from stored steps, with no model."""

from functools import lru_cache

import pandas as pd

from adaptviz.core.evaluation import Evaluation
from adaptviz.halting import Confidence, Entropy, Fixed, Patience
from adaptviz.halting.thresholds import Threshold

_THRESHOLDS: dict[type[Threshold], tuple[float, ...]] = {
    Confidence: (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999),
    Entropy: (0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001),
}


@lru_cache(maxsize=8)
def sweeps(result: Evaluation) -> dict[str, list[tuple[float, float, float]]]:
    """For each threshold rule: (threshold, mean steps, accuracy) over its useful range."""
    last = result.max_steps
    ranges = _THRESHOLDS | {
        Patience: tuple(range(1, min(last, 6) + 1)),
        Fixed: tuple(range(1, last + 1, 1 + last // 24)),
    }
    return {
        rule.label: [
            (t, (r := result.replay(rule(threshold=t))).mean_steps, r.accuracy or 0.0) for t in thresholds
        ]
        for rule, thresholds in ranges.items()
    }


def disagreements(a: Evaluation, b: Evaluation) -> pd.DataFrame:
    """The questions that both were asked and answered differently, indexed by their row in `a`."""
    keys = ["image", "question", "repeat"]
    first, second = (
        r.table.assign(repeat=r.table.groupby(keys[:2], dropna=False).cumcount()) for r in (a, b)
    )
    both = (
        first.reset_index()
        .merge(second[[*keys, "prediction", "steps"]], on=keys, suffixes=("", "_b"))
        .set_index("index")
    )
    return both[both["prediction"] != both["prediction_b"]]
