"""The views of the Compare page."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from adaptviz.analysis import stored
from adaptviz.analysis.grouping import grouped
from adaptviz.analysis.replay import disagreements
from adaptviz.analysis.stops import Order, stops
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.model import Model
from adaptviz.figures import compare
from adaptviz.figures.heatmaps import step_heatmaps
from adaptviz.figures.other_rules import rule_replay
from adaptviz.figures.traces import deletion_figure
from adaptviz.halting import DACT
from adaptviz.tasks.registry import shipped_cards
from adaptviz.ui.components import heatmap_table
from adaptviz.ui.pages import pages
from adaptviz.ui.parts import URL, chart, data_table, downloads, own, plain, threshold_rule

PAGE = 8
_ORDERS: dict[str, Order] = {"Family": "family", "Program length": "length", "Mean steps": "steps"}
cached_stops = lru_cache(maxsize=8)(stops)


class Selection(NamedTuple):
    chosen: list[str]
    names: list[str]
    load: Callable[[str], Evaluation]

    def few(self) -> list[Evaluation]:
        return [self.load(name) for name in self.chosen]

    def all(self) -> list[Evaluation]:
        return [self.load(name) for name in self.names]


def _question_list(name: str, result: Evaluation, rows: pd.DataFrame, note: Callable[[Any], str]) -> None:
    """Each question opens in Ask, if the evaluation kept its objects."""
    page = st.pagination(-(-len(rows) // PAGE), key=f"page of {len(rows)}") if len(rows) > PAGE else 1
    models = {model.name: key for key, model in own(Model).items()} | {
        model: model for model in shipped_cards()
    }
    with st.container(key="listed", gap="xsmall"):
        for index, row in rows.iloc[(page - 1) * PAGE : page * PAGE].astype(object).fillna("").iterrows():
            label = f"{plain(row['question'] or f'Example {index}')} :gray[{plain(note(row))}]"
            if st.button(label, f"question {index}", disabled=not row["scene"], width="stretch", wrap=True):
                link = {"case": f"{name}:{index}", "q": row["question"]}
                for key in ("q", "model"):
                    st.session_state.pop(key, None)
                st.switch_page(
                    pages()["Ask"],
                    query_params=link | ({"model": models[result.model]} if result.model in models else {}),
                )


def _outcome(row: Any) -> str:
    wrong = row["answer"] not in ("", row["prediction"])
    return f"→ {row['prediction']}" + f", should be {row['answer']}" * wrong


@st.dialog("Questions in this cell", width="large")
def _cell(name: str, result: Evaluation, folded: bool, label: str, step: int) -> None:
    rows = result.table[
        (grouped([result], "group" if folded else "family")[0]["row"] == label).to_numpy()
        & (result.table["steps"] == step)
    ]
    st.caption(
        plain(
            f"{result.model} stopped at step {step} on {len(rows)} questions of “{label}”. Click one to open it in Ask."
        )
    )
    _question_list(name, result, rows, _outcome)


def heatmaps(selection: Selection) -> None:
    results = selection.few()
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        order = st.selectbox(
            "Sort by",
            _ORDERS,
            key="sort",
            bind=URL,
            width=220,
            label_visibility="collapsed",
            format_func=lambda name: f"Sort by {name.lower()}",
        )
        folded = st.toggle("Fold into groups", key="fold", bind=URL)
        difference = (
            st.toggle("Difference from the first", key="difference", bind=URL, disabled=len(results) < 2)
            and len(results) > 1
        )
        st.caption(
            "Each row is a kind of question. Hover for an example; click a cell for its questions.",
            width="content",
        )
    if cell := heatmap_table(
        cached_stops(tuple(results), "group" if folded else "family", _ORDERS[order], difference), difference
    ):
        place, label, step = cell
        _cell(selection.chosen[place], results[place], folded, label, step)
    source = f" ({results[0].data})" * bool(results[0].data)
    st.caption(plain(f"{len(results[0].table):,} questions{source}."))
    downloads(
        partial(step_heatmaps, results, folded=folded, order=_ORDERS[order], difference=difference),
        "heatmaps",
    )


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 2)


def accuracy(selection: Selection) -> None:
    results = selection.all()
    if any(r.accuracy is not None for r in results):
        chart(
            compare.accuracy_against_steps(results),
            "accuracy",
            "Up and to the left is better. Bars are 95% intervals; drag to zoom, and double-click to go back.",
        )
    rows = [
        {
            "Model": r.model,
            "Rule": r.rule.label,
            "Cost or prior": getattr(r.rule, "cost", getattr(r.rule, "prior", None)),
            "Accuracy (%)": _percent(r.accuracy),
            "Mean steps": round(r.mean_steps, 2),
            "Steps against length (ρ)": r.length_correlation(),
        }
        for r in results
    ]
    data_table(pd.DataFrame(rows).round(3), "models")


def steps(selection: Selection) -> None:
    left, right = st.columns(2)
    with left:
        chart(
            compare.halting_distributions(selection.few()),
            "distributions",
            "The share of questions that stop at each step.",
        )
    if selection.few()[0].table["program_length"].notna().any():
        with right:
            chart(
                compare.steps_against_length(selection.few()),
                "length",
                "Longer programs are harder questions. ρ is the rank correlation.",
            )
    if (costs := compare.steps_against_cost(selection.all())).data:
        chart(costs, "cost", "A rule that heeds its cost takes fewer steps as the cost rises.")


def learning(selection: Selection) -> None:
    for column, measure in zip(st.columns(2), ("accuracy", "mean_steps"), strict=True):
        with column:
            if (figure := compare.learning_curves(selection.few(), measure)).data:
                chart(
                    figure,
                    f"learning-{measure}",
                    "On a small held-out set, worded like the training questions. Where there are several seeds, the line is their mean and the band their range.",
                )
            elif measure == "accuracy":
                st.info("These evaluations carry no training curves.")


def disagreeing(selection: Selection) -> None:
    if len(selection.chosen) < 2:
        st.info("Pick two models.")
        return
    a, b = selection.few()[:2]
    rows = disagreements(a, b)
    st.caption(
        plain(
            f"{a.model} and {b.model}, the first two above, answer {len(rows):,} of their shared questions differently."
        )
    )
    _question_list(
        selection.chosen[0],
        a,
        rows,
        lambda row: (
            f"→ {row['prediction']} against {row['prediction_b']}"
            + f"; right is {row['answer']}" * bool(row["answer"])
        ),
    )
    downloads(rows.drop(columns=["scene", "repeat"]), "disagreements", ("csv",))


def other_rules(selection: Selection) -> None:
    left, right = st.columns([1, 3])
    with left:
        result = selection.load(st.selectbox("On the steps of", selection.chosen, key="of", bind=URL))
        names = [
            "Confidence",
            "Entropy",
            "Patience",
            "Fixed",
            *["Tight bound"] * isinstance(result.rule, DACT),
        ]
        name = st.selectbox("Replay", names, key="replay", bind=URL)
        replayed = result.replay(
            DACT(bound="tight") if name == "Tight bound" else threshold_rule(name, result.max_steps)
        )
        st.metric(
            "Mean steps",
            f"{replayed.mean_steps:.2f}",
            f"{replayed.mean_steps - result.mean_steps:+.2f} against its own rule",
            "inverse",
        )
        if replayed.accuracy is not None and result.accuracy is not None:
            st.metric(
                "Accuracy",
                f"{replayed.accuracy:.2%}",
                f"{100 * (replayed.accuracy - result.accuracy):+.2f} points",
            )
    with right:
        if result.accuracy is None:
            chart(
                compare.halting_distributions([result, replayed]),
                "replay",
                "Its own rule, then the replayed one.",
            )
        else:
            chart(
                rule_replay(result, replayed),
                "replay",
                "The oracle knows the answers, and stops at the first step from which the guess stays right.",
            )


def attention(_: Selection) -> None:
    study = stored.study("attention")
    st.caption(
        f"On {study['questions']} generated questions. The base model’s attention had hints from the questions’ programs in training, so a good match is partly taught. The unhinted control lost them after its first stage."
    )
    columns = {
        "steps": "Mean steps",
        "steps_matching": "A step’s overlap with its nearest set",
        "sets_found": "A set’s overlap with its best step",
        "entropy": "Entropy (nats)",
        "agreement": "Agreement with attribution (ρ)",
    }
    data_table(
        pd.DataFrame(
            [
                {"Model": name} | {title: row[key] for key, title in columns.items()}
                for name, row in study["models"].items()
            ]
        ),
        "attention",
    )
    name = st.selectbox("Deletion curves of", study["models"], key="deletion-of", bind=URL, width=260)
    chart(
        deletion_figure(study["models"][name]["deletion"]),
        "deletion",
        "The sooner a curve falls, the better that order finds the objects that matter.",
    )
