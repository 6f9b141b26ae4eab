"""The rotation study: every digit network and seed, over the whole test set.

It compares networks that had the same data. So of a glimpse network it takes the stage before pen strokes.
"""

from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from adaptviz import CheckpointModel, Perception, PonderNet, evaluate
from adaptviz.data import Dataset, Example
from adaptviz.halting import rule_to_json
from adaptviz.tasks.digits.lab.train import PLAIN, mnist
from adaptviz.tasks.digits.network import WholeViewNet
from adaptviz.tasks.digits.preparation import turn
from adaptviz.training import StudyFolders, run_study

ANGLES = (0, 22.5, 45, 67.5, 90)
BINS = 10


def _rounded(values: Tensor) -> Any:
    """Lists of numbers, with None for the mean of nothing."""
    return (
        [_rounded(v) for v in values] if values.ndim else None if values.isnan() else round(float(values), 4)
    )


def _dataset(images: Tensor, labels: Tensor, name: str = "") -> Dataset:
    examples = [Example("", str(row), str(digit)) for row, digit in enumerate(labels.tolist())]
    return Dataset(name, examples, lambda row: Perception(features=images[int(row)].numpy()))


def _measure(model: CheckpointModel[Any], images: Tensor, labels: Tensor) -> dict[str, Any]:
    dataset, rule = _dataset(images, labels), model.rule
    result = evaluate(model, data=dataset)
    guesses, gates = (torch.tensor(result.signals[name]) for name in ("guess", "gate"))
    steps, right = torch.tensor(result.table["steps"].tolist()).float(), torch.tensor(result.right.tolist())
    if isinstance(rule, PonderNet):  # the expected step says the same as the draws, without their noise
        steps = rule.log_weights(gates).exp() @ torch.arange(1.0, model.max_steps + 1)
    confidence = torch.tensor([max(each.values()) for each in model.predict(dataset).probabilities])
    bins = (confidence * BINS).long().clamp(max=BINS - 1)
    figures = {
        "accuracy": right.float().mean(),
        "steps": steps.mean(),
        "steps_right": steps[right].mean(),
        "steps_wrong": steps[~right].mean(),
        "confidence_wrong": confidence[~right].mean(),
        "steps_by_digit": torch.stack([steps[labels == digit].mean() for digit in range(10)]),
        "accuracy_by_step": (guesses == labels[:, None]).float().mean(0),
        "gate_logit": gates.mean(),
        "bin_confidence": torch.stack([confidence[bins == b].mean() for b in range(BINS)]),
        "bin_accuracy": torch.stack([right[bins == b].float().mean() for b in range(BINS)]),
        "calibration_error": torch.zeros(BINS).index_add(0, bins, confidence - right.float()).abs().sum()
        / len(labels),
    }
    if isinstance(model.network, WholeViewNet):
        figures["embedding_norm"] = model.network.start(images)["embedding"].norm(dim=1).mean()
    return {name: _rounded(values) for name, values in figures.items()}


def study_digits(folders: StudyFolders) -> None:
    images, labels = (part[: folders.scaled(len(part))] for part in mnist(folders.data, "t10k"))
    found = folders.seeds("mnist", skip={"mnist-glimpse", "mnist-checker", "mnist-ink"})
    shipped = {name: models[:1] for name, models in found.items() if not name.endswith(PLAIN)}
    upright = _dataset(images, labels, "MNIST's test set, upright")
    run_study(
        folders,
        shipped,
        lambda model: evaluate(model, data=upright, replayable=False),
        stores=lambda _: False,
    )
    shares = 2 * torch.rand(len(labels), generator=torch.Generator().manual_seed(0)) - 1
    views = {
        "fixed": [turn(images, angle * shares.sign()) for angle in ANGLES],
        "up_to": [turn(images, angle * shares) for angle in ANGLES[1:]],
    }
    results = {}
    for name in tqdm(shipped, "networks"):
        models = found.get(name + PLAIN, found[name])
        first, rule = models[0], models[0].rule
        seeds = [
            {view: [_measure(model, turned, labels) for turned in sets] for view, sets in views.items()}
            for model in models
        ]
        for seed in seeds:
            seed["up_to"].insert(0, seed["fixed"][0])
        results[name] = {"rule": rule_to_json(rule), "seeds": seeds}
        if isinstance(rule, PonderNet):
            last = first.network.max_steps
            results[name]["prior_mean"] = _rounded(rule.log_prior(last).exp() @ torch.arange(1.0, last + 1))
    folders.write("digits", {"pictures": len(labels), "angles": ANGLES, "models": results})
