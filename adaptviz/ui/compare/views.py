"""Compare's plainer views: differences, accuracy, steps, learning, disagreements and attention."""

from functools import lru_cache
from typing import Any

import pandas as pd
import streamlit as st

from adaptviz import figures
from adaptviz.analysis import stored
from adaptviz.analysis.comparison import Difference, answered_differently
from adaptviz.analysis.costs import savings
from adaptviz.analysis.estimates import share
from adaptviz.analysis.measures import Paired, can_show_cost
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import controls
from adaptviz.ui.compare import head
from adaptviz.ui.compare.examples import answer, example_list
from adaptviz.ui.compare.selection import Selection
from adaptviz.ui.export_menu import export_menu
from adaptviz.ui.parts import Waiting, chart, data_table, plain


def differences(selection: Selection) -> None:
    """The first two models family by family, with a link to an example of each that differs."""
    if len(selection.entries) < 2:
        raise Waiting("Pick two models.")
    verdict = head.pair_verdict(selection)
    if not verdict.families:
        raise Waiting(
            verdict.tally
            or "These examples have no families. Give them groups to see where the models differ."
        )
    first, second = verdict.names

    def columns(measure: str, found: Difference | None) -> dict[str, str]:
        if found is None:
            return {}
        sides = {
            f"{measure}: {name}": side.written(side.value)
            for name, side in ((first, found.first), (second, found.second))
        }
        return sides | {f"{measure}: difference": str(found)}

    rows = [
        {"Family": each.family, "Differs": "◆" if each.clear else "", "Examples": each.steps.first.examples}
        | columns("Steps", each.steps)
        | columns("Right", each.accuracy)
        for each in verdict.families
    ]
    st.caption(
        plain(
            f"{second} minus {first}. The intervals are wider than each would be alone, so that at most one ◆ in twenty is chance. "
            "A family with no ◆ may still differ, by less than these runs can show."
        )
    )
    data_table(pd.DataFrame(rows), "differences")
    if clear := [each for each in verdict.families if each.clear]:
        with st.container(horizontal=True, vertical_alignment="center"):
            names = [each.family for each in clear]
            name = controls.select("Family", "row", names, width=320, label_visibility="collapsed")
            head.link_to_both(selection, clear[names.index(name)], "See both models on an example of it →")


def accuracy(selection: Selection) -> None:
    """Accuracy against steps, what stopping saves, and a table of the models."""
    every = controls.toggle("Add every other model of this set", "all")
    entries = selection.whole_set() if every else selection.entries
    runs = [run for entry in entries for run in entry.runs]
    try:
        chart(
            figures.frontier(runs, cost=selection.cost and can_show_cost(runs)),
            "accuracy",
            "Up and to the left is better. Drag to zoom, and double-click to go back.",
        )
    except InputError as error:
        st.info(plain(error))
    for entry in selection.entries:
        remarks = [str(savings(entry.first))] if entry.first.mean_cost else []
        if remarks := remarks + entry.first.details.get("warnings", []):
            seed = ", its first seed" if len(entry.runs) > 1 else ""
            st.markdown(f"**{plain(entry.title)}{seed}:** {plain(' '.join(remarks))}")
    table = pd.DataFrame([_model_row(entry.runs) for entry in entries]).dropna(axis=1, how="all")
    data_table(table, "models", "In brackets are 95% intervals, over clusters of examples and over seeds.")


@lru_cache(maxsize=128)
def _model_row(runs: tuple[Evaluation, ...]) -> dict[str, object]:
    paired, first = Paired.of(runs), runs[0]
    steps, cost = paired.estimate("steps"), first.rule.ponder_cost
    saved = [savings(run).estimate for run in runs if run.mean_cost]
    lengths = [rho for run in runs if (rho := run.length_correlation()) is not None]
    return {
        "Model": first.model,
        "Rule": first.rule.label,
        "Ponder cost": None if cost is None else f"{cost:g}",
        "Seeds": len(runs),
        "Mean steps": steps.bare,
        "Right": None if paired.lacks("accuracy") else paired.estimate("accuracy").bare,
        "As at the last step": None if paired.lacks("agreement") else paired.estimate("agreement").bare,
        "Cost saved": share(sum(each.value for each in saved) / len(saved)) if saved else None,
        "Not counted in the cost": ", ".join(saved[0].left_out) or None if saved else None,
        "Steps against length (ρ)": round(sum(lengths) / len(lengths), 2) if lengths else None,
        "Measured": steps.conditions,
    }


def steps(selection: Selection) -> None:
    """Where the models stop, and what their steps follow."""
    models, cost = [entry.runs for entry in selection.entries], selection.cost
    with_programs = [runs for runs in models if runs[0].table["program_length"].notna().any()]
    columns = st.columns(2 if with_programs else 1)
    with columns[0]:
        chart(
            figures.halting_distributions(models, cost=cost),
            "distributions",
            "The share that stops at each step.",
        )
    if with_programs:
        with columns[1]:
            chart(
                figures.steps_against_length(with_programs, cost=cost),
                "length",
                "A longer program is a harder question. ρ is the rank correlation: at 1, steps always rise with it.",
            )
    every = [run for entry in selection.whole_set() for run in entry.runs if run.rule.ponder_cost is not None]
    if len({(run.rule.label, run.rule.ponder_cost) for run in every}) > len(
        {run.rule.label for run in every}
    ):
        try:
            chart(
                figures.steps_against_cost(every, cost=cost and can_show_cost(every)),
                "ponder-cost",
                "Every model of this set. The ponder cost is what training charges for a step, so steps should fall as it rises.",
            )
        except InputError as error:
            st.caption(plain(f"Steps against the ponder cost are not drawn. {error}"))


def learning(selection: Selection) -> None:
    """Accuracy and steps over the last stage of training."""
    models = [entry.runs for entry in selection.entries]
    drawn = {measure: figures.learning_curves(models, measure) for measure in ("accuracy", "mean_steps")}
    if not any(figure.data for figure in drawn.values()):
        raise Waiting("These evaluations carry no training curves.")
    for column, (measure, figure) in zip(st.columns(2), drawn.items(), strict=True):
        if figure.data:
            with column:
                chart(
                    figure,
                    f"learning-{measure}",
                    "On a small held-out set. Where there are several seeds, the line is their mean and the band their range.",
                )


def disagreements(selection: Selection) -> None:
    """The shared examples that the first two models answer differently."""
    if len(selection.entries) < 2:
        raise Waiting("Pick two models.")
    first, second, *others = selection.entries
    try:
        rows, shared = answered_differently(first.first, second.first)
    except InputError as error:
        raise Waiting(str(error)) from error
    which = ["the first two"] * bool(others) + ["each by its first seed"] * (
        len(first.runs + second.runs) > 2
    )
    pair = f"{first.title} and {second.title}{''.join(f', {part}' for part in which)}{',' * bool(which)}"
    with st.container(horizontal=True, vertical_alignment="center"):
        text = f"{pair} answer {len(rows):,} of their {shared:,} shared examples differently. Click one to see both."
        st.markdown(plain(text), width="stretch")
        export_menu(rows, "disagreements")

    def note(row: Any) -> str:
        said = f"{answer(row.prediction)} against {answer(row.prediction_b)}"
        return said if pd.isna(row.answer) else f"{said}; right is {answer(row.answer)}"

    example_list([(first.name, first.first)], rows, note, {"beside": second.name})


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
        figures.deletion_figure(
            study["models"][name]["deletion"], conditions=f"On {study['questions']} questions."
        ),
        "deletion",
        "The sooner a curve falls, the better that order finds the objects that matter.",
    )
