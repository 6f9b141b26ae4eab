"""Choosing a stopping rule to replay on steps that have been recorded."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import streamlit as st
from numpy.typing import ArrayLike

from adaptviz.core.trace import Trace
from adaptviz.core.user_code import users_code
from adaptviz.figures.trace_charts import step_charts
from adaptviz.halting import RULES, Rule, Signal, threshold_rules
from adaptviz.halting.rule import has_dataclass_init, is_ours
from adaptviz.halting.thresholds import Threshold
from adaptviz.ui import controls, view
from adaptviz.ui.parts import plain, remembered

OWN = "Its own"
_SETTING = "rule-"
"""Before the name of each number of a user's own rule."""


def keys(prefix: str = "") -> list[str]:
    """Every parameter that `replayed` may set."""
    settings = [key for key in view.current().parameters if key.startswith(prefix + _SETTING)]
    return [prefix + key for key in ("rule", *(rule.name for rule in RULES.values()))] + settings


def parameters(rule: Rule, own: Rule) -> dict[str, view.Value]:
    """The parameters with which Ask replays `rule` on an example that ran under `own`."""
    if rule == own:
        return {}
    for label, variant in own.variants().items():
        if variant == rule:
            return {"rule": label}
    if isinstance(rule, Signal):
        return {"rule": _signal_label(rule.reads), rule.name: rule.threshold}
    if isinstance(rule, Threshold):
        return {"rule": rule.label, rule.name: rule.threshold}
    return {"rule": rule.label} | {_SETTING + name: value for name, value in _numbers(rule).items()}


def _signal_label(name: str) -> str:
    return f"{Signal.label}: {name}"


def threshold_rule(kind: type[Threshold], last: int, prefix: str = "") -> Threshold:
    """A rule of this class for a model of `last` steps, with a slider for its threshold."""
    label, low, high, default, step = kind.slider(last)
    style: dict[str, Any] = {} if isinstance(step, int) else {"format": "%g", "stretch": True}
    return kind(threshold=controls.slider(label, prefix + kind.name, low, high, default, step, **style))


def signal_rule(name: str, values: ArrayLike, prefix: str = "") -> Rule:
    """A rule on the model's own signal, with a slider over the values that it takes."""
    finite = np.floor(np.nan_to_num(np.asarray(values), posinf=0, neginf=0))
    low, high = float(finite.min()), float(finite.max()) + 1
    key = prefix + Signal.name
    threshold = controls.slider("Stop at a value of", key, low, high, (low + high) / 2, 0.01)
    return Signal(signal=name, threshold=threshold)


def users_rules() -> dict[str, Rule]:
    """Those that need no settings. One that needs only a threshold is among the threshold rules."""
    rules = {}
    for kind in RULES.values():
        if not is_ours(kind) and kind not in threshold_rules():
            with suppress(TypeError):
                rules[kind.label] = kind()
    return rules


def replayed(trace: Trace, label: str = "Stopping rule", prefix: str = "") -> Trace:
    """Offer the rules that fit this trace, and return it under the one that is chosen."""
    last = trace.max_steps
    others = trace.rule.variants() | {name: r for name, r in users_rules().items() if r != trace.rule}
    ready = {OWN: trace.rule} | {name: rule for name, rule in others.items() if trace.accepts(rule)}
    kinds = {k.label: k for k in threshold_rules() if trace.accepts(k(threshold=k.slider(last).default))}
    signals = {_signal_label(name): name for name in trace.signals}
    name = controls.select(
        label,
        prefix + "rule",
        [*ready, *kinds, *signals],
        drops=keys(prefix),
        format_func=lambda name: f"{OWN}: {trace.rule.label}" if name == OWN else name,
        help="What decides when to stop. Every step is recorded, so another rule can be tried on the same steps.",
    )
    if name in kinds:
        rule: Rule = threshold_rule(kinds[name], last, prefix)
    elif name in signals:
        rule = signal_rule(signals[name], trace.signals[signals[name]], prefix)
    else:
        rule = ready[name]
    if name in others:
        rule = _with_settings(rule, prefix)
    if rule.explanation:
        st.caption(plain(rule.explanation))
    # The same object as last time, or every tool that remembers its trace would run again.
    return remembered(
        f"{prefix}rule", (trace, rule, name), lambda: _under(trace, None if name == OWN else rule)
    )


def _numbers(rule: Rule) -> dict[str, float]:
    """The parameters of a user's own rule that can be typed."""
    if is_ours(type(rule)) or not has_dataclass_init(type(rule)):
        return {}
    stopping = {name: value for name, value in rule.parameters.items() if name not in rule.training_only}
    return {name: value for name, value in stopping.items() if type(value) in (int, float)}


def _with_settings(rule: Rule, prefix: str) -> Rule:
    typed: dict[str, Any] = {
        name: controls.number(plain(name), prefix + _SETTING + name, value)
        for name, value in _numbers(rule).items()
    }
    with users_code(f"the rule {rule.label}"):
        return replace(rule, **typed) if typed else rule


def _under(trace: Trace, rule: Rule | None) -> Trace:
    """A user's rule is run and drawn here once, so that an error in it reads as theirs."""
    applied = rule or trace.rule
    if is_ours(type(applied)):
        return trace.replace(rule=rule, stop_at=None) if rule else trace
    with users_code(f"the rule {applied.label}"):
        trace = trace.replace(rule=rule, stop_at=None) if rule else trace
        step_charts(trace)
    return trace
