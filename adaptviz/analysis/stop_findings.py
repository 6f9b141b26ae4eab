"""Faults that show in the stops and gates alone. They need no right answers."""

import numpy as np
import torch

from adaptviz.analysis.costs import savings
from adaptviz.analysis.estimates import share
from adaptviz.analysis.findings import Finding, some
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_store import GATE

NEARLY_ALL = 0.9
FLAT_GATE = 0.03
"""A gate from 0 to 1 whose standard deviation over the examples stays below this does not tell them apart."""


def slow_down(result: Evaluation) -> str:
    """How to make this rule take more steps."""
    if result.rule.ponder_cost:
        return f"Lower the ponder cost from {result.rule.ponder_cost:g}, or raise it from 0 during training."
    if result.rule.needs_gates:
        return "Charge less for a step in the loss, and start the gate's bias at “go on”."
    return "Choose a stricter threshold: calibrate finds one."


def always_first(result: Evaluation) -> Finding | None:
    first = result.answered["steps"].to_numpy() == 1
    if first.mean() < NEARLY_ALL:
        return None
    return Finding(
        kind="always-first",
        message=f"It stops at step 1 on {share(first.mean())} of the {_noun(result)}, so its other steps are hardly used.",
        advice=slow_down(result),
        evidence={"share": float(first.mean())},
        examples=some(result.owners[first]),
    )


def never_stops(result: Evaluation) -> Finding | None:
    last = result.answered["steps"].to_numpy() == result.table["max_steps"].to_numpy()[result.owners]
    if last.mean() < NEARLY_ALL:
        return None
    if result.rule.needs_gates:
        advice = "Charge more for a step in the loss, and check that the gate gets a gradient and has this rule's sign."
    else:
        advice = "Choose a looser threshold: calibrate finds one."
    return Finding(
        kind="never-stops",
        message=f"It runs to the last step on {share(last.mean())} of the {_noun(result)}, so stopping saves next to nothing.",
        advice=advice,
        evidence={"share": float(last.mean())},
        examples=some(result.owners[last]),
    )


def ignores_input(result: Evaluation) -> Finding | None:
    steps = result.answered["steps"].to_numpy()
    if GATE in result.signals and result.rule.needs_gates:
        # Only gates that decide something count: not the last, nor those that few examples get to.
        used = min(int(np.quantile(steps, 0.95)), result.max_steps - 1)
        gates = torch.tensor(result.signals[GATE][:, :used]).sigmoid()
        if (spread := float(gates.std(0).max())) >= FLAT_GATE:
            return None
        message = f"Its gate is the same whatever the example: on a scale from 0 to 1, its standard deviation is at most {spread:.3f} at any step."
        evidence = {"deviation": spread}
    else:
        usual = int(np.bincount(steps).argmax())
        if (alike := float((steps == usual).mean())) < 0.99 or usual in (1, result.max_steps):
            return None
        message = f"It stops at step {usual} on {share(alike)} of the {_noun(result)}, whatever they are."
        evidence = {"share": alike, "step": usual}
    return Finding(
        kind="ignores-input",
        message=message,
        advice="Check that the gate reads the state, and that some examples need more steps than others. If none do, a fixed number of steps does as well.",
        evidence=evidence,
        examples=some(result.owners),
    )


def costs_more(result: Evaluation) -> Finding | None:
    if not result.mean_cost:
        return None
    saving = savings(result)
    if saving.saved > -0.01 or not saving.steps_saved:
        return None
    return Finding(
        kind="costs-more",
        message=str(saving),
        advice="Put exits on fewer steps, or decide with a small gate and run the large head only at the stop.",
        evidence={"saved": saving.saved, "steps_saved": saving.steps_saved},
        examples=some(result.owners[result.answered["steps"].to_numpy() == result.answered["steps"].max()]),
    )


def _noun(result: Evaluation) -> str:
    return "examples" if result.positions is None else "positions"
