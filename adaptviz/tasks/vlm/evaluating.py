"""Evaluating on many questions: a picture at a time, with its questions in one batch."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from adaptviz.analysis.costs import with_counted_costs
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_builder import EvaluationBuilder, Keep, keeps
from adaptviz.core.examples import Dataset
from adaptviz.core.inputs import Perception, Wording
from adaptviz.data import Inputs
from adaptviz.halting.loop import Step
from adaptviz.tasks.vlm import tracing
from adaptviz.tasks.vlm.finishing import Answers, Begun
from adaptviz.tasks.vlm.stopping import Stop, stop_early

if TYPE_CHECKING:
    from adaptviz.tasks.vlm.model import VLM

KEEP = 2
"""Leading answers kept at each step. Finishing more of them would cost more than the questions do."""


class Batch(NamedTuple):
    """Questions about one picture, and their places in the data set."""

    places: list[int]
    perception: Perception
    wordings: list[Wording]

    def inputs(self) -> list[tuple[Perception, Wording]]:
        return [(self.perception, words) for words in self.wordings]


def batches(model: "VLM", inputs: Inputs, progress: bool) -> Iterator[Batch]:
    """Each picture is looked at once."""
    with tqdm(total=inputs.size, desc=model.name, unit=" questions", disable=not progress, delay=0.5) as bar:
        for batch in inputs.batches():
            yield Batch([item.place for item in batch], batch[0].perception, [item.wording for item in batch])
            bar.update(len(batch))


class Tally:
    """One model's results as they come. `rows` are the examples' rows of the table."""

    def __init__(self, model: "VLM", rows: Sequence[dict[str, Any]], keep: Keep) -> None:
        self.model, self.rows, self.builder = model, rows, EvaluationBuilder(keep)
        self.layers = np.zeros(len(rows))
        self.finished, self.unsure = np.zeros((2, len(rows)), bool)

    def add_stops(self, batch: Batch, stops: Sequence[Stop]) -> None:
        """Where the questions stopped, and nothing of their later steps."""
        model = self.model
        rows = [
            self.rows[place] | {"steps": stop.step, "prediction": stop.answer.text}
            for place, stop in zip(batch.places, stops, strict=True)
        ]
        self.builder.add_stopped(
            rows, model=model.name, rule=model.rule, max_steps=model.max_steps, places=batch.places
        )
        self._count(batch, stops)

    def add_traces(self, batch: Batch, outputs: Step, answers: Answers) -> None:
        """Every step of the questions, from their outputs [batch, steps, ...]."""
        model, stops = self.model, []
        traces = [
            tracing.numbered(model, *pair, {name: value[row] for name, value in outputs.items()}, KEEP)
            for row, pair in enumerate(batch.inputs())
        ]
        begun = [tracing.to_finish(trace, row) for row, trace in enumerate(traces)]
        if not keeps(self.builder.keep, "logits"):  # then no runner-up is stored
            begun = [[each for each in row if not each.one_word] for row in begun]
        answers.prepare(chain(*begun))
        for place, numbered, own in zip(batch.places, traces, begun, strict=True):
            trace, example = tracing.named(model, numbered, answers, own), self.rows[place]
            first = int(numbered.answers[trace.answers.index(trace.answer)])
            answer = answers.given(Begun(own[0].row, first))
            trace = trace.replace(label=example["answer"], group=example["family"])
            self.builder.add(trace, example | {"prediction": answer.text}, place)
            stops.append(Stop(trace.steps, trace.confidence, answer))
        self._count(batch, stops)

    def _count(self, batch: Batch, stops: Sequence[Stop]) -> None:
        for place, words, stop in zip(batch.places, batch.wordings, stops, strict=True):
            self.layers[place] = stop.layers(self.model.backbone, words)
            self.finished[place] = stop.answer.passes > 0
            self.unsure[place] = stop.confidence * stop.answer.probability < self.model.doubt

    def evaluation(self, data: str, warnings: Sequence[str] = (), **details: Any) -> Evaluation:
        """Its details say what finishing the answers cost, which the steps alone do not."""
        layers, finished = float(self.layers.mean()), float(self.finished.mean())
        note = (
            f"Later layers finished {finished:.0%} of the answers. "
            f"With them, a question took {layers:.1f} of the {self.model.backbone.depth} layers on average."
        )
        details |= {"mean_layers": layers, "finished": finished, "warnings": [*warnings, note]}
        return Evaluation.from_builder(self.builder, data=data, details=self.model.details() | details)


@torch.inference_mode()
def evaluate(model: "VLM", dataset: Dataset, *, replayable: bool, progress: bool) -> Evaluation:
    """`replayable` runs every layer and keeps the traces. Without it each question really stops."""
    rows = [example._asdict() for example in dataset.examples]
    tally, seconds = Tally(model, rows, "all" if replayable else "stops"), 0.0
    inputs = Inputs(model, dataset)
    for batch in batches(model, inputs, progress):
        began = time.perf_counter()
        if replayable:
            outputs = model.run(batch.inputs())
            tally.add_traces(
                batch, outputs, tracing.answers_to(model, batch.perception, batch.wordings, outputs)
            )
        else:
            tally.add_stops(batch, stop_early(model, batch.perception, batch.wordings))
        seconds += time.perf_counter() - began
    result = tally.evaluation(dataset.name, inputs.warnings(), seconds=round(seconds, 3))
    if not replayable:
        return result
    return with_counted_costs(result, model, lambda row: dataset.look(dataset.examples[row].image))
