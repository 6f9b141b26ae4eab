"""Compare's plainer views: accuracy, steps, learning, disagreements and attention."""

from typing import Any

import pandas as pd
import streamlit as st

from adaptviz.analysis import stored
from adaptviz.analysis.costs import savings
from adaptviz.analysis.replay import shared_examples
from adaptviz.analysis.stops import distinct_names
from adaptviz.core.evaluation import Evaluation
from adaptviz.figures import compare
from adaptviz.figures.measures import can_show_cost
from adaptviz.figures.traces import deletion_figure
from adaptviz.tasks import registry
from adaptviz.ui import controls
from adaptviz.ui.compare_examples import answer, example_list
from adaptviz.ui.compare_selection import Selection
from adaptviz.ui.export_menu import export_menu
from adaptviz.ui.parts import Waiting, chart, data_table, plain


def accuracy(selection: Selection) -> None:
    """Accuracy against steps, what stopping saves, and a table of the models."""
    every = controls.toggle("Add every other model of this set", "all")
    results = selection.whole_set() if every else selection.results
    if judged := [result for result in results if result.accuracy is not None]:
        chart(
            compare.accuracy_against_steps(judged, cost=selection.cost),
            "accuracy",
            "Up and to the left is better. Bars are 95% intervals; drag to zoom, and double-click to go back.",
        )
    if unjudged := [result.model for result in results if result.accuracy is None]:
        st.info(plain(f"Without right answers there is no accuracy to draw for {', '.join(unjudged)}."))
    for name, result in selection.chosen.items():
        remarks = [str(savings(result))] if result.mean_cost else []
        if remarks := remarks + result.details.get("warnings", []):
            st.markdown(f"**{plain(selection.titles[name])}:** {plain(' '.join(remarks))}")
    data_table(
        pd.DataFrame(map(_model_row, distinct_names(results), results)).dropna(axis=1, how="all").round(2),
        "models",
    )


def _model_row(title: str, result: Evaluation) -> dict[str, object]:
    shares = {
        "Right (%)": result.accuracy,
        "Positions right (%)": result.position_accuracy,
        "Cost saved (%)": savings(result).saved if result.mean_cost else None,
    }
    cost = result.rule.ponder_cost
    return {
        "Model": title,
        "Rule": result.rule.label,
        "Ponder cost": None if cost is None else f"{cost:g}",
        "Examples": len(result.table),
        "Mean steps": result.mean_steps,
        **{title: None if share is None else 100 * share for title, share in shares.items()},
        "Steps against length (ρ)": result.length_correlation(),
    }


def steps(selection: Selection) -> None:
    """Where the models stop, and what their steps follow."""
    results, cost = selection.results, selection.cost
    with_programs = [result for result in results if result.table["program_length"].notna().any()]
    columns = st.columns(2 if with_programs else 1)
    with columns[0]:
        chart(
            compare.halting_distributions(results, cost=cost),
            "distributions",
            "The share that stops at each step.",
        )
    if with_programs:
        with columns[1]:
            chart(
                compare.steps_against_length(with_programs, cost=cost),
                "length",
                "A longer program is a harder question. ρ is the rank correlation: at 1, steps always rise with it.",
            )
    every = selection.whole_set()
    figure = compare.steps_against_cost(every, cost=cost and can_show_cost(every))
    if any(len(set(line.x)) > 1 for line in figure.data):
        chart(
            figure,
            "ponder-cost",
            "Every model of this set. The ponder cost is what training charges for a step, so steps should fall as it rises.",
        )


def learning(selection: Selection) -> None:
    """Accuracy and steps over the last stage of training."""
    figures = {
        measure: compare.learning_curves(selection.results, measure) for measure in ("accuracy", "mean_steps")
    }
    if not any(figure.data for figure in figures.values()):
        raise Waiting("These evaluations carry no training curves.")
    for column, (measure, figure) in zip(st.columns(2), figures.items(), strict=True):
        if figure.data:
            with column:
                chart(
                    figure,
                    f"learning-{measure}",
                    "On a small held-out set. Where there are several seeds, the line is their mean and the band their range.",
                )


def disagreements(selection: Selection) -> None:
    """The shared examples that the first two models answer differently."""
    if len(selection.chosen) < 2:
        raise Waiting("Pick two models.")
    (name, a), (second, b), *others = selection.chosen.items()
    both, pair = (
        shared_examples(a, b),
        f"{selection.titles[name]} and {selection.titles[second]}{', the first two,' if others else ''}",
    )
    if both.empty:
        raise Waiting(f"{pair} have no example in common, so they can neither agree nor disagree.")
    rows = both[both["prediction"] != both["prediction_b"]]
    with st.container(horizontal=True, vertical_alignment="center"):
        text = f"{pair} answer {len(rows):,} of their {len(both):,} shared examples differently."
        st.markdown(plain(text), width="stretch")
        export_menu(rows.drop(columns="scene"), "disagreements")

    def note(row: Any) -> str:
        said = f"{answer(row.prediction)} against {answer(row.prediction_b)}"
        return said if pd.isna(row.answer) else f"{said}; right is {answer(row.answer)}"

    example_list(name, a, rows.assign(example=a.table.index.get_indexer(rows.index)), note)


def attention(selection: Selection) -> None:
    """The set's stored study of where its models look."""
    study = stored.study(selection.comparison.attention)
    st.caption(plain(f"On {study['questions']} questions. {selection.comparison.attention_note}"))
    columns = {
        "steps": "Mean steps",
        "steps_matching": "A step’s overlap with its nearest set",
        "sets_found": "A set’s overlap with its best step",
        "entropy": "Entropy (nats)",
        "agreement": "Agreement with attribution (ρ)",
    }
    rows = [
        {"Model": name} | {title: row[key] for key, title in columns.items()}
        for name, row in study["models"].items()
    ]
    data_table(
        pd.DataFrame(rows),
        "attention",
        "A set is the objects that one part of the question stands for. An overlap of 1 means that a step looks at just those.",
    )
    renamed = {
        old: new for task in registry.TASKS for old, new in task.renamed.items() if new in study["models"]
    }
    name = controls.select("Deletion curves of", "deletion-of", study["models"], formerly=renamed, width=260)
    chart(
        deletion_figure(study["models"][name]["deletion"]),
        "deletion",
        "The sooner a curve falls, the better that order finds the objects that matter.",
    )
