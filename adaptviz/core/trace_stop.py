"""A trace's verdict: replayed from its logits or, where that cannot be exact, taken from a recording.

A recording is a rule's curves, kept with the trace. There is one for a rule that needs classes
which the trace has dropped, and for a user's rule, whose class may be missing where the file is opened.
"""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor

from adaptviz.core.trace_leading import Vocabulary
from adaptviz.core.user_code import users_code
from adaptviz.halting import Rule, Signal, StoredRule, rule_to_json
from adaptviz.halting.rule import GATE_MEANINGS, is_ours
from adaptviz.halting.stepping import Carry


def recording_name(rule: Rule) -> str:
    """The same for rules that must stop alike."""
    entry = rule_to_json(rule)
    if "declared" in entry:
        return json.dumps([entry["name"], entry["parameters"]], sort_keys=True)
    return json.dumps({name: entry[name] for name in entry if name not in rule.training_only}, sort_keys=True)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All of a trace that a rule can read."""

    logits: Tensor
    gate_logits: Tensor | None
    gate_meaning: str | None
    signals: Mapping[str, Tensor]
    key: int
    vocabulary: Vocabulary | None
    recordings: Mapping[str, Carry]

    def objection(self, rule: Rule) -> str | None:
        """Why this rule cannot be replayed exactly, or None."""
        if rule.needs_gates and self.gate_meaning is None:
            return f"{rule.label} needs gate_logits."
        if not rule.fits(self.gate_meaning):
            return (
                f"{rule.label} would misread these gates: they mean {GATE_MEANINGS[str(self.gate_meaning)]}. "
                "Rules without a gate, such as Confidence, work on any trace."
            )
        if isinstance(rule, Signal) and rule.signal not in self.signals:
            return f"There is no signal named {rule.signal!r}. This trace has: {', '.join(self.signals) or 'none'}."
        if self.recordings and recording_name(rule) in self.recordings:
            return None
        if isinstance(rule, StoredRule):
            return f"The rule {rule.label} is not part of adaptviz. To run it, define its class before opening the file."
        if self.vocabulary and rule.needs_all_classes:
            return (
                f"{rule.label} needs all {self.vocabulary.size:,} classes, and this trace keeps only the leading "
                f"{self.logits.shape[-1]}. Make the trace from the whole logits with that rule."
            )
        return None

    def curves(self, rule: Rule) -> Carry:
        """The rule's quantities at every step, [steps, (positions), ...]."""
        curves = dict(self.recordings.get(recording_name(rule), {})) if self.recordings else {}
        curves = curves or self._replay(rule)
        going = 1.0 * ~curves["stop"]
        return {"gate": going, "p": going} | curves

    def _replay(self, rule: Rule) -> Carry:
        signals = dict(self.signals)
        if self.vocabulary:
            signals |= {
                f"exact {name}": value for name, value in self.vocabulary.measures(self.logits).items()
            }
        with torch.no_grad(), nullcontext() if is_ours(type(rule)) else users_code(f"the rule {rule.label}"):
            batch = rule.replay(
                self.logits[None],
                None if self.gate_logits is None else self.gate_logits[None],
                torch.tensor([self.key]),
                **({"signals": {name: value[None] for name, value in signals.items()}} if signals else {}),
            )
        curves = {name: curve[0] for name, curve in batch.curves.items()}
        if self.vocabulary:  # the rule saw only the leading classes, and took them for all
            curves |= {"answer": self.logits.exp(), "classes": self.vocabulary.classes}
        return curves
