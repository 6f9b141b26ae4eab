"""Ask: a picture, a question, and the steps to the answer."""

import streamlit as st

from adaptviz.core.capabilities import Suggests
from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.tasks.registry import load, shipped_cards, task_of
from adaptviz.ui.parts import URL, own, plain, remembered, rule_picker
from adaptviz.ui.subject import Subject, pick_subject, suitable_model
from adaptviz.ui.workbench import workbench

AUTOMATIC, NO_OTHER = "Automatic", "Nothing"


def show() -> None:
    with st.sidebar:
        subject = pick_subject()
        model, reason = _model(subject)
        other = _other_model(model)
        rule = rule_picker(model.rule, model.max_steps)
    perception = subject.seen_by(model)
    question = _question(
        remembered(
            "suggestions",
            (subject.name, model.kind),
            lambda: model.suggest(perception) if isinstance(model, Suggests) else [],
        ),
        model,
    )
    note = st.container()
    if subject.note or (reason and not subject.name.startswith("sample")):
        note.caption(plain(subject.note or reason + " You can pick another model in the sidebar."))
    try:
        trace = remembered(
            "trace",
            (subject.name, model, question, rule),
            lambda: model.ask(perception, question).replace(rule=rule),
        )
    except InputError as error:
        note.info(plain(error))
        return
    workbench(model, trace, other.ask(subject.seen_by(other), question) if other else None)


def _named(name: str) -> Model:
    return own(Model).get(name) or load(name)


def _model(subject: Subject) -> tuple[Model, str]:
    names = [name for name, card in shipped_cards().items() if task_of(card).kind != "digits"]
    names += [name for name, model in own(Model).items() if model.kind != "digits"]
    name = st.selectbox(
        "Model",
        [AUTOMATIC, *names],
        key="model",
        bind=URL,
        on_change=_forget_edits,
        help="Automatic picks the DACT model that suits the picture.",
    )
    return suitable_model(subject) if name == AUTOMATIC else (_named(name), "")


def _other_model(model: Model) -> Model | None:
    names = [name for name, card in shipped_cards().items() if task_of(card).kind == model.kind]
    names += [name for name, other in own(Model).items() if other.kind == model.kind]
    name = st.selectbox("Side by side with", [NO_OTHER, *names], key="versus", bind=URL)
    return None if name == NO_OTHER else _named(name)


def _forget_edits() -> None:
    st.query_params.pop("edits", None)


def _question(suggestions: list[str], model: Model) -> str:
    state = st.session_state

    def take_suggestion() -> None:
        if state["suggestion"]:
            state["q"] = state["suggested"] = state["suggestion"]
        state["suggestion"] = None
        _forget_edits()

    # A question that the user typed stays for the next picture. One that we suggested does not fit it.
    opening = "q" not in state and "q" not in st.query_params
    if opening or (state.pop("new picture", False) and state.get("q") in ("", state.get("suggested"))):
        state["q"] = state["suggested"] = (
            suggestions[min(len(suggestions) - 1, 5 if model.kind == "clevr" else 2)]
            if suggestions
            else "How many objects are there?"
        )
    typing, picking = st.columns([5, 2])
    question = typing.text_input(
        "Question",
        key="q",
        bind=URL,
        on_change=_forget_edits,
        label_visibility="collapsed",
        placeholder="Ask about the picture, and press Enter",
    )
    picking.selectbox(
        "Suggested questions",
        suggestions,
        None,
        key="suggestion",
        on_change=take_suggestion,
        placeholder="Suggestions, easy to hard",
        label_visibility="collapsed",
        disabled=not suggestions,
    )
    return question
