"""How each object stands to each other one: fixed, differentiable functions of their features.

A task's function returns [batch, objects i, pair features, objects j]. The reasoner sums over j with its
last attention, which tells object i where it is relative to what was just looked at.
"""

import torch
from torch import Tensor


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
