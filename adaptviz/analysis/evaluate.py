"""Running a model over a data set, in batches."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import torch
from tqdm import tqdm

from adaptviz.analysis.costs import with_counted_costs
from adaptviz.core.capabilities import Evaluates, ReadsData
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_builder import EvaluationBuilder, Row
from adaptviz.core.examples import Dataset
from adaptviz.core.inputs import Wording
from adaptviz.core.labels import answer_names
from adaptviz.core.model import Input, Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting.early_exit import EarlyExit, Stopped


class Inputs:
    """A data set's inputs in the order that runs fastest, and what the user should know about them."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        self.model, self.examples = model, dataset.examples
        self.unknown, self.unfamiliar = Counter[str](), set[str]()
        self.doubted: dict[str, str] = {}  # a picture or scene → its first warning
        lengths = [len(self._check(row).words) for row in range(len(self.examples))]
        # Light perceptions are all kept, so their questions can go in order of length, with little
        # padding. Others go in picture order, so that each picture is looked at once.
        self._look = lru_cache(None if dataset.light else 1)(dataset.look)
        keys: list[Any] = (
            lengths if dataset.light else [(e.image, n) for e, n in zip(self.examples, lengths, strict=True)]
        )
        self.order = sorted(range(len(keys)), key=keys.__getitem__)

    def _check(self, row: int) -> Wording:
        """Every question is read before any is run, so that a bad one is refused at once."""
        try:
            wording = self.model.read(self.examples[row].question)
        except InputError as error:
            raise InputError(f"Question {row + 1}: {error}") from error
        self.unknown.update([*wording.unknown, *wording.corrected])
        return wording

    def __iter__(self) -> Iterator[Input]:
        for row in self.order:
            example = self.examples[row]
            perception = self._look(example.image)
            if not perception.familiar:
                self.unfamiliar.add(example.image)
            elif perception.warnings:
                self.doubted[example.image] = perception.warnings[0]
            yield perception, self.model.read(example.question)

    def warnings(self) -> list[str]:
        """Complete once the inputs have been gone through."""
        notes = []
        if self.unknown:
            names = ", ".join(f"{word} ({count})" for word, count in self.unknown.most_common(8))
            notes.append(f"The model never learned {len(self.unknown)} of the words, such as: {names}.")
        if self.unfamiliar:
            names = ", ".join(sorted(self.unfamiliar)[:3])
            notes.append(
                f"{len(self.unfamiliar)} pictures are not of the kind that the model knows, such as {names}."
            )
        if self.doubted:
            name, warning = min(self.doubted.items())
            notes.append(f"{len(self.doubted)} of the scenes came with a warning, such as {name}: {warning}")
        return notes


@torch.inference_mode()
def evaluate_dataset(
    model: Model, dataset: Dataset, *, replayable: bool = True, progress: bool = False
) -> Evaluation:
    """`replayable` runs all N steps, keeps them, and counts their cost. Without it each example really stops."""
    if isinstance(model, Evaluates):
        return model.evaluate(dataset, replayable=replayable, progress=progress)
    examples, inputs = dataset.examples, Inputs(model, dataset)
    builder, seconds, done = EvaluationBuilder("all" if replayable else "stops"), 0.0, 0
    stopping = _Stopping(builder, model)
    add = partial(_add_all_steps, builder, model) if replayable else stopping.add
    with tqdm(
        total=len(examples), desc=model.name, unit=" questions", disable=not progress, delay=0.5
    ) as bar:
        for batch in model.batches(iter(inputs)):
            places, done = inputs.order[done : done + len(batch)], done + len(batch)
            rows: list[Row] = [
                examples[i]._asdict() | {"scene": seen.scene}
                for i, (seen, _) in zip(places, batch, strict=True)
            ]
            seconds += add(batch, rows, places)
            bar.update(len(batch))
        seconds += stopping.finish()
    details: dict[str, Any] = model.details() | {"seconds": round(seconds, 3), "warnings": inputs.warnings()}
    result = Evaluation.from_builder(builder, dataset.name, details)
    if model.answers and (foreign := (~result.answered["answer"].dropna().isin(result.answers)).sum()):
        details["warnings"].append(
            f"{foreign} questions have an answer that the model cannot give. They count as wrong."
        )
    if not replayable or result.costs is not None:
        return result
    return with_counted_costs(result, model, lambda row: dataset.look(examples[row].image))


