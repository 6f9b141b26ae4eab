"""How each object stands to each other one: fixed, differentiable functions of their features.

Each returns [batch, objects i, pair features, objects j]. The reasoner sums over j with its
last attention, which tells object i where it is relative to what was just looked at.
"""

import torch
from torch import Tensor

from adaptviz.data.clevr.scenes import COLUMNS


def _join(parts: list[Tensor]) -> Tensor:
    same = torch.eye(parts[0].shape[-1], device=parts[0].device).expand_as(parts[0])
    return torch.stack([same, *(part * (1 - same) for part in parts)], 2)


def _offsets(values: Tensor) -> Tensor:
    return values[:, :, None] - values[:, None, :]


def _agreement(one_hot: Tensor) -> Tensor:
    return (one_hot[:, :, None] * one_hot[:, None, :]).sum(-1)


def clevr_pairs(objects: Tensor) -> Tensor:
    dx, dy = _offsets(objects[..., -2]), _offsets(objects[..., -1])
    sides = [(20 * offset).sigmoid() for offset in (dx, -dx, dy, -dy)]
    distances = [(dx**2 + dy**2 + 1e-4).sqrt(), dx.abs(), dy.abs()]
    return _join([*sides, *(d / 2 for d in distances), *(_agreement(objects[..., c]) for c in COLUMNS.values())])


PAIRS = {"clevr": clevr_pairs}
