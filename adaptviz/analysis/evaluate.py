"""Running a model over a data set, in batches."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import torch
from tqdm import tqdm

from adaptviz.analysis.costs import with_counted_costs
from adaptviz.core.capabilities import Evaluates, ReadsData
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_builder import EvaluationBuilder, Row
from adaptviz.core.examples import Dataset
from adaptviz.core.inputs import Wording
from adaptviz.core.model import Input, Model
from adaptviz.core.trace import Trace
from adaptviz.core.trace_names import answer_names
from adaptviz.errors import InputError
from adaptviz.halting.loop import run_until_halt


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
    add = _add_all_steps if replayable else _add_stopping
    with tqdm(
        total=len(examples), desc=model.name, unit=" questions", disable=not progress, delay=0.5
    ) as bar:
        for batch in model.batches(iter(inputs)):
            places, done = inputs.order[done : done + len(batch)], done + len(batch)
            rows = [
                examples[i]._asdict() | {"scene": seen.scene}
                for i, (seen, _) in zip(places, batch, strict=True)
            ]
            seconds += add(builder, model, batch, rows, places)
            bar.update(len(batch))
    details = model.details() | {"seconds": round(seconds, 3), "warnings": inputs.warnings()}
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


def _add_stopping(
    builder: EvaluationBuilder, model: Model, batch: list[Input], rows: list[Row], places: list[int]
) -> float:
    """Gives the seconds that the model ran."""
    keys, began = torch.tensor([model.key(*pair) for pair in batch]), time.perf_counter()
    steps, chances = run_until_halt(model, model.start(*zip(*batch, strict=True)), model.rule, keys)
    seconds = time.perf_counter() - began
    if steps.ndim > 1:  # only a trace knows its positions' names and labels
        _add_all_steps(builder, model, batch, rows, places)
        return seconds
    answers = answer_names(model.answers or range(chances.shape[-1]))
    stopped = [
        {**row, "steps": n, "prediction": answers[guess]}
        for row, n, guess in zip(rows, steps.tolist(), chances.argmax(-1).tolist(), strict=True)
    ]
    builder.add_stopped(
        stopped, model=model.name, rule=model.rule, max_steps=model.max_steps, answers=answers, places=places
    )
    return seconds
