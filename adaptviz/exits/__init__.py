"""Exits and gates on the blocks of a frozen network. docs/exits.md says how they are fitted."""

from adaptviz.core.hub import Pretrained, Progress, fingerprint, imagenet_input, resnet_key
from adaptviz.exits.adding import add_exits
from adaptviz.exits.blocks import Blocks
from adaptviz.exits.classifier import Classifier, load_exits
from adaptviz.exits.fitting import (
    Exit,
    Exits,
    best_ridges,
    correct_exits,
    fit_exits,
    fit_temperatures,
    out_of_fold,
)
from adaptviz.exits.gates import Contest, Gates, fit_gates
from adaptviz.exits.model import (
    Adapter,
    ExitModel,
    exit_weights,
    first_and_mean,
    record_features,
    restore_exits,
)
from adaptviz.exits.report import Report
from adaptviz.exits.speed import Speed, measure_speed

__all__ = [
    "Adapter",
    "Blocks",
    "Classifier",
    "Contest",
    "Exit",
    "ExitModel",
    "Exits",
    "Gates",
    "Pretrained",
    "Progress",
    "Report",
    "Speed",
    "add_exits",
    "best_ridges",
    "correct_exits",
    "exit_weights",
    "fingerprint",
    "first_and_mean",
    "fit_exits",
    "fit_gates",
    "fit_temperatures",
    "imagenet_input",
    "load_exits",
    "measure_speed",
    "out_of_fold",
    "record_features",
    "resnet_key",
    "restore_exits",
]
