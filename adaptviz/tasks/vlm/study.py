"""Every rule on real GQA questions. The frozen layers and the heads run once, for all of them."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from adaptviz.analysis.costs import count_costs
from adaptviz.core import checkpoint
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.examples import Dataset, Example
from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import read_picture
from adaptviz.data import Inputs
from adaptviz.errors import InputError
from adaptviz.halting.loop import Step
from adaptviz.tasks.vlm import perception, tracing
from adaptviz.tasks.vlm.cache import cache_in
from adaptviz.tasks.vlm.evaluating import Batch, Tally, batches
from adaptviz.tasks.vlm.finishing import Answers, Begun
from adaptviz.tasks.vlm.gqa_folder import example_in, photos_in, questions_in
from adaptviz.tasks.vlm.model import VLM
from adaptviz.tasks.vlm.shared_heads import FULL, digest
from adaptviz.tasks.vlm.stopping import Stop, finished_stops
from adaptviz.training.study_folders import StudyFolders

REPLAYABLE = (FULL, "vlm-dact", "vlm-act", "vlm-pondernet")
"""These evaluations keep every step's signals. The others keep only their stops."""


@torch.inference_mode()
def study_gqa(folders: StudyFolders) -> None:
    """Writes each model's evaluation, with ids in place of GQA's questions, and a summary."""
    questions = questions_in(folders.data)
    questions = dict(list(questions.items())[: folders.scaled(len(questions))])
    models = _models(folders)
    dataset = _dataset(models[FULL], list(questions.values()), folders)
    rows = [example._asdict() | {"question": None, "scene": name} for name, example in questions.items()]
    tallies = {
        name: Tally(model, rows, "rounded" if name in REPLAYABLE else "stops")
        for name, model in models.items()
    }
    plain = np.zeros(len(rows), bool)
    for batch in batches(models[FULL], Inputs(models[FULL], dataset), progress=True):
        shared = models[FULL].run_layers(batch.inputs())
        head_logits = models[FULL].head_logits(shared["state"])
        answers = tracing.answers_to(models[FULL], batch.perception, batch.wordings, shared)
        said = _plain_answers(answers, shared)
        plain[batch.places] = [
            text == rows[place]["answer"] for place, text in zip(batch.places, said, strict=True)
        ]
        for name, tally in tallies.items():
            outputs = shared | tally.model.decide(shared["state"], head_logits)
            if name in REPLAYABLE:
                tally.add_traces(batch, outputs, answers)
            else:
                tally.add_stops(batch, _stops(tally.model, batch, outputs, answers))
    closed = np.array([row["answer"] in ("yes", "no") for row in rows])
    summary, typical = {}, sorted(dataset.examples, key=lambda e: len(e.question))[len(rows) // 2]
    costs = count_costs(models[FULL], *example_in(folders.data, typical._asdict()))
    for name, tally in tallies.items():
        result = tally.evaluation(
            dataset.name, control=name == FULL, cost_unit="FLOPs", head_costs=costs.heads
        )
        result = result.with_costs(costs.steps, costs.fixed)
        result.save(folders.folder("results") / f"{name}.parquet")
        summary[name] = _figures(result, tally, closed)
        _publish(tally.model, result, folders)
    folders.write("vlm-zoo", {"questions": len(rows), "plain": _accuracies(plain, closed), "models": summary})


def _models(folders: StudyFolders) -> dict[str, VLM]:
    paths = sorted(folders.models.glob("vlm-*.safetensors"))
    models: dict[str, VLM] = {path.stem: folders.load(path) for path in paths}
    if FULL not in models or len({digest(model.exits.state_dict()) for model in models.values()}) > 1:
        raise InputError(
            f"{folders.models} needs {FULL} and models on its heads. Make them with: adaptviz train vlm-zoo"
        )
    return models


def _dataset(model: VLM, examples: list[Example], folders: StudyFolders) -> Dataset:
    assert folders.data
    photos = photos_in(folders.data, examples)
    cache = cache_in(folders.models.parent, model.card.config["backbone"])

    def look(image: str) -> Perception:
        picture = read_picture(photos[image])
        return perception.see(picture, model.backbone, cache.picture_tokens(picture.image))

    return Dataset(f"{len(examples):,} GQA questions about {len(photos)} photos", examples, look)


def _plain_answers(answers: Answers, outputs: Step) -> list[str]:
    """What the backbone says by itself, with no head of ours: greedy decoding."""
    backbone = answers.backbone
    tokens = backbone.token_logits(outputs["state"][:, -1]).argmax(-1).tolist()
    begun = [Begun(row, backbone.vocabulary.class_of(token)) for row, token in enumerate(tokens)]
    answers.prepare([], also=begun)
    return [answers.continued(each).text for each in begun]


def _stops(model: VLM, batch: Batch, outputs: Step, answers: Answers) -> list[Stop]:
    keys = torch.tensor([model.key(*pair) for pair in batch.inputs()])
    steps, probabilities, _ = model.rule.replay(outputs["logits"], outputs.get("gate_logits"), keys)
    return finished_stops(answers, steps, *probabilities.max(-1))


def _mean(values: Any) -> float | None:
    return float(values.mean()) if len(values) else None


def _accuracies(right: Any, closed: Any) -> dict[str, float | None]:
    return {"accuracy": _mean(right), "yes_no": _mean(right[closed]), "others": _mean(right[~closed])}


def _figures(result: Evaluation, tally: Tally, closed: Any) -> dict[str, Any]:
    right, steps = result.right.fillna(False).to_numpy(bool), result.table["steps"].to_numpy()
    return _accuracies(right, closed) | {
        "mean_steps": result.mean_steps,
        "yes_no_steps": _mean(steps[closed]),
        "other_steps": _mean(steps[~closed]),
        "mean_layers": result.details["mean_layers"],
        "finished": result.details["finished"],
        "doubt": tally.model.doubt,
        "unsure": _mean(tally.unsure),
        "right_if_unsure": _mean(right[tally.unsure]),
        "right_if_sure": _mean(right[~tally.unsure]),
    }


def _publish(model: VLM, result: Evaluation, folders: StudyFolders) -> None:
    """Copy a model to the output, with its figures. Among the shipped files, only one holds the heads."""
    scores = {"accuracy": result.accuracy, "mean_steps": result.mean_steps, "data": result.data}
    card, weights = replace(model.card, scores=scores), model.exits.state_dict()
    if model.name != FULL and folders.out.resolve() == checkpoint.SHIPPED.resolve():
        card = replace(card, config=card.config | {"heads": digest(weights)})
        weights = {key: w for key, w in weights.items() if not key.startswith("heads.")}
    checkpoint.save(folders.folder("") / f"{model.name}.safetensors", card, weights)
