"""Recorded steps as people hand them to a rule, in the precision and the shapes that it needs."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.errors import InputError

LARGEST_LOGIT = 1e12
"""Stands for infinity, as in a masked class or a certain gate. No real logit is as large, and 0 times it is 0."""


def precise(values: Tensor) -> Tensor:
    """In at least float32. Half precision has too few digits to add up gates or to meet a threshold."""
    return values if values.dtype == torch.float64 else values.float()


def finite(logits: Tensor) -> Tensor:
    """Logits in at least float32, with `LARGEST_LOGIT` in place of infinity."""
    return precise(logits).clamp(-LARGEST_LOGIT, LARGEST_LOGIT)


def tensor_of(name: str, values: Any, device: torch.device | None = None) -> Tensor:
    """From a tensor, an array or a list. A tensor keeps its gradient."""
    try:
        return torch.as_tensor(values, device=device)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name} must be one tensor of numbers, not this {type(values).__name__}."
        ) from error


def all_logits(values: Any) -> Tensor:
    """[batch, N, (positions), classes]. One logit alone stands for two classes, as under a sigmoid."""
    logits = tensor_of("logits", values)
    if logits.ndim not in (3, 4) or not logits.shape[1]:
        raise InputError(
            f"The logits have shape {list(logits.shape)}, and need [batch, steps, classes] or "
            "[batch, steps, positions, classes]."
        )
    return F.pad(logits, (1, 0)) if logits.shape[-1] == 1 else logits  # softmax of (0, z) is the sigmoid of z


def each_step(name: str, values: Any, logits: Tensor) -> Tensor:
    """A gate or a signal, [batch, N, (positions)]. A last axis of 1, as a linear layer leaves it, is dropped."""
    tensor = tensor_of(name, values, logits.device)
    for shaped in (tensor, tensor.squeeze(-1)):
        if shaped.shape in (logits.shape[:2], logits.shape[:-1]):
            return shaped
    raise InputError(f"{name} has shape {list(tensor.shape)}, and the logits need {list(logits.shape[:-1])}.")
