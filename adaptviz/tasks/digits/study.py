"""The rotation study: every digit network and seed, over the whole test set."""

from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from adaptviz.core.checkpoint_model import CheckpointModel
from adaptviz.data.mnist import read_mnist
from adaptviz.errors import InputError
from adaptviz.halting import PonderNet, rule_to_json
from adaptviz.halting.loop import record
from adaptviz.tasks.digits.network import GlimpseNet, WholeViewNet
from adaptviz.tasks.digits.preparation import turn
from adaptviz.training.study_folders import StudyFolders

ANGLES = (0, 22.5, 45, 67.5, 90)
BINS = 10


def _rounded(values: Tensor) -> Any:
    """Lists of numbers, with None for the mean of nothing."""
    return (
        [_rounded(v) for v in values] if values.ndim else None if values.isnan() else round(float(values), 4)
    )


@torch.inference_mode()
def _measure(model: CheckpointModel[Any], images: Tensor, labels: Tensor) -> dict[str, Any]:
    network, rule = model.network, model.rule
    assert isinstance(network, GlimpseNet | WholeViewNet)
    starts = [network.start(part) for part in images.split(500)]
    outs = [record(network, start) for start in starts]
    logits, gates = (torch.cat([out[name] for out in outs]) for name in ("logits", "gate_logits"))
    drawn, chances, curves = rule.replay(logits, gates)
    # For PonderNet the expected step says the same as the draws, without their noise.
    steps = (
        curves["p"] @ torch.arange(1.0, network.max_steps + 1)
        if isinstance(rule, PonderNet)
        else drawn.float()
    )
    confidence, guesses = chances.max(-1)
    right, bins = guesses == labels, (confidence * BINS).long().clamp(max=BINS - 1)
    figures = {
        "accuracy": right.float().mean(),
        "steps": steps.mean(),
        "steps_right": steps[right].mean(),
        "steps_wrong": steps[~right].mean(),
        "confidence_wrong": confidence[~right].mean(),
        "steps_by_digit": torch.stack([steps[labels == digit].mean() for digit in range(10)]),
        "accuracy_by_step": (logits.argmax(-1) == labels[:, None]).float().mean(0),
        "gate_logit": gates.mean(),
        "bin_confidence": torch.stack([confidence[bins == b].mean() for b in range(BINS)]),
        "bin_accuracy": torch.stack([right[bins == b].float().mean() for b in range(BINS)]),
        "calibration_error": torch.zeros(BINS).index_add(0, bins, confidence - right.float()).abs().sum()
        / len(labels),
    }
    if isinstance(network, WholeViewNet):
        figures["embedding_norm"] = torch.cat([start["embedding"] for start in starts]).norm(dim=1).mean()
    return {name: _rounded(values) for name, values in figures.items()}


def study_digits(folders: StudyFolders) -> None:
    if folders.data is None:
        raise InputError("The digits study needs --data, a folder with the MNIST files.")
    images, labels = (t[: folders.scaled(len(t))] for t in read_mnist(folders.data, "t10k"))
    shares = 2 * torch.rand(len(labels), generator=torch.Generator().manual_seed(0)) - 1
    views = {
        "fixed": [turn(images, angle * shares.sign()) for angle in ANGLES],
        "up_to": [turn(images, angle * shares) for angle in ANGLES[1:]],
    }
    results = {}
    for name, models in tqdm(folders.seeds("mnist", skip={"mnist-glimpse"}).items(), "networks"):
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
        folders.publish(
            first,
            seeds[0]["fixed"][0]["accuracy"],
            seeds[0]["fixed"][0]["steps"],
            "MNIST's test set, upright",
        )
    folders.write("digits", {"pictures": len(labels), "angles": ANGLES, "models": results})
