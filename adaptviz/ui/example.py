"""One example of an evaluation, opened in Ask by a link with `case=NAME:ROW`."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from adaptviz.analysis import stored
from adaptviz.core.capabilities import EditsObjects, Reopens
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.data.question_files import picture_in
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import fetching, model_choice, view
from adaptviz.ui.opened import COMMAND_LINE, not_open, own
from adaptviz.ui.parts import Waiting, remembered

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation


@dataclass(eq=False)
class EvaluatedExample:
    """What the evaluation kept of it, and the way back to what its model was given."""

    evaluation: "Evaluation"
    number: int
    folders: tuple[Path, ...]
    perceptions: dict[Model, Perception] = field(default_factory=dict)

    @cached_property
    def row(self) -> dict[str, Any]:
        """Its row of the table, with blanks for what is missing."""
        row = self.evaluation.table.iloc[self.number]
        return {str(column): value for column, value in row.astype(object).where(row.notna(), "").items()}

    @cached_property
    def recorded(self) -> Trace | None:
        """Its trace, if the evaluation kept that."""
        return self.evaluation.trace(self.number) if self.evaluation.has_traces else None

    @property
    def outcome(self) -> str:
        """What happened in the evaluation, as a sentence."""
        said = f"There, {self.evaluation.model} said “{self.row['prediction']}” at step {self.row['steps']}"
        if self.evaluation.positions is not None:
            return f"There, {self.evaluation.model} stopped at step {self.row['steps']}."
        return f"{said}; the right answer is “{self.row['answer']}”." if self.row["answer"] else f"{said}."

    def model_name(self) -> str:
        """The name under which the app knows the evaluated model."""
        evaluated: str = self.evaluation.details.get("evaluated", self.evaluation.model)
        return next((name for name, model in own(Model).items() if model.name == evaluated), evaluated)

    def nearest_model(self) -> Model | None:
        """A shipped model that perceives as the evaluated one did, with the same rule if there is one."""
        cards, names = registry.shipped_cards(), model_choice.of_kind(self.evaluation.details.get("kind", ""))
        names.sort(key=lambda name: (cards[name].rule["name"] != self.evaluation.rule.name, len(name)))
        return registry.load(names[0]) if names else None

    def as_evaluated(self, trace: Trace) -> Trace:
        """A new run of it, under the evaluation's rule and with its label."""
        rule = self.evaluation.rule
        if trace.rule != rule and trace.accepts(rule):
            trace = trace.replace(rule=rule)
        if self.recorded and self.agrees_with(trace):
            return trace.replace(label=self.recorded.label)
        return trace if trace.positions else trace.replace(label=self.row["answer"] or None)

    def agrees_with(self, trace: Trace) -> bool:
        """Whether this trace has the evaluation's answer and stop."""
        same = trace.answer == self.row["prediction"]
        if trace.positions and not self.row["question"]:  # with no input kept, only right or wrong is
            same = trace.right == (self.row["prediction"] == self.row["answer"])
        return bool(same and trace.steps == self.row["steps"])

    def seen_by(self, model: Model) -> Perception:
        """What the example showed, as this model perceives it."""
        alike = model.kind == self.evaluation.details.get("kind") or model is model_choice.find(
            self.model_name()
        )
        if not (alike and isinstance(model, EditsObjects)):  # stored objects need no detector
            fetching.require(model)
        if model not in self.perceptions:
            with st.spinner("Opening the example", show_time=True):
                self.perceptions[model] = self._perceive(model, alike)
        return self.perceptions[model]

    def _perceive(self, model: Model, alike: bool) -> Perception:
        if self.recorded and self.recorded.picture:
            return model.recall(self.recorded) if alike else model.see(self.recorded.picture)
        reader = model if alike else self.nearest_model()
        if isinstance(reader, Reopens) and self.row["scene"]:
            perception = self._reopened(reader)
            return model.see(perception.picture) if perception.picture and not alike else perception
        if "picture" not in model.takes:
            return Perception()
        for folder in self.folders:
            if path := picture_in(folder, self.row["image"]):
                return model.see(path)
        name = self.row["image"]
        raise Waiting(f"This evaluation did not keep the picture {name}. Give its folder as the data folder.")

    def _reopened(self, model: Reopens) -> Perception:
        """The last folder's refusal is the one to show: that is the folder that the user typed."""
        with_picture = [folder for folder in self.folders if picture_in(folder, self.row["image"])]
        *others, last = with_picture or self.folders or (None,)
        for folder in others:
            with suppress(InputError):
                return model.reopen(self.row, folder)
        return model.reopen(self.row, last)


def folder_control(**style: Any) -> None:
    """A path is this tab's own affair: no link can make the app read one."""
    style = {"placeholder": "Only if asked for"} | style
    st.text_input(
        "Data folder",
        key="data-folder",
        persist_state="session",
        help="Where this evaluation’s pictures or puzzles are on this machine, if it did not keep them.",
        **style,
    )


def typed_folder() -> Path | None:
    """What stands in `folder_control`, on any page."""
    typed = st.session_state.get("data-folder", "").strip().strip("\"'")
    return Path(os.path.expanduser(typed)) if typed else None  # noqa: PTH111 (Path's own fails on "~nobody")


def linked() -> EvaluatedExample | None:
    """The example that the view names, if it names one."""
    if "case" not in view.current():
        return None
    from adaptviz.core.evaluation import Evaluation  # pandas, which Ask otherwise opens without

    name, _, row = view.current().get("case").rpartition(":")
    shipped = registry.current_name(name)
    evaluation = (
        stored.evaluation(shipped) if shipped in stored.evaluation_names() else own(Evaluation).get(name)
    )
    if evaluation is None:
        raise Waiting(f"The evaluation {not_open(name or row)}")
    if not row.isdecimal() or int(row) >= len(evaluation.table):
        raise Waiting(f"“{name}” has no example {row}. Pick a sample, or go back to Compare.")
    folders = (*COMMAND_LINE.folders, *filter(None, [typed_folder()]))
    return remembered(
        "example", (evaluation, row, folders), lambda: EvaluatedExample(evaluation, int(row), folders)
    )
