"""Running a model over a data set, in batches."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from adaptviz.core.capabilities import Evaluates
from adaptviz.core.evaluation import Evaluation, step_signals
from adaptviz.core.examples import Dataset
from adaptviz.core.inputs import Wording
from adaptviz.core.model import Input, Model
from adaptviz.errors import InputError
from adaptviz.halting.loop import run_until_halt


class Inputs:
    """A data set's inputs in the order that runs fastest, and what the user should know about them."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        self.model, self.examples = model, dataset.examples
        self.unknown, self.unfamiliar = Counter[str](), set[str]()
        lengths = [len(self._check(row).words) for row in range(len(self.examples))]
        # Light perceptions are all kept, so their questions can go in order of length, with little
        # padding. Others go in picture order, so that each picture is looked at once.
        self._look = lru_cache(None if dataset.light else 1)(dataset.look)
        keys: list[Any] = lengths if dataset.light else [example.image for example in self.examples]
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
        return notes


@torch.inference_mode()
def evaluate_dataset(
    model: Model, dataset: Dataset, *, replayable: bool = True, progress: bool = False
) -> Evaluation:
    """`replayable` runs all N steps. Without it each example really stops."""
    if isinstance(model, Evaluates):
        return model.evaluate(dataset, replayable=replayable, progress=progress)
    examples, inputs, count = dataset.examples, Inputs(model, dataset), len(dataset.examples)
    steps, guesses, scenes, seconds = np.zeros(count, int), np.zeros(count, int), np.full(count, None), 0.0
    signals, order, done = defaultdict(list), inputs.order, 0
    with tqdm(total=count, desc=model.name, unit=" questions", disable=not progress, delay=0.5) as bar:
        for batch in model.batches(iter(inputs)):
            rows, done = order[done : done + len(batch)], done + len(batch)
            keys = torch.tensor([model.key(*pair) for pair in batch])
            scenes[rows] = [perception.scene for perception, _ in batch]
            began = time.perf_counter()
            if replayable:
                out = model.run(batch)
                taken, answers, _ = model.rule.replay(out["logits"], out.get("gate_logits"), keys)
                for name, signal in step_signals(out["logits"], out.get("gate_logits"), model.rule).items():
                    signals[name].append(signal)
            else:
                taken, answers = run_until_halt(
                    model, model.start(*zip(*batch, strict=True)), model.rule, keys
                )
            seconds += time.perf_counter() - began
            steps[rows], guesses[rows] = taken.numpy(), answers.argmax(-1).numpy()
            bar.update(len(rows))
    warnings, names = inputs.warnings(), model.answers or [str(i) for i in range(answers.shape[-1])]
    answers_known = {*names, None}
    if foreign := sum(e.answer not in answers_known for e in examples):
        warnings.append(
            f"{foreign} questions have an answer that the model cannot give. They count as wrong."
        )
    table = pd.DataFrame(examples, dtype=object).assign(
        steps=steps, prediction=np.array(names)[guesses], scene=scenes
    )
    return Evaluation(
        model=model.name,
        rule=model.rule,
        max_steps=model.max_steps,
        answers=names,
        table=table,
        data=dataset.name,
        signals={name: np.concatenate(parts)[np.argsort(order)] for name, parts in signals.items()},
        details=model.details() | {"seconds": round(seconds, 3), "warnings": warnings},
    )
