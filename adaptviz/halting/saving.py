"""Rules as JSON. A file names a class and gives its parameters; it never brings code."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.rule import GATE_MEANINGS, RULES, Rule, has_dataclass_init, is_ours, registered_name
from adaptviz.halting.stepping import Carry

_DECLARED = ("label", "color", "explanation", "gate_meaning", "drawn", "mixes")


class StoredRule(Rule):
    """Stands for a user's rule whose class is not defined here. It can be shown, and not run."""

    abstract = True
    entry: dict[str, Any]

    def __init__(self, entry: Mapping[str, Any]) -> None:
        declared = entry.get("declared", {})
        meaning, color, drawn = (declared.get(name) for name in ("gate_meaning", "color", "drawn"))
        vars(self).update(
            entry=dict(entry),
            name=str(entry["name"]),
            label=str(declared.get("label", entry["name"])),
            color=color if re.fullmatch("#[0-9A-Fa-f]{6}", str(color)) else Rule.color,
            explanation=str(declared.get("explanation", "")),
            gate_meaning=meaning if meaning in GATE_MEANINGS else None,
            needs_gates=meaning in GATE_MEANINGS,
            drawn=None if drawn is None else tuple(map(str, drawn)),
            mixes=bool(declared.get("mixes")),
        )

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.entry.get("parameters", {}))

    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        raise InputError(
            f"The rule {self.label} is not part of adaptviz. To run it, define its class before opening the file."
        )

    def __repr__(self) -> str:
        return f"<Stored rule {self.name} {self.parameters}>"


def rule_to_json(rule: Rule) -> dict[str, Any]:
    """Its name and parameters. A user's rule adds what it declares, to be shown where it is not defined."""
    if isinstance(rule, StoredRule):
        return rule.entry
    parameters = {name: _encode(value) for name, value in rule.parameters.items()}
    if is_ours(type(rule)):
        return {"name": rule.name, **parameters}
    declared = {name: getattr(rule, name) for name in _DECLARED}
    return {"name": registered_name(type(rule)), "parameters": parameters, "declared": declared}


def rule_from_json(entry: Mapping[str, Any]) -> Rule:
    """The rule that `rule_to_json` described, or a `StoredRule` if it cannot be made here."""
    known = RULES.get(entry["name"])
    if "declared" in entry:
        parameters = entry["parameters"]
    else:
        parameters = {name: value for name, value in entry.items() if name != "name"}
    if known is None or (is_ours(known) and "declared" in entry):
        return StoredRule(entry)
    if is_ours(known):
        return known(**parameters)
    try:
        return _remade(known, {name: _decode(value) for name, value in parameters.items()})
    except (TypeError, ValueError):  # the class has changed since, or it held more than JSON can
        return StoredRule(entry)


def _remade(rule: type[Rule], parameters: dict[str, Any]) -> Rule:
    if has_dataclass_init(rule):
        return rule(**parameters)
    made = object.__new__(rule)  # a constructor written by hand may take other names than it stores
    vars(made).update(parameters)
    return made


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic) or (isinstance(value, Tensor | np.ndarray) and value.ndim == 0):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_encode(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [_encode(item) for item in value]}
    if isinstance(value, dict):
        return {"dict": [[_encode(key), _encode(item)] for key, item in value.items()]}
    return {"lost": type(value).__name__}


def _decode(value: Any) -> Any:
    match value:
        case list():
            return [_decode(item) for item in value]
        case {"tuple": items}:
            return tuple(_decode(items))
        case {"dict": pairs}:
            return dict(_decode(pairs))
        case {"lost": kind}:
            raise ValueError(f"A {kind} was not saved.")
    return value
