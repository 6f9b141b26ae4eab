"""Really stopping on a data set: no step after an example's stop is computed."""

import copy
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from adaptviz.core.labels import answer_names
from adaptviz.core.model import Model, Predictions
from adaptviz.core.trace import Trace
from adaptviz.data.examples import Inputs, Item
from adaptviz.data.sources import read_data
from adaptviz.errors import InputError
from adaptviz.halting import Fixed
from adaptviz.halting.loop import EarlyExit, Stopped


class Outcome(NamedTuple):
    """How one example ended."""

    item: Item
    steps: int
    """With positions, the last of their stops."""
    answer: str
    probabilities: dict[str, float]
    position_steps: list[int] | None = None
    verdict: Trace | None = None
    """Where only the model can name the answers: its trace of one step, which holds the answers at the stops."""


class Stopping:
    """Runs batches until their examples stop, which for some is during a later batch."""

    def __init__(self, model: Model) -> None:
        self.model, self.answers = model, model.answers
        self.seconds = 0.0
        """How long the model has run."""
        self._loop = EarlyExit(model, model.rule, keep_outputs=model.own_names)
        self._going: dict[int, Item] = {}

    def outcomes(self, batches: Iterable[list[Item]]) -> Iterator[Outcome]:
        """In the order in which they stop."""
        for batch in batches:
            self._going.update(enumerate(batch, self._loop.count))
            keys = torch.tensor([self.model.key(*item.input) for item in batch])
            began = time.perf_counter()
            state = self.model.start([item.perception for item in batch], [item.wording for item in batch])
            yield from self._named(self._loop.add(state, keys), began)
        began = time.perf_counter()
        yield from self._named(self._loop.finish(), began)

    def _named(self, results: list[Stopped], began: float) -> Iterator[Outcome]:
        self.seconds += time.perf_counter() - began
        for stopped in results:
            items = [self._going.pop(row) for row in stopped.rows.tolist()]
            if stopped.steps.ndim > 1 or self.model.own_names:
                yield from (self._described(item, stopped, row) for row, item in enumerate(items))
                continue
            chances = stopped.probabilities.cpu()
            if chances.isnan().any():
                raise InputError("logits has values that are not numbers (NaN).")
            self.answers = answers = self.answers or answer_names(range(chances.shape[-1]))
            rows = zip(
                items, stopped.steps.tolist(), chances.argmax(-1).tolist(), chances.tolist(), strict=True
            )
            for item, steps, guess, row in rows:
                yield Outcome(item, steps, answers[guess], dict(zip(answers, row, strict=True)))

    def _described(self, item: Item, stopped: Stopped, row: int) -> Outcome:
        outputs = {name: values[row, None].cpu() for name, values in stopped.outputs.items()}
        outputs["logits"] = stopped.probabilities[row, None].cpu().log()
        at_once = copy.copy(self.model)
        at_once.rule = Fixed()
        verdict = at_once.describe(item.perception, with_label(self.model, item).wording, outputs)
        stops = stopped.steps[row]
        each = stops.tolist() if stops.ndim else None
        return Outcome(item, int(stops.max()), verdict.answer, verdict.probabilities, each, verdict)


def with_label(model: Model, item: Item) -> Item:
    """Class numbers must reach a trace as it is made: afterwards it may have dropped those classes."""
    label: Any = item.example.references
    if item.example.answer is not None:
        return item
    label = list(label) if label else model.expected(item.wording)
    return item if label is None else item._replace(wording=replace(item.wording, label=label))


@torch.inference_mode()
def predict(model: Model, data: Any, batch_size: int | None = None) -> Predictions:
    """See `Model.predict`."""
    model = model if batch_size is None else model.with_batch_size(batch_size)
    inputs = Inputs(model, read_data(model, data))
    found = {
        outcome.item.place: (outcome.answer, outcome.steps, outcome.probabilities)
        for outcome in Stopping(model).outcomes(inputs.batches())
    }
    return Predictions(*map(list, zip(*(found[place] for place in range(len(found))), strict=True)))
