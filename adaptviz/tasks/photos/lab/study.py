"""The paper's GQA study: every rule, cost and seed on real questions. The frozen network runs once for all."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import adaptviz
from adaptviz import Evaluation, InputError, Perception, State, Step, Trace, Wording, checkpoint
from adaptviz.data import Dataset, Example
from adaptviz.tasks.photos import gqa, questions
from adaptviz.tasks.photos.answers import unpacked
from adaptviz.tasks.photos.lab.recording import Cache, by_photo
from adaptviz.tasks.photos.model import Photo, PhotoModel, checksum, perceived, shared_weights, weights_digest
from adaptviz.training import StudyFolders, run_study

LEAST_ROW = 30
"""GQA's types with fewer questions are merged by their structure: verify, query, choose, logical or compare."""
BINS = 10


class Family(NamedTuple):
    """The models on one network. Their names begin with `prefix`, and PREFIX-full holds the exits."""

    prefix: str
    cache: Callable[[Any, StudyFolders], Cache]
    walk: Callable[[Any, Cache, Perception, list[Wording]], Step]
    """What all of them compute alike for a photo's questions, [questions, steps, ...]."""
    decide: Callable[[Any, Step, int], Step]
    """One model's outputs at a step, from that."""
    ships: Callable[[str], bool]


