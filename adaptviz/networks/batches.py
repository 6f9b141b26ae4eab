"""Questions and objects of different lengths, padded into a reasoner's inputs."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def pad_words(questions: Sequence[Sequence[int]]) -> Tensor:
    words = np.zeros((len(questions), max(map(len, questions))), np.int64)
    for row, ids in zip(words, questions, strict=True):
        row[: len(ids)] = ids
    return torch.from_numpy(words)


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
