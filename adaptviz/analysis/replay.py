"""Comparisons made from stored steps, with no model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_replay import kept_signal, watched
from adaptviz.halting import Signal, Threshold, threshold_rules


def replayable_rules(result: Evaluation) -> dict[str, Threshold]:
    """The threshold rules that can be replayed on it, by label, and one for each of the model's own signals."""
    rules = {kind.label: kind(threshold=kind.slider(result.max_steps).default) for kind in threshold_rules()}
    rules |= {f"{Signal.label}: {name}": Signal(signal=name) for name in result.named_signals}
    return {
        label: rule
        for label, rule in rules.items()
        if result.has_traces or kept_signal(result, rule) is not None
    }


def thresholds(result: Evaluation, rule: Threshold) -> list[float]:
    """Its useful thresholds, cheapest first. A model's own signal has no usual scale, so its values give them."""
    if declared := rule.sweep(result.max_steps):
        return list(declared)
    quantiles = np.quantile(watched(result, rule), np.linspace(0, 1, 16))
    return sorted({float(f"{value:.3g}") for value in quantiles})


def sweep(result: Evaluation, rule: Threshold) -> Iterator[Evaluation]:
    """The evaluation under `rule` at each of its useful thresholds."""
    return (result.replay(replace(rule, threshold=threshold)) for threshold in thresholds(result, rule))
