"""Evaluating on puzzles. One is right when all of its 81 cells are."""

import time

import torch
from tqdm import tqdm

from adaptviz.analysis.costs import with_counted_costs
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_builder import EvaluationBuilder
from adaptviz.core.examples import Dataset
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.halting.loop import run_until_halt


@torch.inference_mode()
def evaluate_puzzles(model: Model, dataset: Dataset, *, replayable: bool, progress: bool) -> Evaluation:
    """Without `replayable` a puzzle leaves the batch where it stops, and only its board and stop are kept."""
    builder, examples = EvaluationBuilder("logits" if replayable else "stops"), dataset.examples
    inputs, seconds = ((Perception(), model.read(example.question)) for example in examples), 0.0
    rows = iter(tqdm(examples, desc=model.name, unit=" puzzles", disable=not progress, delay=0.5))
    for batch in model.batches(inputs):
        began = time.perf_counter()
        if replayable:
            outputs = model.run(batch)
            seconds += time.perf_counter() - began
            for i, pair in enumerate(batch):
                trace = model.describe(*pair, {name: values[i] for name, values in outputs.items()})
                builder.add(trace, next(rows)._asdict())
        else:
            keys = torch.tensor([model.key(*pair) for pair in batch])
            steps, chances = run_until_halt(model, model.start(*zip(*batch, strict=True)), model.rule, keys)
            seconds += time.perf_counter() - began
            stopped = [
                next(rows)._asdict() | {"steps": max(stops), "prediction": "".join(map(str, board))}
                for stops, board in zip(steps.tolist(), (chances.argmax(-1) + 1).tolist(), strict=True)
            ]
            builder.add_stopped(stopped, model=model.name, rule=model.rule, max_steps=model.max_steps)
    next(rows, None)  # closes the bar
    warnings = []
    if improper := [example.image for example in examples if example.answer is None]:
        warnings.append(
            f"Not scored, for want of exactly one solution: {len(improper)} of the puzzles, first {improper[0]}."
        )
    details = model.details() | {"seconds": round(seconds, 3), "warnings": warnings}
    result = Evaluation.from_builder(builder, dataset.name, details)
    return with_counted_costs(result, model, lambda _: Perception())
