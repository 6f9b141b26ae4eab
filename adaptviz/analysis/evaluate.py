"""The evaluation loop: any model over any data, in batches."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from adaptviz.analysis.costs import with_counted_costs
from adaptviz.analysis.predict import Outcome, Stopping, prepared, with_label
from adaptviz.core.capabilities import ReadsData
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_builder import EvaluationBuilder
from adaptviz.core.evaluation_file import check_size
from adaptviz.core.evaluation_table import digest, example_row, picture_digest, position_rows
from adaptviz.core.inputs import Perception, array_bytes, array_text
from adaptviz.core.labels import answer_names, read_label
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.core.wrap import require_model, wrap
from adaptviz.data.examples import DataFiles, Dataset, Inputs, Item, Stream
from adaptviz.data.sources import read_data
from adaptviz.errors import InputError
from adaptviz.halting import Adaptive, Step

PathLike = str | os.PathLike[str]


def evaluate(
    model: Model | Adaptive,
    questions: Any = None,
    *,
    data: Any = None,
    labels: Any = None,
    groups: Any = None,
    scenes: PathLike | None = None,
    images: PathLike | None = None,
    mnist: PathLike | None = None,
    degrees: float = 0.0,
    batch_size: int | None = None,
    replayable: bool = True,
    progress: bool = False,
) -> Evaluation:
    """A model's answers and stops on many examples.

    data        a tensor or array with the examples first; a list of texts or pictures; a DataFrame; a `Dataset`
                or `DataLoader` of `x`, `(x, label)` or `(x, label, group)`; a text, CSV, JSON Lines, Parquet
                or .npy file; or a folder of pictures, whose subfolders are its groups
    labels      one an example. With none, the last step's own guess is the standard
    groups      one an example: the heatmaps' rows
    questions   a file of them, about the pictures in `images` or the true objects in `scenes`
    mnist       a folder of MNIST's files, whose digits are turned by `degrees`
    replayable  runs all N steps, so that other rules can be replayed. Without it each example really stops,
                which is faster and gives the same answers and steps
    """
    model = wrap(model) if isinstance(model, Adaptive) else require_model(model)
    if data is not None and questions is not None and not isinstance(data, str | os.PathLike):
        raise InputError("The examples are given twice. Give them as data= alone.")
    if data is None and not isinstance(questions, str | os.PathLike):
        questions, data = None, questions
    paths = {"questions": questions, "scenes": scenes, "images": images, "data": mnist}
    files = DataFiles(**{name: Path(path) for name, path in paths.items() if path}, degrees=degrees)
    model = prepared(model, data, batch_size)
    dataset = read_data(model, data, labels=labels, groups=groups, files=files)
    return _run(model, dataset, replayable, progress)


@torch.inference_mode()
def _run(model: Model, dataset: Dataset | Stream, replayable: bool, progress: bool) -> Evaluation:
    inputs = Inputs(model, dataset)
    if replayable:
        check_size(inputs.size or 0, model.max_steps)
    # A model that reads its own data sets can find an example again, so only its logits need be kept.
    findable = isinstance(model, ReadsData) and isinstance(dataset, Dataset) and not dataset.loose
    tally = _Tally(model, replayable, findable)
    batches = _shown(inputs, progress)
    seconds = tally.record(batches, inputs.size) if replayable else tally.stop(batches)
    warnings = inputs.warnings()
    details = model.details() | {"seconds": round(seconds, 3), "warnings": warnings}
    result = Evaluation.from_builder(tally.builder, dataset.name, details)
    if tally.answers and (foreign := (~result.answered["answer"].dropna().isin(tally.answers)).sum()):
        warnings.append(f"{foreign} labels are answers that the model cannot give. They count as wrong.")
    if not replayable or result.costs is not None:
        return result
    return with_counted_costs(result, model, inputs.alike)


def _shown(inputs: Inputs, progress: bool) -> Iterator[list[Item]]:
    with tqdm(
        total=inputs.size, desc=inputs.model.name, unit=" examples", disable=not progress, delay=0.5
    ) as bar:
        for batch in inputs.batches():
            yield batch
            bar.update(len(batch))


class _Tally:
    """Runs the batches, and gives the builder their results. Both ways return the seconds that the model ran."""

    def __init__(self, model: Model, replayable: bool, findable: bool) -> None:
        self.model, self.findable, self.answers = model, findable, model.answers
        self.builder = EvaluationBuilder("all" if replayable else "stops")
        self._hashed: tuple[Perception | None, str | None] = None, None

    def record(self, batches: Iterable[list[Item]], size: int | None) -> float:
        """Through all steps."""
        model, seconds, positions = self.model, 0.0, 0
        for batch in batches:
            began = time.perf_counter()
            if model.alone:
                traces: Iterable[Trace] = [model.trace(*with_label(model, item).input) for item in batch]
                seconds += time.perf_counter() - began
            else:
                outputs = model.run([item.input for item in batch])
                seconds += time.perf_counter() - began
                if self._logits_suffice(batch, outputs):
                    self._add_logits(batch, outputs)
                    continue
                traces = self._described(batch, outputs)
            for item, trace in zip(batch, traces, strict=True):
                positions += len(trace.positions)  # every grid is as large as the first
                check_size(len(trace.positions) * size if trace.grid and size else positions, trace.max_steps)
                trace = _labelled(trace, item)
                self.builder.add(trace, self._row(item, trace), item.place)
        return seconds

    def _described(self, batch: list[Item], outputs: Step) -> Iterator[Trace]:
        for row, item in enumerate(batch):
            own = {name: values[row] for name, values in outputs.items()}
            yield self.model.describe(
                *with_label(self.model, item, one_answer=own["logits"].ndim == 2).input, own
            )

    def _logits_suffice(self, batch: list[Item], outputs: Step) -> bool:
        """Whether an example can be shown again with no trace of its own, which takes longer than a small model."""
        if outputs["logits"].ndim > 3 or self.model.own_names:
            return False
        if self.findable and self.model.answers:
            return True
        bare = all(values.ndim == 2 for name, values in outputs.items() if name != "logits")
        return bare and "array" in self.model.takes and batch[0].perception.picture is None

    def _add_logits(self, batch: list[Item], outputs: Step) -> None:
        model = self.model
        self.answers = self.answers or answer_names(range(outputs["logits"].shape[-1]))
        self.builder.add_batch(
            [self._row(item) for item in batch],
            outputs,
            model=model.name,
            rule=model.rule,
            answers=self.answers,
            keys=torch.tensor([model.key(*item.input) for item in batch]),
            places=[item.place for item in batch],
        )

    def stop(self, batches: Iterable[list[Item]]) -> float:
        """Only as far as each example's stop."""
        stopping = Stopping(self.model)
        for outcomes, _ in stopping.ended(batches):
            self.answers = stopping.answers
            if outcomes[0].verdict is None:
                self._add_stopped(outcomes, [self._row(outcome.item) for outcome in outcomes])
            for outcome in outcomes:
                if outcome.verdict:
                    verdict = _labelled(outcome.verdict, outcome.item)
                    row, stops = (
                        example_row(verdict) | self._row(outcome.item, verdict),
                        outcome.position_steps,
                    )
                    self._add_stopped(
                        [outcome], [row], position_rows(verdict) | {"steps": stops} if stops else None
                    )
        return stopping.seconds

    def _add_stopped(
        self, outcomes: list[Outcome], rows: list[dict[str, Any]], positions: dict[str, Any] | None = None
    ) -> None:
        model = self.model
        for row, outcome in zip(rows, outcomes, strict=True):
            row.update(steps=outcome.steps, max_steps=model.max_steps, prediction=outcome.answer)
        self.builder.add_stopped(
            rows,
            model=model.name,
            rule=model.rule,
            max_steps=model.max_steps,
            answers=self.answers,
            places=[outcome.item.place for outcome in outcomes],
            positions=positions,
        )

    def _row(self, item: Item, trace: Trace | None = None) -> dict[str, Any]:
        """What the data set knows of the example. A trace has the last word on how its label is spelled."""
        example, seen = item.example, item.perception
        row = example._asdict() | {"scene": seen.scene, "cluster": self._cluster(item), "references": None}
        if "array" in self.model.takes and seen.picture is None:
            row["question"] = array_text(seen.features)
        elif self.model.takes == ("question",):
            row["question"] = item.wording.text
        if not (trace and trace.positions):
            if example.answer is None and example.references and trace is None:  # a one-hot row
                number = read_label(example.references, len(self.answers))
                row["answer"] = self.answers[number] if isinstance(number, int) else None
            elif example.answer is not None and (example.references or self.model.own_names):
                row["references"] = [str(each) for each in example.references or [example.answer]]
        if trace and trace.label is not None:
            row["answer"] = None
        return {name: value for name, value in row.items() if value is not None}

    def _cluster(self, item: Item) -> str | None:
        """What the example shows: its array, its picture, or else its text. The table knows a scene by itself."""
        seen = item.perception
        if self.model.takes == ("question",):
            return digest(item.wording.text)
        if self._hashed[0] is not seen:
            numbers = "array" in self.model.takes or (
                not seen.picture and isinstance(seen.features, np.ndarray)
            )
            if seen.scene:
                self._hashed = seen, None
            elif numbers:
                self._hashed = seen, digest(array_bytes(seen.features))
            else:
                self._hashed = seen, picture_digest(seen.picture) if seen.picture else None
        return self._hashed[1]


def _labelled(trace: Trace, item: Item) -> Trace:
    """With the example's group and label. For positions, a text has a word or a character for each."""
    example, count = item.example, len(trace.positions)
    label: Any = trace.label if example.answer is None else example.answer
    if count and example.answer is not None:
        splits = (list(example.references), example.answer.split(), list(example.answer))
        label = next((parts for parts in splits if len(parts) == count), None)
        if label is None and trace.answer_at is None:
            raise InputError(
                f"Example {item.place + 1}: its label needs a word or a character for each of the {count} positions."
            )
        label = label or [example.answer if place == trace.answer_at else None for place in range(count)]
    if label == trace.label and example.family is None:
        return trace
    return trace.replace(label=label, group=example.family)
