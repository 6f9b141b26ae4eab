"""Other stopping rules on one model's recorded steps, and the thresholds that keep a stated risk."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from adaptviz.analysis.calibration import Calibration, Loss, calibration
from adaptviz.analysis.costs import amount, savings
from adaptviz.analysis.replay import replayable_rules
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_replay import guesses, kept_signal
from adaptviz.errors import InputError
from adaptviz.figures.measures import effort, judged
from adaptviz.figures.other_rules import rule_replay
from adaptviz.halting import Rule, Signal, Threshold, threshold_rules
from adaptviz.ui import controls, rules
from adaptviz.ui.compare_examples import answer, example_list, outcome
from adaptviz.ui.compare_selection import Selection
from adaptviz.ui.parts import chart, data_table, plain

_LOSSES: dict[Loss, str] = {
    "answer": "A changed answer",
    "accuracy": "A right answer lost",
    "positions": "Each changed position",
}
_calibration = lru_cache(maxsize=16)(calibration)
_replay = lru_cache(maxsize=4)(Evaluation.replay)


def other_rules(selection: Selection) -> None:
    """The controls beside the curves, and under them every rule's calibrated threshold."""
    left, right = st.columns([1, 3])
    with left:
        name = controls.select("On the steps of", "of", selection.chosen, drops=["replay", "loss", "page"])
    result = selection.chosen[name]
    guesses(result)  # says so if the later steps never ran
    offered = replayable_rules(result)
    with left:
        label, rule = _pick_rule(result, offered)
        if lacking := [kind.label for kind in threshold_rules() if kind.label not in offered]:
            st.caption(
                plain(
                    f"This evaluation kept too little for {' and '.join(lacking)}. evaluate --save keeps enough."
                )
            )
        with st.spinner("Replaying every example"):
            replayed = _replay(result, rule)
        _against_its_own(result, replayed, selection.cost)
    with right:
        curves = st.container()
    st.markdown("**Calibrate:** the cheapest threshold that keeps a risk, against running every step.")
    found = _calibrate(result, offered, label, selection.cost)
    with curves:
        marked = found.rule if found else None
        chart(
            rule_replay(result, replayed, calibrated=marked, cost=selection.cost),
            "other-rules",
            "Each curve is one rule at all its thresholds; up and to the left is better. "
            + (
                ""
                if result.accuracy is None
                else "The oracle knows the answers, and stops once the guess stays right."
            ),
        )
    _changed(name, result, replayed)


def _pick_rule(result: Evaluation, offered: dict[str, Threshold]) -> tuple[str, Rule]:
    known = [rule for rule, _ in result.outcomes]
    ready = {
        label: rule for label, rule in result.rule.variants().items() if result.has_traces or rule in known
    }
    if result.has_traces:
        ready |= {label: rule for label, rule in rules.users_rules().items() if result.trace(0).accepts(rule)}
    label = controls.select("Replay", "replay", [*offered, *ready], drops=[*rules.keys(), "page"])
    rule = ready.get(label) or offered[label]
    if isinstance(rule, Signal):
        rule = rules.signal_rule(rule.reads, np.asarray(kept_signal(result, rule)))
    elif label in offered:
        rule = rules.threshold_rule(type(offered[label]), result.max_steps)
    if rule.explanation:
        st.caption(plain(rule.explanation))
    return label, rule


def _against_its_own(result: Evaluation, replayed: Evaluation, cost: bool) -> None:
    now, own = effort(replayed, cost).mean(), effort(result, cost).mean()
    with st.container(horizontal=True):
        if cost:
            st.metric("Mean cost", amount(now))
        else:
            st.metric("Mean steps", f"{now:.2f}")
        if result.accuracy is not None:
            st.metric("Right", f"{judged(replayed).mean():.2%}")
    right = "" if result.accuracy is None else f" and {judged(result).mean():.2%}"
    st.caption(
        plain(f"Under its own rule, {result.rule.label}: {amount(own) if cost else f'{own:.2f}'}{right}.")
    )
    if replayed.mean_cost:
        st.caption(plain(savings(replayed)))


def _calibrate(
    result: Evaluation, offered: dict[str, Threshold], label: str, cost: bool
) -> Calibration | None:
    """Returns the calibration of the rule with that label, if it has one."""
    unfit = {"accuracy": result.accuracy is None, "positions": result.positions is None}
    with st.container(horizontal=True):
        risk = controls.select(
            "Risk",
            "risk",
            (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2),
            0.05,
            format_func=_percent,
            help="The largest share of new examples that may suffer a loss.",
        )
        sure = controls.select(
            "With a confidence of",
            "sure",
            (0.8, 0.9, 0.95, 0.99),
            0.9,
            format_func=_percent,
            help="How sure the promise is, given that these examples are only a sample.",
        )
        losses = [loss for loss in _LOSSES if not unfit.get(loss)]
        loss = controls.select("What counts as a loss", "loss", losses, format_func=_LOSSES.__getitem__)
    # A rule whose signal was not kept reads every trace, so it is calibrated only when it is chosen.
    quick = {
        name: rule for name, rule in offered.items() if name == label or kept_signal(result, rule) is not None
    }
    try:
        found = {name: _calibration(result, rule, risk, sure, loss) for name, rule in quick.items()}
    except InputError as error:
        st.info(plain(error))
        return None
    if chosen := found.get(label):
        st.markdown(f"**{plain(chosen.code)}** is the diamond above. {plain(chosen.promise)}")
        for warning in chosen.warnings:
            st.warning(plain(warning))
    data_table(
        pd.DataFrame([_table_row(name, each, cost) for name, each in found.items()]),
        "calibration",
        "The promise holds for a rule that you chose beforehand. If you take the best of these, calibrate it again on other examples.",
    )
    return chosen


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _table_row(name: str, found: Calibration, cost: bool) -> dict[str, object]:
    replayed = found.replayed
    row: dict[str, object] = {
        "Rule": name,
        "Threshold": f"{found.rule.threshold:.9g}" if found.safe else "none is safe",
        "Mean steps": round(effort(replayed, False).mean(), 2),
        "Risk here (%)": round(100 * found.observed.value, 2),
    }
    if cost:
        row["Mean cost"] = amount(effort(replayed, True).mean())
    if replayed.accuracy is not None:
        row["Right (%)"] = round(100 * judged(replayed).mean(), 2)
    return row


def _changed(name: str, result: Evaluation, replayed: Evaluation) -> None:
    rows = replayed.answered.assign(example=result.owners, own=result.answered["prediction"])
    rows = rows[rows["prediction"] != rows["own"]]
    st.markdown(
        f"**{plain(replayed.rule.label)} changes {len(rows):,} of the {len(result.answered):,} answers.**"
    )
    example_list(
        name,
        result,
        rows,
        lambda row: f"{outcome(row)}; its own rule says {answer(row.own)}",
        rules.parameters(replayed.rule, result.rule),
    )
