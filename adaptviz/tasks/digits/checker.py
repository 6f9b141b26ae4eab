"""A small network that tells one digit from letters, numbers, drawings and clutter.

The readers have ten answers and no "none of these", so they would name a digit for anything.
"""

from functools import cache

import torch
from torch import Tensor, nn

from adaptviz import checkpoint

NAME, ARCHITECTURE = "mnist-checker", "digit-checker"
CLASSES = [*"0123456789", "other"]
"""Telling the digits apart as well teaches it a tighter idea of each."""
OTHER = CLASSES.index("other")
_DOUBTFUL = 0.5
_CONFIRMED = 0.7
"""Chosen on photos of MNIST's training digits."""


class Checker(nn.Sequential):
    """[batch, 1, 28, 28] from 0 to 1 → logits [batch, 11]."""

    def __init__(self) -> None:
        super().__init__(
            *(nn.Conv2d(1, 16, 5, 2, 2), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU()),
            *(nn.Conv2d(32, 32, 3, 2, 1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * 4 * 4, 96), nn.ReLU(), nn.Linear(96, len(CLASSES))),
        )


@cache
def _shipped() -> Checker:
    network = Checker().eval()
    network.load_state_dict(checkpoint.read(NAME)[1])
    return network


@torch.no_grad()
def _chances(pixels: Tensor) -> Tensor:
    """Of each class. `pixels` is [28, 28], as `fit_digit` gives it."""
    logits: Tensor = _shipped()(pixels[None, None])[0]
    return logits.softmax(0)


def is_one_digit(pixels: Tensor) -> bool:
    return bool(_chances(pixels)[OTHER] < _DOUBTFUL)


def unconfirmed(pixels: Tensor) -> list[str]:
    """The digits that the checker would not vouch for as a reading of these pixels."""
    chances = _chances(pixels)[:OTHER].tolist()
    return [digit for digit, chance in zip(CLASSES, chances, strict=False) if chance < _CONFIRMED]
