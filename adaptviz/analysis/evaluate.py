"""Running a model over a data set, in batches."""

import time
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from adaptviz.core.evaluation import Evaluation, step_signals
from adaptviz.core.model import Model, coin_key
from adaptviz.data.question_files import Dataset, digit_dataset, question_dataset
from adaptviz.errors import InputError
from adaptviz.halting.loop import record, run_until_halt

PathLike = str | Path


def evaluate(
    model: Model,
    questions: PathLike | None = None,
    *,
    scenes: PathLike | None = None,
    images: PathLike | None = None,
    mnist: PathLike | None = None,
    degrees: float = 0.0,
    replayable: bool = True,
    progress: bool = False,
) -> Evaluation:
    """Evaluate on CLEVR or GQA `questions`, with `scenes` or `images`; or on an `mnist` folder.

    `replayable` runs all N steps, so that other rules can be replayed. Without it each example
    really stops, which is faster and gives the same answers and steps.
    """
    if model.kind == "digits" and mnist is not None:
        dataset = digit_dataset(Path(mnist), degrees)
    elif model.kind != "digits" and questions is not None:
        dataset = question_dataset(
            model, Path(questions), *(None if p is None else Path(p) for p in (scenes, images))
        )
    else:
        raise InputError(
            f"{model.name} is evaluated on "
            + (
                "--data, a folder with the MNIST files."
                if model.kind == "digits"
                else "--questions, with --scenes or --images."
            )
        )
    return evaluate_dataset(model, dataset, replayable=replayable, progress=progress)


def _encode(model: Model, dataset: Dataset) -> tuple[list[list[int]], list[str]]:
    """Each question's word ids, and what the user should know about the words."""
    encoded, unknown = [], Counter[str]()
    for number, example in enumerate(dataset.examples, 1):
        try:
            wording = model.read(example.question)
        except InputError as error:
            raise InputError(f"Question {number}: {error}") from error
        encoded.append(wording.ids)
        unknown.update([*wording.unknown, *wording.corrected])
    names = ", ".join(f"{word} ({count})" for word, count in unknown.most_common(8))
    return encoded, [f"The model never learned {len(unknown)} of the words, such as: {names}."] * bool(
        unknown
    )


@torch.inference_mode()
def evaluate_dataset(
    model: Model, dataset: Dataset, *, replayable: bool = True, progress: bool = False
) -> Evaluation:
    examples, (encoded, warnings) = dataset.examples, _encode(model, dataset)
    count, size = len(examples), 32 if model.kind == "grid" else 256
    keys = torch.arange(count) if model.kind == "digits" else torch.tensor([coin_key(ids) for ids in encoded])
    # Feature grids are large, so they go in picture order and few are kept. Objects are small and
    # all are kept, so their questions can go in order of length, with little padding.
    look = lru_cache(size if model.kind == "grid" else None)(dataset.look)
    order = sorted(range(count), key=lambda i: examples[i].image if model.kind == "grid" else len(encoded[i]))
    steps, guesses, scenes, seconds = np.zeros(count, int), np.zeros(count, int), np.full(count, None), 0.0
    signals = defaultdict(list)
    with tqdm(total=count, desc=model.name, unit=" questions", disable=not progress, delay=0.5) as bar:
        for first in range(0, count, size):
            rows = order[first : first + size]
            features, scenes[rows] = zip(*(look(examples[i].image) for i in rows), strict=True)
            if model.kind == "grid" and len({f.shape for f in features}) > 1:
                raise InputError("The feature files differ in shape.")
            began = time.perf_counter()
            state = model.start(features, [encoded[i] for i in rows])
            if replayable:
                out = record(model.network, state)
                taken, answers, _ = model.rule.replay(out["logits"], out["gate_logits"], keys[rows])
                for name, signal in step_signals(out["logits"], out["gate_logits"], model.rule).items():
                    signals[name].append(signal)
            else:
                taken, answers = run_until_halt(model.network, state, model.rule, keys[rows])
            seconds += time.perf_counter() - began
            steps[rows], guesses[rows] = taken.numpy(), answers.argmax(-1).numpy()
            bar.update(len(rows))
    if dataset.unfamiliar:
        names = ", ".join(sorted(dataset.unfamiliar)[:3])
        warnings.append(
            f"{len(dataset.unfamiliar)} pictures are not of the kind that the model knows, such as {names}."
        )
    answers_known = {*model.card.answers, None}
    if foreign := sum(e.answer not in answers_known for e in examples):
        warnings.append(
            f"{foreign} questions have an answer that the model cannot give. They count as wrong."
        )
    table = pd.DataFrame(examples, dtype=object).assign(
        steps=steps, prediction=np.array(model.card.answers)[guesses], scene=scenes
    )
    return Evaluation(
        model=model.name,
        rule=model.rule,
        max_steps=model.network.max_steps,
        answers=model.card.answers,
        table=table,
        data=dataset.name,
        signals={name: np.concatenate(parts)[np.argsort(order)] for name, parts in signals.items()},
        details={
            "kind": model.kind,
            "seconds": round(seconds, 3),
            "warnings": warnings,
            "gated": model.card.config.get("memory_gate", False),
            "curves": [stage.get("curve", []) for stage in model.card.training[-1:]],
        },
    )