@torch.inference_mode()
def study(family: Family, folders: StudyFolders) -> None:
    """Writes each model's evaluation, with ids in place of GQA's questions, and a summary."""
    asked = gqa.questions_in(folders.data)
    asked = dict(list(asked.items())[: folders.scaled(len(asked))])
    models: dict[str, list[Any]] = folders.seeds(family.prefix)
    named = [f"{family.prefix}-{rule}" for rule in ("full", "dact", "act")]
    digests = {
        weights_digest(shared_weights(_file(folders, each)[1])) for seeds in models.values() for each in seeds
    }
    if named[0] not in models or len(digests) > 1:
        raise InputError(
            f"{folders.models} needs {named[0]} and models on its exits. Make them with: adaptviz train {family.prefix}-zoo"
        )
    full, examples = models[named[0]][0], _with_large_rows(list(asked.values()))
    recording = Recording(family, full, examples, folders)
    typical = sorted(examples, key=lambda example: len(example.question))[len(examples) // 2]
    costs = adaptviz.count_costs(full, *gqa.example_in(folders.data, typical._asdict()))
    trust: dict[str, dict[str, Any]] = {}
    template, _ = recording.evaluated(full, replayable=False)

    def evaluate(model: PhotoModel) -> Evaluation:
        if model.name in named[1:]:  # these keep what other rules would read
            result, doubts = recording.evaluated(model, replayable=True)
            trust[model.name] = _trust(result, doubts)
        else:
            result = recording.stopped(model, template)
        result = result.keeping("rounded").with_costs(costs.steps, costs.fixed, "FLOPs")
        return replace(
            result,
            table=result.table.assign(question=None, scene=list(asked)),
            details=model.details()
            | {"control": model is full, "cost_unit": "FLOPs", "head_costs": costs.heads},
        )

    summary = run_study(folders, models, evaluate, figures=_by_kind)
    for name, figures in summary.items():
        figures |= trust.get(name, {})
        if family.ships(name):
            scores = {
                "accuracy": figures["accuracy"],
                "mean_steps": figures["mean_steps"],
                "data": recording.dataset.name,
            }
            _publish(folders, models[name][0], scores, holds_exits=name == named[0])
    folders.write(f"{family.prefix}-zoo", {"questions": len(examples), "models": summary})


class Recording:
    """The walk of all questions, and of those that ask whether their things are there."""

    def __init__(
        self, family: Family, full: PhotoModel, examples: list[Example], folders: StudyFolders
    ) -> None:
        assert folders.data
        self.family, self.rows = family, dict[int, int]()
        cache, seen, parts, count = family.cache(full, folders), {}, [], 0
        for name, picture, own in by_photo(folders.data, examples):
            seen[name] = perceived(picture, Photo(cache.tokens(picture.image), checksum(picture)))
            wordings = [full.read(example.question) for example in own]
            things = dict.fromkeys(
                filter(None, (questions.thing_asked_about(each.words) for each in wordings))
            )
            wordings += [full.read(questions.question_about(thing)) for thing in things]
            parts.append(family.walk(full, cache, seen[name], wordings))
            self.rows |= {full.key(seen[name], each): row for row, each in enumerate(wordings, count)}
            count += len(wordings)
        self.keys = [full.key(seen[example.image], full.read(example.question)) for example in examples]
        self.walked = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
        self.dataset = Dataset(
            f"{len(examples):,} GQA questions about {len(seen)} photos", examples, seen.__getitem__
        )

    def evaluated(
        self, model: PhotoModel, *, replayable: bool
    ) -> tuple[Evaluation, list[tuple[float, bool]]]:
        """By a `model` that looks its walk up. Also each answer's confidence, and whether it had a warning."""
        doubts = {}

        def start(perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
            return {"rows": torch.tensor([self.rows[key] for key in map(model.key, perceptions, wordings)])}

        def describe(seen: Perception, wording: Wording, outputs: Step) -> Trace:
            trace = model.describe(replace(seen, picture=None), wording, outputs)
            doubts[trace.key] = trace.confidence, bool(trace.warnings)
            return trace

        looking_up = copy.copy(model)
        vars(looking_up).update(
            start=start,
            step=lambda state, n: (state, self._step(model, state["rows"], n)),
            describe=describe,
        )
        result = adaptviz.evaluate(looking_up, data=self.dataset, replayable=replayable)
        return result, [doubts[key] for key in self.keys]

    def stopped(self, model: PhotoModel, other: Evaluation) -> Evaluation:
        """`other` with this model's stops and answers. A sweep has dozens of models, so its rule is only replayed."""
        steps, answers = [], []
        for keys in torch.tensor(self.keys).split(256):
            rows = torch.tensor([self.rows[key] for key in keys.tolist()])
            each = [self._step(model, rows, n) for n in range(1, model.max_steps + 1)]
            gates = torch.stack([own["gate_logits"] for own in each], 1) if model.rule.needs_gates else None
            stops, chances, _ = model.rule.replay(
                torch.stack([own["logits"] for own in each], 1), gates, keys
            )
            steps += stops.tolist()
            names = [model.classes.names(unpacked(row)) for row in each[-1]["written"]]
            answers += [name(number) for name, number in zip(names, chances.argmax(1).tolist(), strict=True)]
        table = other.table.assign(steps=steps, prediction=answers)
        return replace(other, model=model.name, rule=model.rule, table=table, answers=sorted(set(answers)))

    def _step(self, model: PhotoModel, rows: Tensor, n: int) -> Step:
        return self.family.decide(
            model, {name: values[rows, n - 1] for name, values in self.walked.items()}, n
        )


def _with_large_rows(examples: list[Example]) -> list[Example]:
    sizes = Counter(example.family for example in examples)

    def merged(example: Example) -> Example:
        if example.group == gqa.OURS:
            return example
        name = example.family if sizes[example.family] >= LEAST_ROW else f"other {example.group}"
        return example._replace(family=name, family_name=name, group="GQA’s types")

    return [merged(example) for example in examples]


def _by_kind(result: Evaluation) -> dict[str, Any]:
    """Accuracy and steps of the questions whose answer is yes or no, and of the others."""
    closed = result.table["answer"].isin(["yes", "no"]).to_numpy()
    parts = {
        name: result.select(rows) for name, rows in (("yes_no", closed), ("others", ~closed)) if rows.any()
    }
    return {name: {"accuracy": part.accuracy, "mean_steps": part.mean_steps} for name, part in parts.items()}


def _trust(result: Evaluation, doubts: list[tuple[float, bool]]) -> dict[str, Any]:
    """How true the confidence is, and how often an answer with no warning is right."""
    confidence, warned = map(np.array, zip(*doubts, strict=True))
    unwarned = ~warned
    right = result.scores.fillna(0).to_numpy(float)
    return {
        "calibration_error": calibration_error(torch.from_numpy(confidence), torch.from_numpy(right)),
        "unwarned": float(unwarned.mean()),
        "right_if_unwarned": float(right[unwarned].mean()) if unwarned.any() else None,
        "right_if_warned": None if unwarned.all() else float(right[~unwarned].mean()),
    }


def calibration_error(confidence: Tensor, right: Tensor) -> float:
    """The mean gap between confidence and accuracy, over the answers in each tenth of the scale."""
    bins = (confidence * BINS).long().clamp(max=BINS - 1)
    return float(bins.bincount((confidence - right.to(confidence)).double()).abs().sum() / len(bins))


def _file(folders: StudyFolders, model: PhotoModel) -> tuple[adaptviz.Card, dict[str, Tensor]]:
    return checkpoint.read(folders.models / f"{model.name}.safetensors")


def _publish(folders: StudyFolders, model: PhotoModel, scores: dict[str, Any], *, holds_exits: bool) -> None:
    """Copy a model to the output, with its figures. Among the shipped files, only one holds the exits."""
    card, weights = _file(folders, model)
    card, shared = replace(card, scores=scores), shared_weights(weights)
    if shared and not holds_exits and folders.out.resolve() == checkpoint.SHIPPED.resolve():
        card = replace(card, config=card.config | {"heads": weights_digest(shared)})
        weights = {key: weight for key, weight in weights.items() if key not in shared}
    checkpoint.save(folders.folder("") / f"{model.name}.safetensors", card, weights)
