"""`add_exits`: from a pretrained classifier and some inputs to the same network with exits."""

import os
import time
import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from tqdm import tqdm

from adaptviz.core.labels import Answers, answer_names
from adaptviz.data import Dataset, Inputs, Stream, read_data
from adaptviz.errors import InputError
from adaptviz.exits.backbone import Backbone
from adaptviz.exits.blocks import Named
from adaptviz.exits.classifier import Classifier, Fitted
from adaptviz.exits.fitting import Exits, best_ridges, fit_exits, fit_temperatures, out_of_fold
from adaptviz.exits.gates import Contest, fit_gates
from adaptviz.exits.model import record_features
from adaptviz.exits.report import Report
from adaptviz.exits.speed import LEAST_TURNS, Turn, classifier_rivals, speedup
from adaptviz.halting import IGNORED, Confidence, Fixed, Rule, Signal
from adaptviz.halting.rule import checked_rule

LEAST_EXAMPLES, MOST_EXAMPLES = 8, 5000
RANK = 64
"""Of an exit's map, if there are more classes than this. It keeps the file small."""
CHANGED = 0.02
"""With no rule given, the share of the answers that stopping may change."""
TIMED, TIMED_SECONDS = 64, 5.0


class _Recording(NamedTuple):
    """One pass over the data."""

    features: list[Tensor]
    logits: Tensor
    """[examples, classes]: the network's own"""
    labels: Tensor
    keys: Tensor
    """[examples]: equal for equal inputs"""
    timed: dict[int, Any]
    """A few of the inputs themselves, by their keys."""


def add_exits(
    network: str | os.PathLike[str] | nn.Module,
    data: Any,
    rule: Rule | None = None,
    *,
    labels: Any = None,
    blocks: Named | None = None,
    tokenizer: Any = None,
    processor: Any = None,
    answers: Answers | None = None,
    progress: bool = True,
) -> Classifier:
    """A frozen classifier with an exit after each block. Its `report` says what they are worth.

    network    "hf:NAME", "hf:NAME@revision", a folder, a loaded Transformers model, or any `nn.Module`
    data       inputs like those that it will meet, in any form that `evaluate` takes. Exits learn the network's own
               answers, so it needs no labels. Gates and the report use any that it has
    rule       by default `Confidence`, at the threshold that changes about 2% of the answers
    blocks     the modules to put exits after, their names, or the list that holds them. By default they are found
    tokenizer  for a loaded model, if it is not where the model came from
    processor  likewise for pictures: one of Transformers', or a function from an image to a tensor.
               A module with neither takes arrays
    answers    the classes' names, if the network has none
    """
    rule = None if rule is None else checked_rule(rule)
    if isinstance(rule, Signal):
        raise InputError(f"Exits put out no signal named {rule.signal!r}. Choose another rule.")
    backbone = Backbone(network, blocks, tokenizer=tokenizer, processor=processor)
    reader = Classifier.unfitted(backbone, answers)
    dataset, available = _sampled(read_data(reader, data, labels=labels))
    recording = _record(reader, backbone, Inputs(reader, dataset), progress)
    classes = recording.logits.shape[1]
    if reader.answers and len(reader.answers) != classes:
        raise InputError(f"There are {len(reader.answers)} answers, but the network has {classes} outputs.")

    ridges = best_ridges(recording.features, recording.logits)

    def fit(rows: Tensor) -> Exits:
        return fit_exits(
            [own[rows] for own in recording.features], recording.logits[rows], ridge=ridges, rank=RANK
        )

    # Everything but the exits themselves is learned from exits that had not seen the example.
    own = recording.logits.argmax(1)
    unseen = out_of_fold(fit, recording.features, recording.keys)
    temperature = torch.cat([fit_temperatures(unseen, own), torch.ones(1)])
    unseen = torch.cat([unseen, recording.logits[:, None]], 1) / temperature[:, None]
    seen = Contest.of(unseen, recording.labels.where(recording.labels >= 0, own), rivals=6)
    rule = rule or _steady_rule(unseen)
    gates = fit_gates(rule, seen) if rule.needs_gates else None

    def model_on(rows: Tensor) -> Classifier:
        exits = fit(rows)
        exits.temperature = temperature
        return reader.with_exits(Fitted(exits, gates, seen, recording.keys), rule)

    model = model_on(torch.arange(len(own)))
    report = _report(model, unseen, recording, dataset.name, available)
    if report.saves_blocks:
        untimed = ~torch.isin(recording.keys, torch.tensor(list(recording.timed)))
        turns = _timed(model_on(untimed.nonzero()[:, 0]), list(recording.timed.values()))
        ratio, low, _ = speedup(turns)
        report = replace(report, speedup=ratio, speedup_low=low, timed=min(len(turns), len(recording.timed)))
    summary = f"Exits fitted on {len(own):,} examples of {dataset.name}; the network is frozen."
    model.card = replace(model.card, scores={"report": asdict(report)}, summary=summary)
    return model


