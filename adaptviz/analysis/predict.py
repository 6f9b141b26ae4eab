"""Really stopping on a data set: no step after an example's stop is computed."""

import copy
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from adaptviz.core.labels import answer_names
from adaptviz.core.model import Model, Predictions
from adaptviz.core.pictures import Picture
from adaptviz.core.trace import Trace
from adaptviz.core.wrap import WrappedModel
from adaptviz.data.examples import Inputs, Item
from adaptviz.data.sources import read_data
from adaptviz.errors import InputError
from adaptviz.halting import Fixed
from adaptviz.halting.loop import EarlyExit, Stopped
from adaptviz.halting.rule import is_ours


class Outcome(NamedTuple):
    """How one example ended."""

    item: Item
    steps: int
    """With positions, the last of their stops."""
    answer: str
    position_steps: list[int] | None = None
    verdict: Trace | None = None
    """Where only the model can name the answers: its trace of one step, which holds the answers at the stops."""


class Ended(NamedTuple):
    """Examples that stopped together."""

    outcomes: list[Outcome]
    probabilities: Tensor


class Stopping:
    """Runs batches until their examples stop, which for some is during a later batch."""

    def __init__(self, model: Model) -> None:
        self.model, self.answers = model, model.answers
        self.seconds = 0.0
        """How long the model has run."""
        self._loop = EarlyExit(model, model.rule, keep_outputs=model.own_names)
        self._going: dict[int, Item] = {}

    def ended(self, batches: Iterable[list[Item]]) -> Iterator[Ended]:
        """In the order in which they stop."""
        draws = self.model.rule.random or not is_ours(type(self.model.rule))
        for batch in batches:
            self._going.update(enumerate(batch, self._loop.count))
            keys = torch.tensor([self.model.key(*item.input) for item in batch]) if draws else None
            began = time.perf_counter()
            state = self.model.start([item.perception for item in batch], [item.wording for item in batch])
            yield from self._named(self._loop.add(state, keys), began)
        began = time.perf_counter()
        yield from self._named(self._loop.finish(), began)

    def _named(self, results: list[Stopped], began: float) -> Iterator[Ended]:
        self.seconds += time.perf_counter() - began
        for stopped in results:
            items, chances = (
                [self._going.pop(row) for row in stopped.rows.tolist()],
                stopped.probabilities.cpu(),
            )
            if chances.isnan().any():
                raise InputError("logits has values that are not numbers (NaN).")
            if stopped.steps.ndim > 1 or self.model.own_names:
                yield Ended([self._described(item, stopped, row) for row, item in enumerate(items)], chances)
                continue
            self.answers = self.answers or answer_names(range(chances.shape[-1]))
            answers = [self.answers[guess] for guess in chances.argmax(-1).tolist()]
            yield Ended(list(map(Outcome, items, stopped.steps.tolist(), answers)), chances)

    def _described(self, item: Item, stopped: Stopped, row: int) -> Outcome:
        outputs = {name: values[row, None].cpu() for name, values in stopped.outputs.items()}
        outputs["logits"] = stopped.probabilities[row, None].cpu().log()
        at_once = copy.copy(self.model)
        at_once.rule = Fixed()
        verdict = at_once.describe(item.perception, with_label(self.model, item).wording, outputs)
        stops = stopped.steps[row]
        each = stops.tolist() if stops.ndim else None
        return Outcome(item, int(stops.max()), verdict.answer, each, verdict)


def with_label(model: Model, item: Item, *, one_answer: bool = False) -> Item:
    """Class numbers must reach a trace as it is made: afterwards it may have dropped those classes.

    A text can go with them only if there is `one_answer`, since it may have to be split over positions.
    """
    example = item.example
    label: object = example.answer if one_answer else None
    if example.answer is None:
        label = list(example.references) or model.expected(item.wording)
    return item if label is None else item._replace(wording=replace(item.wording, label=label))


def prepared(model: Model, data: Any, batch_size: int | None) -> Model:
    """The model as it will run on this data."""
    if isinstance(model, WrappedModel) and model.undecided and data is not None:
        first = data[0] if isinstance(data, list | tuple) and data else None
        folder = isinstance(data, str | os.PathLike) and os.path.isdir(data)  # noqa: PTH112 (it may be any text)
        if not (folder or isinstance(first, str | os.PathLike | Image.Image | Picture)):
            model = model.for_arrays()
    return model if batch_size is None else model.with_batch_size(batch_size)


@torch.inference_mode()
def predict(model: Model, data: Any, batch_size: int | None = None) -> Predictions:
    """See `Model.predict`."""
    model = prepared(model, data, batch_size)
    inputs = Inputs(model, read_data(model, data))
    stopping, found = Stopping(model), {}
    for outcomes, chances in stopping.ended(inputs.batches()):
        for (item, steps, answer, _, verdict), row in zip(outcomes, chances, strict=True):
            named = (
                verdict.probabilities if verdict else dict(zip(stopping.answers, row.tolist(), strict=True))
            )
            found[item.place] = answer, steps, named
    return Predictions(*map(list, zip(*(found[place] for place in range(len(found))), strict=True)))
