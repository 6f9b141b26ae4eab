"""Halting rules and their losses: tensors in, tensors out."""

from dataclasses import asdict
from typing import Any

from adaptviz.halting.act import ACT
from adaptviz.halting.adaptive import Adaptive
from adaptviz.halting.dact import DACT
from adaptviz.halting.pondernet import PonderNet
from adaptviz.halting.rule import Halting, Rule
from adaptviz.halting.thresholds import Confidence, Entropy, Fixed, Patience

__all__ = [
    "ACT",
    "DACT",
    "Adaptive",
    "Confidence",
    "Entropy",
    "Fixed",
    "Halting",
    "Patience",
    "PonderNet",
    "Rule",
]

RULES: dict[str, type[Rule]] = {
    rule.name: rule for rule in (DACT, ACT, PonderNet, Fixed, Confidence, Entropy, Patience)
}


def rule_to_json(rule: Rule) -> dict[str, Any]:
    return {"name": rule.name, **asdict(rule)}


def rule_from_json(entry: dict[str, Any]) -> Rule:
    return RULES[entry["name"]](**{key: value for key, value in entry.items() if key != "name"})
