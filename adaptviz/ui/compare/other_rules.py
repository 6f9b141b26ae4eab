"""Other stopping rules on one model's recorded steps, and the thresholds that keep a stated risk."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from adaptviz.analysis.calibration import Calibration, Loss, calibration
from adaptviz.analysis.costs import savings
from adaptviz.analysis.estimates import Estimate
from adaptviz.analysis.measures import Measure, Paired
from adaptviz.analysis.replay import replayable_rules
from adaptviz.analysis.series import rule_title
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_replay import guesses, kept_signal
from adaptviz.errors import InputError
from adaptviz.figures import rule_replay
from adaptviz.halting import Fixed, Rule, Signal, Threshold, threshold_rules
from adaptviz.ui import controls, rules, view
from adaptviz.ui.compare.examples import answer, example_list, outcome
from adaptviz.ui.compare.selection import Selection
from adaptviz.ui.parts import chart, data_table, plain

_LOSSES: dict[Loss, str] = {
    "answer": "A changed answer",
    "accuracy": "A right answer lost",
    "positions": "Each changed position",
}
_TITLES: dict[Measure, str] = {
    "steps": "Mean steps",
    "cost": "Mean cost",
    "accuracy": "Right",
    "agreement": "As at the last step",
}
_calibration = lru_cache(maxsize=16)(calibration)
_replay = lru_cache(maxsize=4)(Evaluation.replay)


def other_rules(selection: Selection) -> None:
    """The controls beside the curves, and under them every rule's calibrated threshold."""
    left, right = st.columns([1, 3])
    runs = {
        name: run for entry in selection.entries for name, run in zip(entry.sources, entry.runs, strict=True)
    }
    with left:
        name = controls.select("On the steps of", "of", runs, drops=["replay", "loss", "page", *rules.keys()])
    result = runs[name]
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
        with st.container(horizontal=True):
            for measure, each in _figures(replayed, selection.cost).items():
                st.metric(_TITLES[measure], each.written(each.value))
        _against_its_own(result, replayed, selection.cost)
    with right:
        curves = st.container()
    st.markdown("**Calibrate:** the cheapest threshold that keeps a risk, against running every step.")
    found = _calibrate(result, offered, label, replayed, selection.cost)
    oracle = "the last step’s answer" if result.accuracy is None else "the right answer"
    with curves:
        chart(
            rule_replay(result, replayed, calibrated=found.rule if found else None, cost=selection.cost),
            "other-rules",
            "Each curve is one rule at all its thresholds; up and to the left is better. "
            f"The oracle knows {oracle}, and stops once the guess stays that.",
        )
        if replayed.mean_cost:
            st.caption(plain(f"At {rule_title(replayed.rule)}: {savings(replayed)}"))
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
        values = np.asarray(kept_signal(result, rule))
        # A calibrated threshold may lie just under the least value.
        rule = rules.signal_rule(rule.reads, [values.min() - 1, *np.unique(np.floor(values))])
    elif label in offered:
        rule = rules.threshold_rule(type(offered[label]), result.max_steps)
    if rule.explanation:
        st.caption(plain(rule.explanation))
    return label, rule


@lru_cache(maxsize=32)
def _figures(result: Evaluation, cost: bool) -> dict[Measure, Estimate]:
    paired = Paired.of([result])
    effort: Measure = "cost" if cost else "steps"
    return {measure: paired.estimate(measure) for measure in (effort, paired.score) if measure}


def _against_its_own(result: Evaluation, replayed: Evaluation, cost: bool) -> None:
    now, own = _figures(replayed, cost), _figures(result, cost)
    intervals = " and ".join(found.interval for found in now.values())
    conditions = next(iter(now.values())).conditions
    st.caption(plain(f"At {rule_title(replayed.rule)}: {intervals} (95%), {conditions}."))
    st.caption(
        plain(
            f"Under its own rule, {rule_title(result.rule)}: {' and '.join(each.brief for each in own.values())}."
        )
    )


def _calibrate(
    result: Evaluation, offered: dict[str, Threshold], label: str, replayed: Evaluation, cost: bool
) -> Calibration | None:
    """Returns the calibration of the rule with that label, if it has one."""
    unfit = {"accuracy": result.accuracy is None, "positions": result.positions is None}
    with st.container(horizontal=True):
        risk = controls.select(
            "Risk",
            "risk",
            (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2),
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
    found, refusals = {}, {}
    for name, rule in offered.items():
        # A rule whose signal was not kept reads every trace, so it is calibrated only when it is chosen.
        if name == label or kept_signal(result, rule) is not None:
            try:
                found[name] = _calibration(result, rule, risk, sure, loss)
            except InputError as error:
                refusals[name] = str(error)
    if chosen := found.get(label):
        _offer(chosen, label, replayed)
    elif refusals:
        st.info(plain(refusals.get(label) or next(iter(refusals.values()))))
    if found:
        data_table(
            pd.DataFrame([_table_row(name, each, cost) for name, each in found.items()]),
            "calibration",
            "In brackets are 95% intervals. The promise holds for a rule that you chose beforehand. If you take the best of these, calibrate it again on other examples.",
        )
    return chosen


def _offer(found: Calibration, label: str, replayed: Evaluation) -> None:
    """The promise, and one click that makes it the page's rule."""
    rule = found.rule if found.safe else Fixed(threshold=replayed.max_steps)
    wanted = {"replay": label if found.safe else Fixed.label, rule.name: rule.threshold, "page": None}
    in_use = replayed.rule == rule
    state = (
        "The figures of this view are for it."
        if in_use
        else f"The other figures are for {rule_title(replayed.rule)}."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            f"Use {plain(rule_title(rule))}",
            "use-calibrated",
            on_click=view.change,
            args=[wanted],
            type="primary",
            disabled=in_use,
        )
        st.markdown(
            f"**{plain(found.code)}** is the diamond above. {plain(f'{found.promise} {found.basis} {state}')}",
            width="stretch",
        )
    for warning in found.warnings:
        st.warning(plain(warning))


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _table_row(name: str, found: Calibration, cost: bool) -> dict[str, object]:
    return {
        "Rule": name,
        "Threshold": f"{found.rule.threshold:.9g}" if found.safe else "none is safe",
        "Risk here": found.observed.brief,
        **{_TITLES[measure]: each.bare for measure, each in _figures(found.replayed, cost).items()},
        "Measured": next(iter(_figures(found.replayed, cost).values())).conditions,
    }


def _changed(name: str, result: Evaluation, replayed: Evaluation) -> None:
    rows = replayed.answered.assign(example=result.owners, own=result.answered["prediction"])
    rows = rows[rows["prediction"] != rows["own"]]
    changes = f"{rule_title(replayed.rule)} changes {len(rows):,} of the {len(result.answered):,} answers"
    st.markdown(f"**{plain(changes)}** that its own rule gives.")
    example_list(
        [(name, result)],
        rows,
        lambda row: f"{outcome(row)}; its own rule says {answer(row.own)}",
        rules.parameters(replayed.rule, result.rule),
    )
