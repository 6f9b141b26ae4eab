"""Arrays as people have them, turned into float32 tensors of the shapes that a trace needs."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.arrays import LARGEST_LOGIT

Array = Tensor | ArrayLike
Grid = tuple[int, int]
MOST_STEPS = 256


def as_tensor(name: str, values: Array, limit: float = torch.finfo(torch.float32).max) -> Tensor:
    """A float32 copy of any array, or list of per-step arrays, with `limit` in place of infinity."""
    try:
        tensor = _converted(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not a rectangular array of numbers.") from error
    if tensor.isnan().any():
        raise InputError(f"{name} has values that are not numbers (NaN).")
    return tensor.clamp(-limit, limit)


def _converted(values: Any) -> Tensor:
    if isinstance(values, Iterator):
        values = list(values)
    if isinstance(values, Tensor):
        return values.detach().to_dense().cpu().float()
    if isinstance(values, list | tuple) and values and isinstance(values[0], Tensor | list | tuple):
        return torch.stack([_converted(part) for part in values])
    return torch.from_numpy(np.array(values, np.float32))


def read_logits(values: Array, grid: Grid | None, positions: int) -> Tensor:
    """[steps, classes] or [steps, positions, classes]."""
    logits = as_tensor("logits", values, LARGEST_LOGIT)
    if logits.ndim > 3 and logits.shape[-3:-1] == grid:
        logits = logits.flatten(-3, -2)
    if logits.ndim > 2 and logits.shape[1] == 1 and (logits.ndim == 4 or not positions):
        logits = logits[:, 0]  # a batch of one
    if logits.ndim not in (2, 3) or not logits.numel():
        raise InputError(
            f"logits has shape {list(logits.shape)}, and needs 2 axes [steps, classes] or 3 "
            "[steps, positions, classes], none empty."
        )
    if len(logits) > MOST_STEPS:
        raise InputError(f"A trace has at most {MOST_STEPS} steps, and logits has {len(logits)}.")
    if logits.shape[-1] < 2:
        raise InputError(
            "A trace needs at least 2 classes. For one logit z under a sigmoid, give the two logits (0, z)."
        )
    return logits


def per_step(
    name: str, values: Array, positions: int, limit: float = torch.finfo(torch.float32).max
) -> Tensor:
    """A gate or a signal: [steps], or [steps, positions] if there are positions."""
    tensor = as_tensor(name, values, limit)
    if tensor.ndim:
        width = math.prod(tensor.shape[1:])
        if width == 1:
            return tensor.flatten()
        if width == positions:
            return tensor.flatten(1)
    wanted = f"[steps] or [steps, {positions} positions]" if positions else "[steps]"
    raise InputError(f"{name} has shape {list(tensor.shape)}, and needs {wanted}.")


def read_grid(grid: Sequence[int] | None) -> Grid | None:
    """(rows, columns)."""
    if grid is None:
        return None
    sides = as_tensor("grid", grid)
    if sides.shape != (2,) or (sides < 1).any() or (sides % 1).any():
        raise InputError(f"grid is (rows, columns), as in (9, 9), not {grid!r}.")
    return int(sides[0]), int(sides[1])


def whole(name: str, value: Any) -> int:
    """A whole number of any numeric type."""
    try:
        if int(value) == value:
            return int(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        pass
    raise InputError(f"{name} must be a whole number, not {value!r}.")


def look_like_probabilities(logits: Tensor) -> bool:
    """Whether every row [..., classes] is a distribution, in shares or per cent, as logits all but never are."""
    if logits.min() < 0 or not (logits % 1).any():
        return False
    return any(bool(((logits.sum(-1) / total - 1).abs() < 0.02).all()) for total in (1, 100))


def look_squashed(values: Tensor, least: int) -> bool:
    """Whether logits could as well have been through a sigmoid. Fewer than `least` may do so by chance."""
    return values.numel() >= least and bool(0 <= values.min() < values.max() <= 1)
