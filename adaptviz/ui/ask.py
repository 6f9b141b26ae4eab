"""Ask: a picture, a question, and the steps to the answer."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import (
    controls,
    example,
    fetching,
    guide,
    model_choice,
    picture_choice,
    question_box,
    rules,
    view,
)
from adaptviz.ui.example import EvaluatedExample
from adaptviz.ui.layout import Panes, panes
from adaptviz.ui.opened import COMMAND_LINE
from adaptviz.ui.parts import Waiting, plain, refusals, remembered
from adaptviz.ui.uploads import Source
from adaptviz.ui.workbench import Side, under_chosen_rules, workbench

AUTOMATIC, AS_EVALUATED, NO_OTHER = "Automatic", "As evaluated", "Nothing"
Given = Source | EvaluatedExample | None
"""What the models look at. None for those that take no picture."""


def show() -> None:
    page = panes()
    with page.inputs, st.container():
        guide.welcome()
    with page.settings:
        name = _pick_model()
    with page.notices, refusals():
        sides = _example(page, name) if "case" in view.current() else _asked(page, name)
        with page.settings:
            sides = under_chosen_rules(sides)
        guide.tour()
        with page.main:
            workbench(sides)


def _default_name() -> str:
    if "case" in view.current():
        return AS_EVALUATED
    return COMMAND_LINE.model if COMMAND_LINE.model in model_choice.on_page("Ask") else AUTOMATIC


def _pick_model() -> str:
    first = AS_EVALUATED if "case" in view.current() else AUTOMATIC
    return controls.select(
        "Model",
        "model",
        model_choice.with_wanted("model", [first, *model_choice.on_page("Ask")]),
        _default_name(),
        along=_with_new_model,
        accept_new_options=True,
        help="Automatic picks the model that suits the picture. Type hf:NAME for a language model from Hugging Face.",
    )


def _with_new_model(name: str) -> dict[str, view.Value]:
    """What still fits the new model stays: the edits within a kind, and the question about a picture."""
    model_choice.allow(name)
    changes: dict[str, view.Value] = dict.fromkeys(rules.keys())
    if name in (AUTOMATIC, AS_EVALUATED):
        changes["model"] = None if name == _default_name() else name
    old, new = st.session_state.get("asked model"), None
    with suppress(InputError):
        new = model_choice.find(name)
    if old and "picture" in old.takes and name in (AUTOMATIC, AS_EVALUATED):
        return changes
    if old and new and old.kind == new.kind:
        return changes
    changes |= dict.fromkeys(
        [*picture_choice.ABOUT_THE_INPUT, "versus", "side", "by", *rules.keys("versus-")]
    )
    if old and new and "picture" in old.takes and "picture" in new.takes:
        st.session_state["suggested"] = view.current().get("q") or st.session_state.get("control-q")
        return changes | {"q": st.session_state.get("control-q") or None}
    return changes | dict.fromkeys(["q", "case"])


def _input_controls(page: Panes, model: Model | None) -> None:
    with page.inputs:
        if model is None or "picture" in model.takes:
            picture_choice.controls(model or registry.load())
        else:
            question_box.sample_buttons(model)
        if "case" in view.current():
            example.folder_control()


def _asked(page: Panes, name: str) -> list[Side]:
    """About a sample, an upload, or a text."""
    model = None if name == AUTOMATIC else model_choice.named(name)
    _input_controls(page, model)
    if model and "picture" not in model.takes:
        return _answers(page, model, None, next(iter(question_box.text_samples(model).values()), ""))
    source, question = picture_choice.chosen(model or registry.load())
    return _answers(page, model or picture_choice.suitable_model(source), source, question)


def _example(page: Panes, name: str) -> list[Side]:
    """The evaluated model runs again where it can, since the tools need it. Its record has the last word."""
    model = None
    try:
        case = example.linked()
        assert case
        as_evaluated = name in (AS_EVALUATED, AUTOMATIC, case.model_name())
        model = model_choice.find(case.model_name()) if as_evaluated else model_choice.named(name)
    finally:
        _input_controls(page, model)
    st.caption(plain(f"From Compare. {case.outcome}"))
    question = case.row["question"]
    unchanged = as_evaluated and view.current().get("q", question) == question
    if model is None and not (case.recorded and unchanged):
        model, unchanged = _stand_in(case), False
    if not unchanged:
        assert model
        return _answers(page, model, case, question)
    sides: list[Side] = []
    with refusals():
        sides = _answers(page, model, case, question) if model else []
    return [_faithful_side(case, sides[0] if sides else None), *sides[1:]]


def _stand_in(case: EvaluatedExample) -> Model:
    name, model = case.evaluation.model, case.nearest_model()
    if model is None:
        return model_choice.named(name)
    st.warning(plain(f"Only the results of {name} are here, not its weights. {model.name} answers instead."))
    return model


def _faithful_side(case: EvaluatedExample, again: Side | None) -> Side:
    if again:
        trace, rule = again.trace, case.evaluation.rule
        if trace.rule != rule and trace.accepts(rule):
            trace = trace.replace(rule=rule)
        if case.agrees_with(trace):
            label = case.recorded.label if case.recorded else case.row["answer"] or None
            return replace(
                again, trace=trace if trace.positions and not case.recorded else trace.replace(label=label)
            )
        if not case.recorded:
            st.warning(
                "Run again, it comes out otherwise: the evaluation did not keep exactly what the model was given."
            )
            return replace(again, trace=trace)
    if not case.recorded:
        raise Waiting
    st.caption(
        "These are the steps that the evaluation recorded. Why? and What if need the model that made them."
    )
    return Side(case.recorded)


def _perceive(model: Model, given: Given) -> Perception:
    if given is None:
        fetching.require(model)
        return _NOTHING_SEEN
    return given.seen_by(model)


_NOTHING_SEEN = Perception()


def _answers(page: Panes, model: Model, given: Given, question: str) -> list[Side]:
    """The model's trace, and that of any other beside it."""
    st.session_state["asked model"] = model
    with page.settings:
        names = model_choice.with_wanted("versus", [NO_OTHER, *model_choice.partners(model)])
        other = controls.select("Side by side with", "versus", names, drops=["side", *rules.keys("versus-")])
    perception = _perceive(model, given)
    if "question" in model.takes:
        with page.main:
            suggested = question_box.suggestions(model, perception)
            question = question_box.question(model, suggested, question or perception.question)
            if not question.strip():
                _await_question(perception)
    sides = [Side(_trace("first", model, given, question), model)]
    if other != NO_OTHER:
        with refusals():
            partner = model_choice.named(other)
            sides.append(Side(_trace("second", partner, given, question), partner))
    return sides


def _await_question(perception: Perception) -> None:
    st.info("Type a question, and press Enter." if perception.picture else "Type an input above.")
    for warning in perception.warnings:
        st.warning(plain(warning))
    if perception.picture:
        st.image(perception.picture.image, width=480, alt="The picture to ask about")
    raise Waiting


def _trace(slot: str, model: Model, given: Given, question: str) -> Trace:
    perception = _perceive(model, given)
    return remembered(slot, (model, given, question), lambda: model.ask(perception, question))
