"""Questions and objects of different lengths, padded into a reasoner's inputs."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def pad_inputs(questions: Sequence[Sequence[int]], objects: Sequence[NDArray[np.float32]]) -> dict[str, Tensor]:
    words = np.zeros((len(questions), max(map(len, questions))), np.int64)
    # A scene with no objects still gets one slot, which is masked.
    padded = np.zeros((len(objects), max(1, *map(len, objects)), objects[0].shape[1]), np.float32)
    present = np.zeros(padded.shape[:2], bool)
    for row, (ids, features) in enumerate(zip(questions, objects, strict=True)):
        words[row, : len(ids)] = ids
        padded[row, : len(features)], present[row, : len(features)] = features, True
    return {"words": torch.from_numpy(words), "objects": torch.from_numpy(padded), "present": torch.from_numpy(present)}