def _sampled(dataset: Dataset | Stream) -> tuple[Dataset | Stream, int]:
    """At most `MOST_EXAMPLES`, from all over the data, and how many it has if that is known."""
    size = len(dataset.examples) if isinstance(dataset, Dataset) else dataset.size
    if size is None:
        return replace(dataset, examples=islice(dataset.examples, MOST_EXAMPLES)), 0  # type: ignore[arg-type]
    _check_enough(size)
    if size <= MOST_EXAMPLES:
        return dataset, size
    places = set(Random(0).sample(range(size), MOST_EXAMPLES))
    chosen = (example for place, example in enumerate(dataset.examples) if place in places)
    if isinstance(dataset, Dataset):
        return replace(dataset, examples=list(chosen)), size
    return replace(dataset, examples=chosen, size=MOST_EXAMPLES), size


def _check_enough(examples: int) -> None:
    if examples < LEAST_EXAMPLES:
        raise InputError(
            f"Exits need at least {LEAST_EXAMPLES} different examples, and there are {examples}. A thousand is better."
        )


@torch.no_grad()
def _record(reader: Classifier, backbone: Backbone, inputs: Inputs, progress: bool) -> _Recording:
    size = inputs.size or TIMED
    to_time = set(Random(0).sample(range(size), min(TIMED, size // 4)))
    features, logits, names, keys, timed = [], [], [], [], dict[int, Any]()
    with tqdm(
        total=inputs.size, desc=f"Running {reader.name}", unit=" examples", disable=not progress
    ) as bar:
        for batch in inputs.batches():
            adapter = backbone.adapter(batch[0].perception.features)
            given = adapter.given([item.input for item in batch])
            read, state = record_features(adapter, adapter.start(given))
            features.append(read)
            logits.append(adapter.finish(state))
            if not all(values.isfinite().all() for values in (*read, logits[-1])):
                raise InputError(
                    f"{reader.name} gives values that are not finite, near example {batch[0].place + 1}."
                )
            names += [item.example.answer for item in batch]
            keys += [reader.key(*item.input) for item in batch]
            chosen = zip(batch, keys[-len(batch) :], given, strict=True)
            timed |= {key: each for item, key, each in chosen if item.place in to_time}
            bar.update(len(batch))
    _check_enough(len(set(keys)))
    if len({tuple(own.shape[1] for own in read) for read in features}) > 1:
        raise InputError("The blocks' states differ in width between examples. Give examples of one shape.")
    by_block = [torch.cat(parts) for parts in zip(*features, strict=True)]
    answers = reader.answers or answer_names(range(logits[0].shape[1]))
    timed = dict(list(timed.items())[: len(set(keys)) // 2])
    return _Recording(by_block, torch.cat(logits), _class_numbers(names, answers), torch.tensor(keys), timed)


def _class_numbers(labels: Sequence[str | None], answers: Sequence[str]) -> Tensor:
    number: dict[str | None, int] = {name: index for index, name in enumerate(answers)}
    if foreign := sorted({label for label in labels if label is not None and label not in number}):
        message = f"Labels such as {foreign[0]!r} are not among the network's answers ({', '.join(answers[:4])}), and are not used."
        warnings.warn(message, stacklevel=5)
    return torch.tensor([number.get(label, IGNORED) for label in labels])


def _steady_rule(unseen: Tensor) -> Rule:
    """The lowest confidence at which, as at all higher ones, at most `CHANGED` of the answers change.

    One more change than was seen is counted, as conformal risk control does, so that few examples allow little.
    """
    confidence, guesses = unseen.softmax(-1).max(-1)
    confidence[:, -1] = 1
    rule: Rule = Fixed()
    for odds in torch.arange(7.0, -3.0, -0.05):
        threshold = round(odds.sigmoid().item(), 4)
        stops = (confidence >= threshold).int().argmax(1, keepdim=True)
        if (guesses.gather(1, stops)[:, 0] != guesses[:, -1]).sum() + 1 > CHANGED * (len(unseen) + 1):
            break
        rule = Confidence(threshold=threshold)
    return rule


def _report(model: Classifier, unseen: Tensor, recording: _Recording, data: str, available: int) -> Report:
    gate_logits = None if model.gates is None else model.gates.all_steps(unseen)
    verdict = model.rule.replay(unseen, gate_logits, recording.keys)
    guesses, answers, labels = unseen.argmax(-1), verdict.probabilities.argmax(-1), recording.labels
    own, known = guesses[:, -1], labels >= 0

    def right(given: Tensor) -> float | None:
        return (given == labels)[known].float().mean().item() if known.any() else None

    return Report(
        rule=str(model.rule),
        data=data,
        examples=len(own),
        available=available,
        classes=unseen.shape[2],
        agreement_by_block=(guesses == own[:, None]).double().mean(0).tolist(),
        mean_steps=verdict.steps.float().mean().item(),
        agreement=(answers == own).double().mean().item(),
        accuracy=right(answers),
        plain_accuracy=right(own),
    )


@torch.inference_mode()
def _timed(model: Classifier, given: list[Any]) -> list[Turn]:
    """A few seconds of the clock, one example at a time. `model` was fitted without these."""
    Random(0).shuffle(given)
    classifier_rivals(model, given[:1]).timed(plain_first=True)  # the first run pays for setting up
    turns, end = list[Turn](), time.monotonic() + TIMED_SECONDS
    while len(turns) < LEAST_TURNS or (len(turns) < len(given) and time.monotonic() < end):
        turns.append(classifier_rivals(model, [given[len(turns) % len(given)]]).timed(len(turns) % 2 == 1))
    return turns
