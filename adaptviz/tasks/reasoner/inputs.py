"""What a reasoner is given: padded words and objects, and how each object stands to each other one.

A task's pair features are fixed, differentiable functions, [batch, objects i, pair features, objects j]. The
reasoner sums over j with its last attention, which tells object i where it is relative to what was just looked at.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from adaptviz.data import pad_words


def pad_inputs(
    questions: Sequence[Sequence[int]], objects: Sequence[NDArray[np.float32]]
) -> dict[str, Tensor]:
    # A scene with no objects still gets one slot, which is masked.
    padded = np.zeros((len(objects), max(1, *map(len, objects)), objects[0].shape[1]), np.float32)
    present = np.zeros(padded.shape[:2], bool)
    for row, features in enumerate(objects):
        padded[row, : len(features)], present[row, : len(features)] = features, True
    return {
        "words": pad_words(questions),
        "objects": torch.from_numpy(padded),
        "present": torch.from_numpy(present),
    }


def stack_pairs(parts: list[Tensor]) -> Tensor:
    """Features [batch, i, j] → [batch, i, 1 + features, j]. The first says whether i is j."""
    same = torch.eye(parts[0].shape[-1], device=parts[0].device).expand_as(parts[0])
    return torch.stack([same, *(part * (1 - same) for part in parts)], 2)


def offsets(values: Tensor) -> Tensor:
    """[batch, objects] → [batch, i, j]"""
    return values[:, :, None] - values[:, None, :]


def agreement(one_hot: Tensor) -> Tensor:
    """[batch, objects, values] → [batch, i, j]: whether the two have the same value."""
    return (one_hot[:, :, None] * one_hot[:, None, :]).sum(-1)
