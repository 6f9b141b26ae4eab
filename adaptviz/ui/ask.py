"""Ask: one example, and the steps to its answer."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from adaptviz.core.capabilities import Generates
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import (
    controls,
    data_folder,
    downloads,
    example,
    inputs,
    model_lookup,
    model_picker,
    tour,
    uploads,
    view,
)
from adaptviz.ui.example import EvaluatedExample
from adaptviz.ui.model_lookup import NO_OTHER
from adaptviz.ui.model_picker import AS_EVALUATED, AUTOMATIC
from adaptviz.ui.parts import Panes, Waiting, panes, plain, refusals, remembered
from adaptviz.ui.tools import Side, under_chosen_rules, workbench
from adaptviz.ui.uploads import Source

Given = Source | EvaluatedExample | None
"""What the models look at. None for those that take no picture."""
MOST_NEW_TOKENS = 64
_SLOTS = ("first", "second")


def show() -> None:
    page = panes()
    with page.guide:
        tour.welcome()
        tour.caption()
    with page.settings:
        name = model_picker.pick()
    with page.notices, refusals():
        sides = _example(page, name) if "case" in view.current() else _asked(page, name)
        with page.settings:
            ruled = under_chosen_rules(sides)
        with page.main:
            workbench(ruled, partial(_asked_again, sides) if _only_the_viewer_follows(sides) else None)


def _only_the_viewer_follows(sides: list[Side]) -> bool:
    """Whether a new question would change nothing else: no tour, rule, edit, message or text sample."""
    now, model = view.current(), sides[0].model
    plain_view = now.parameters.keys() <= {"q", "sample", "upload", "model", "versus", "variants", "tool"}
    complete = len(sides) == (1 if now.get("versus", NO_OTHER) == NO_OTHER else 2)
    return plain_view and complete and model is not None and "picture" in model.takes


def _asked_again(sides: list[Side]) -> list[Trace]:
    if not (question := view.current().get("q")).strip():
        raise Waiting
    models = [side.model for side in sides if side.model]
    source, _ = inputs.chosen_picture(models[0])
    return [_trace(slot, model, source, question, 0) for slot, model in zip(_SLOTS, models, strict=False)]


def _input_controls(page: Panes, model: Model | None, takes: Sequence[str] = ("picture",)) -> None:
    """With no model, those for what `takes` names."""
    takes = model.takes if model else takes
    with page.inputs:
        if "picture" in takes:
            inputs.picture_controls(model or registry.load(), tour.ending)
        elif model and "array" in takes:
            inputs.array_controls()
        elif model:
            inputs.text_controls(model)
        if "case" in view.current() and "array" not in takes:
            data_folder.control()


def _asked(page: Panes, name: str) -> list[Side]:
    """About a sample, an upload, or a text."""
    model = None if name == AUTOMATIC else model_lookup.named(name)
    _input_controls(page, model)
    if model and "array" in model.takes:
        if not (source := uploads.shown()):
            raise Waiting(f"{model.name} takes an array. Upload one example, or open one from Compare.")
        return _answers(page, model, source, "")
    if model and "picture" not in model.takes:
        return _answers(page, model, None, next(iter(inputs.text_samples(model).values()), ""))
    source, question = inputs.chosen_picture(model or registry.load())
    try:
        return _answers(page, model or inputs.suitable_model(source), source, question)
    except InputError:
        with page.main:
            inputs.preview(source)
        raise


def _example(page: Panes, name: str) -> list[Side]:
    """The evaluated model runs again where it can, since the tools need it. Its record has the last word."""
    model, second, takes = None, None, ["picture"]
    try:
        case = example.linked()
        assert case
        takes = case.evaluation.details.get("takes", takes)
        as_evaluated = name in (AS_EVALUATED, AUTOMATIC, case.model_name())
        model = case.model() if as_evaluated else model_lookup.named(name)
    finally:
        _input_controls(page, model, takes)
    with refusals():
        second = example.beside(case)
    if second and "versus" not in view.current() and (model or not case.recorded) and second.model():
        view.complete({"versus": second.model_name()}, "beside")
    if second and view.current().get("versus", second.model_name()) != second.model_name():
        second = None
    st.caption(plain(" ".join(["From Compare.", case.outcome, second.outcome if second else ""])))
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
    first, others = _faithful_side(_SLOTS[0], case, sides[:1]), sides[1:]
    with refusals():
        others = [_faithful_side(_SLOTS[1], second, others)] if second else others
    return [first, *others]


def _stand_in(case: EvaluatedExample) -> Model:
    name, model = case.evaluation.model, case.nearest_model()
    if model is None:
        return model_lookup.named(name)
    st.warning(plain(f"Only the results of {name} are here, not its weights. {model.name} answers instead."))
    return model


def _faithful_side(slot: str, case: EvaluatedExample, again: list[Side]) -> Side:
    """The new run, if there is one and it is the evaluated one, and otherwise what the evaluation recorded."""
    if again and (model := again[0].model):
        run = again[0].trace
        trace = remembered(f"{slot} as evaluated", (case, run), lambda: case.as_evaluated(run))
        if mismatch := case.mismatch(model, trace):
            shown = "Shown is what the evaluation recorded." if case.recorded else "Shown is the new run."
            st.warning(plain(f"{mismatch} {shown}"))
        if not (mismatch and case.recorded):
            return Side(trace, model)
    if not case.recorded:
        raise Waiting(
            "" if case.model() else f"Only the results of {case.evaluation.model} are here, not its steps."
        )
    arrays = "array" in case.evaluation.details.get("takes", [])
    lacking = "An evaluation does not keep arrays, so it cannot run again."
    lacking = lacking if arrays else "Why? and What if need the model that made them."
    st.caption(plain(f"The steps of {case.evaluation.model} are as recorded. {lacking}"))
    return Side(case.recorded)


def _perceive(model: Model, given: Given) -> Perception:
    if given is None or (isinstance(given, Source) and model.takes == ("question",)):
        downloads.require(model)
        return Perception()
    if isinstance(given, EvaluatedExample) and "array" in model.takes:
        raise Waiting(f"An evaluation does not keep arrays. To run {model.name}, upload one.")
    return given.seen_by(model)


def _answers(page: Panes, model: Model, given: Given, question: str) -> list[Side]:
    """The model's trace, and that of any other beside it."""
    model_picker.remember(model)
    with page.settings:
        other = model_picker.pick_partner(model)
    perception, new_tokens = _perceive(model, given), 0
    if "question" in model.takes:
        # A box of many lines would push the charts off the screen, so it stands beside them.
        with page.inputs if model.multiline else page.main:
            question = inputs.question_box(model, given, perception, question or perception.question)
            if isinstance(model, Generates):
                new_tokens = controls.slider("Tokens to write after it", "new", 0, MOST_NEW_TOKENS, 0)
        if not question.strip():
            for warning in perception.warnings:
                st.warning(plain(warning))
            raise Waiting(f"{model.prompt}.")
    sides = [Side(_trace(_SLOTS[0], model, given, question, new_tokens), model)]
    with refusals():
        if partner := model_picker.partner(model, other):
            sides.append(Side(_trace(_SLOTS[1], partner, given, question, new_tokens), partner))
    return sides


def _trace(slot: str, model: Model, given: Given, question: str, new_tokens: int) -> Trace:
    perception = _perceive(model, given)

    def ask() -> Trace:
        asked: Model = model.generating(new_tokens) if new_tokens and isinstance(model, Generates) else model
        with st.spinner(plain(f"Running {model.name}"), show_time=True):
            return asked.ask(perception, question)

    return remembered(slot, (model, given, question, new_tokens), ask)
