"""One example of an evaluation, opened in Ask by a link with `case=NAME:ROW`."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st
import torch

from adaptviz.analysis import stored
from adaptviz.core.capabilities import EditsObjects, Reopens
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.data.files import picture_in
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import data_folder, downloads, model_lookup, view
from adaptviz.ui.opened import not_open, own
from adaptviz.ui.parts import Waiting, remembered

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation

SAME_CHANCE = 0.01
"""Probabilities this near differ only by rounding, or by the batch that they were in."""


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
        """The name under which the app knows the evaluated model: by its weights, or else by what it is called."""
        evaluated: str = self.evaluation.details.get("evaluated", self.evaluation.model)
        named = [name for name, model in own(Model).items() if model.name == evaluated]
        same = [name for name, model in own(Model).items() if self.same_weights(model)]
        return next(iter(sorted(same, key=lambda name: name not in named) or named), evaluated)

    def model(self) -> Model | None:
        """The model of that name, if it is here and can run this example again."""
        with suppress(InputError):
            model = model_lookup.find(self.model_name())
            # An evaluation keeps the steps of an array, and not its numbers.
            return None if model and "array" in model.takes else model
        return None

    def same_weights(self, model: Model) -> bool | None:
        """Whether the evaluation ran on this model's weights. None if either does not say."""
        evaluated = self.evaluation.details.get("weights")
        return evaluated == _weights(model) if evaluated and _weights(model) else None

    def nearest_model(self) -> Model | None:
        """A shipped model that perceives as the evaluated one did: another seed, or one with the same rule."""
        details, cards = self.evaluation.details, registry.shipped_cards()
        names = model_lookup.of_kind(details.get("kind", ""))
        names.sort(
            key=lambda n: (
                n != details.get("series"),
                cards[n].rule["name"] != self.evaluation.rule.name,
                len(n),
            )
        )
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

    def mismatch(self, model: Model, trace: Trace) -> str:
        """Why this new run is not the evaluated one, or "" if it is."""
        same = self.same_weights(model)
        if same is False:
            return f"The {model.name} that is loaded has other weights than the one that was evaluated."
        if same and not self.agrees_with(trace):
            return "Run again, it comes out otherwise: the evaluation did not keep exactly what the model was given."
        if same is None and not (self.agrees_with(trace) and self._has_the_steps_of(trace)):
            return f"Run again, it comes out otherwise: {model.name} has changed since, or its input was not kept exactly."
        return ""

    def _has_the_steps_of(self, trace: Trace) -> bool:
        """As far as they were kept. Other weights often give the same answer at the same stop."""
        if kept := self.recorded:
            pairs = [(kept.measures["confidence"], trace.measures["confidence"])]
            if kept.gate_logits is not None and trace.gate_logits is not None:
                pairs.append((kept.gate_logits.sigmoid(), trace.gate_logits.sigmoid()))
        elif "confidence" in self.evaluation.signals and self.evaluation.positions is None:
            pairs = [
                (
                    torch.tensor(self.evaluation.signals["confidence"][self.number]),
                    trace.measures["confidence"],
                )
            ]
        else:
            return True
        return all(then.shape == now.shape and then.allclose(now, atol=SAME_CHANCE) for then, now in pairs)

    def seen_by(self, model: Model) -> Perception:
        """What the example showed, as this model perceives it."""
        alike = model.kind == self.evaluation.details.get("kind") or model is model_lookup.find(
            self.model_name()
        )
        if not (alike and isinstance(model, EditsObjects)):  # stored objects need no detector
            downloads.require(model)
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


@lru_cache(maxsize=8)
def _weights(model: Model) -> str:
    return str(model.details().get("weights", ""))


def _evaluation(name: str) -> "Evaluation":
    from adaptviz.core.evaluation import Evaluation  # pandas, which Ask otherwise opens without

    if name in own(Evaluation):
        return own(Evaluation)[name]
    if registry.current_name(name) not in stored.evaluation_names():
        raise Waiting(f"The evaluation {not_open(name)}")
    return stored.evaluation(registry.current_name(name))


def _remembered(slot: str, evaluation: "Evaluation", number: int) -> EvaluatedExample:
    folders = data_folder.folders()
    return remembered(
        slot, (evaluation, number, folders), lambda: EvaluatedExample(evaluation, number, folders)
    )


def linked() -> EvaluatedExample | None:
    """The example that the view names, if it names one."""
    if "case" not in view.current():
        return None
    name, _, row = view.current().get("case").rpartition(":")
    evaluation = _evaluation(name or row)
    if not row.isdecimal() or int(row[:12]) >= len(evaluation.table):
        raise Waiting(f"“{name}” has no example {row}. Pick a sample, or go back to Compare.")
    return _remembered("example", evaluation, int(row))


def beside(case: EvaluatedExample) -> EvaluatedExample | None:
    """The same example in the evaluation that `beside=NAME` names."""
    if not (name := view.current().get("beside")):
        return None
    evaluation = _evaluation(name)
    (found,) = (evaluation.ids == case.evaluation.ids.iloc[case.number]).to_numpy(bool).nonzero()
    if not len(found):
        raise Waiting(f"“{name}” was not evaluated on this example, so it is not shown beside it.")
    return _remembered("example beside", evaluation, int(found[0]))