def _add_all_steps(
    builder: EvaluationBuilder, model: Model, batch: list[Input], rows: list[Row], places: list[int]
) -> float:
    """Gives the seconds that the model ran."""
    began = time.perf_counter()
    outputs = model.run(batch)
    seconds = time.perf_counter() - began
    # A model that reads its own data sets can run an example again, so only its logits need be kept.
    if isinstance(model, ReadsData) and model.answers and outputs["logits"].ndim == 3:
        keys = torch.tensor([model.key(*pair) for pair in batch])
        builder.add_batch(
            rows, outputs, model=model.name, rule=model.rule, answers=model.answers, keys=keys, places=places
        )
        return seconds
    for i, (pair, row, place) in enumerate(zip(batch, rows, places, strict=True)):
        trace = model.describe(*pair, {name: values[i] for name, values in outputs.items()})
        label = trace.label if row["answer"] is None else _label(trace, row["answer"], place)
        known = {name: value for name, value in row.items() if name != "answer" and value is not None}
        builder.add(trace.replace(label=label, group=row["family"]), known, place)
    return seconds


def _label(trace: Trace, answer: str, place: int) -> str | list[str | None]:
    """A file's answer as a trace's label. For positions it has a word or a character for each."""
    count = len(trace.positions)
    if not count:
        return answer
    for parts in (answer.split(), list(answer)):
        if len(parts) == count:
            return list(parts)
    if trace.answer_at is None:
        raise InputError(
            f"Question {place + 1}: its answer needs a word or a character for each of the {count} positions."
        )
    return [answer if position == trace.answer_at else None for position in range(count)]


class _Stopping:
    """Adds examples as they really stop, which for some is during a later batch."""

    def __init__(self, builder: EvaluationBuilder, model: Model) -> None:
        self.builder, self.model, self.loop = builder, model, EarlyExit(model, model.rule)
        self.going: dict[int, tuple[Input, Row, int]] = {}
        self.answers = model.answers

    def add(self, batch: list[Input], rows: list[Row], places: list[int]) -> float:
        """Gives the seconds that the model ran."""
        self.going.update(enumerate(zip(batch, rows, places, strict=True), self.loop.count))
        keys = torch.tensor([self.model.key(*pair) for pair in batch])
        return self._run(lambda: self.loop.add(self.model.start(*zip(*batch, strict=True)), keys))

    def finish(self) -> float:
        """Gives the seconds that the model ran."""
        return self._run(self.loop.finish)

    def _run(self, work: Callable[[], list[Stopped]]) -> float:
        began = time.perf_counter()
        results = work()
        seconds = time.perf_counter() - began
        for stopped in results:
            self._note(stopped)
        return seconds

    def _note(self, stopped: Stopped) -> None:
        model, examples = self.model, [self.going.pop(number) for number in stopped.rows.tolist()]
        pairs, rows, places = map(list, zip(*examples, strict=True))
        if stopped.steps.ndim > 1:  # only a trace knows its positions' names and labels
            for batch in model.batches(pairs):
                _add_all_steps(self.builder, model, batch, rows[: len(batch)], places[: len(batch)])
                del rows[: len(batch)], places[: len(batch)]
            return
        self.answers = self.answers or answer_names(range(stopped.probabilities.shape[-1]))
        guesses = stopped.probabilities.argmax(-1).tolist()
        rows = [
            {**row, "steps": n, "prediction": self.answers[guess]}
            for row, n, guess in zip(rows, stopped.steps.tolist(), guesses, strict=True)
        ]
        self.builder.add_stopped(
            rows,
            model=model.name,
            rule=model.rule,
            max_steps=model.max_steps,
            answers=self.answers,
            places=places,
        )
