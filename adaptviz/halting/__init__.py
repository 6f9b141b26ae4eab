"""Halting rules and their losses: tensors in, tensors out."""

from adaptviz.chart import Chart, Series
from adaptviz.halting.act import ACT
from adaptviz.halting.adaptive import Adaptive
from adaptviz.halting.dact import DACT
from adaptviz.halting.loop import State, Step, record, run_until_halt
from adaptviz.halting.losses import IGNORED, step_losses
from adaptviz.halting.pondernet import PonderNet
from adaptviz.halting.rule import RULES, Rule
from adaptviz.halting.saving import StoredRule, rule_from_json, rule_to_json
from adaptviz.halting.stepping import Halting
from adaptviz.halting.thresholds import (
    KL,
    Confidence,
    Entropy,
    Fixed,
    Margin,
    Patience,
    Signal,
    Threshold,
    measures,
)

__all__ = [
    "ACT",
    "DACT",
    "IGNORED",
    "KL",
    "RULES",
    "Adaptive",
    "Chart",
    "Confidence",
    "Entropy",
    "Fixed",
    "Halting",
    "Margin",
    "Patience",
    "PonderNet",
    "Rule",
    "Series",
    "Signal",
    "State",
    "Step",
    "StoredRule",
    "Threshold",
    "measures",
    "record",
    "rule_from_json",
    "rule_to_json",
    "run_until_halt",
    "step_losses",
    "threshold_rules",
]


def threshold_rules() -> list[type[Threshold]]:
    """The rules that a threshold alone defines, and that declare a range for it."""
    return [rule for rule in RULES.values() if issubclass(rule, Threshold) and rule.sweep(2)]
