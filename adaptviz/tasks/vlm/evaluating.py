"""Evaluating on many questions: a picture at a time, with its questions in one batch."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_builder import EvaluationBuilder, Keep
from adaptviz.core.examples import Dataset
from adaptviz.core.inputs import Perception, Wording
from adaptviz.errors import InputError
from adaptviz.halting.loop import Step
from adaptviz.tasks.vlm import tracing
from adaptviz.tasks.vlm.finishing import Answers
from adaptviz.tasks.vlm.stopping import Stop, stop_early

if TYPE_CHECKING:
    from adaptviz.tasks.vlm.model import VLM

BATCH = 24
KEEP = 2
"""Leading answers kept at each step. Finishing more of them would cost more than the questions do."""


class Batch(NamedTuple):
    """Questions about one picture, and their places in the data set."""

    places: list[int]
    perception: Perception
    wordings: list[Wording]

    def inputs(self) -> list[tuple[Perception, Wording]]:
        return [(self.perception, words) for words in self.wordings]


def batches(model: "VLM", dataset: Dataset, progress: bool) -> Iterator[Batch]:
    """Every question is read before any picture is, so that a bad one is refused at once."""
    by_picture = defaultdict(list)
    for place, example in enumerate(dataset.examples):
        try:
            model.read(example.question)
        except InputError as error:
            raise InputError(f"Question {place + 1}: {error}") from error
        by_picture[example.image].append(place)
    with tqdm(
        total=len(dataset.examples), desc=model.name, unit=" questions", disable=not progress, delay=0.5
    ) as bar:
        for image, places in by_picture.items():
            perception = dataset.look(image)
            for part in np.array_split(places, -(-len(places) // BATCH)):
                yield Batch(
                    part.tolist(), perception, [model.read(dataset.examples[i].question) for i in part]
                )
                bar.update(len(part))


class Tally:
    """One model's results as they come. `rows` are the examples' rows of the table."""

    def __init__(self, model: "VLM", rows: Sequence[dict[str, Any]], keep: Keep) -> None:
        self.model, self.rows, self.builder = model, rows, EvaluationBuilder(keep)
        self.layers, self.finished, self.unsure = (
            np.zeros(len(rows)),
            np.zeros(len(rows), bool),
            np.zeros(len(rows), bool),
        )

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
        answers.prepare((row, int(c)) for row, trace in enumerate(traces) for c in trace.answers)
        for row, (place, numbered) in enumerate(zip(batch.places, traces, strict=True)):
            trace, example = tracing.named(model, numbered, answers, row), self.rows[place]
            answer = answers.given(row, int(numbered.answers[trace.answers.index(trace.answer)]))
            trace = trace.replace(label=example["answer"], group=example["family"])
            self.builder.add(trace, example | {"prediction": answer.text}, place)
            stops.append(Stop(trace.steps, trace.confidence, answer))
        self._count(batch, stops)

    def _count(self, batch: Batch, stops: Sequence[Stop]) -> None:
        for place, words, stop in zip(batch.places, batch.wordings, stops, strict=True):
            self.layers[place], self.finished[place] = (
                stop.layers(self.model.backbone, words),
                stop.answer.passes > 0,
            )
            self.unsure[place] = stop.confidence * stop.answer.probability < self.model.doubt

    def evaluation(self, data: str, **details: Any) -> Evaluation:
        """Its details say what finishing the answers cost, which the steps alone do not."""
        layers, finished, depth = (
            float(self.layers.mean()),
            float(self.finished.mean()),
            self.model.backbone.depth,
        )
        note = (
            f"Later layers finished {finished:.0%} of the answers. "
            f"With them, a question took {layers:.1f} of the {depth} layers on average."
        )
        details |= {"mean_layers": layers, "finished": finished, "warnings": [note]}
        return Evaluation.from_builder(self.builder, data=data, details=self.model.details() | details)


@torch.inference_mode()
def evaluate(model: "VLM", dataset: Dataset, *, replayable: bool, progress: bool) -> Evaluation:
    """`replayable` runs every layer and keeps the traces. Without it each question really stops."""
    rows = [example._asdict() for example in dataset.examples]
    tally, seconds = Tally(model, rows, "all" if replayable else "stops"), 0.0
    for batch in batches(model, dataset, progress):
        began = time.perf_counter()
        if replayable:
            outputs = model.run(batch.inputs())
            tally.add_traces(
                batch, outputs, tracing.answers_to(model, batch.perception, batch.wordings, outputs)
            )
        else:
            tally.add_stops(batch, stop_early(model, batch.perception, batch.wordings))
        seconds += time.perf_counter() - began
    return tally.evaluation(dataset.name, seconds=round(seconds, 3))
