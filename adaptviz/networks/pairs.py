"""How each object stands to each other one: fixed, differentiable functions of their features.

Each returns [batch, objects i, pair features, objects j]. The reasoner sums over j with its
last attention, which tells object i where it is relative to what was just looked at.
"""

import torch
from torch import Tensor

from adaptviz.tasks.boxes import objects as photos
from adaptviz.tasks.clevr.scenes import COLUMNS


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
    return _join(
        [*sides, *(d / 2 for d in distances), *(_agreement(objects[..., c]) for c in COLUMNS.values())]
    )


def photo_pairs(objects: Tensor) -> Tensor:
    x, y, width, height = objects[..., -4:].unbind(-1)
    dx, dy, area = _offsets(x), _offsets(y), (width * height).clamp(min=1e-4)
    sides = [(40 * offset).sigmoid() for offset in (dx, -dx, dy, -dy)]
    gaps = [d.abs() - (s[:, :, None] + s[:, None, :]) / 2 for d, s in ((dx, width), (dy, height))]
    across, down = (
        (-g).minimum(s[:, :, None].minimum(s[:, None, :])).relu()
        for g, s in zip(gaps, (width, height), strict=True)
    )
    covered, gap = across * down / area[:, :, None], torch.maximum(*gaps)
    nearness = [(-40 * gap).sigmoid(), (20 * (0.3 - gap)).sigmoid(), (dx**2 + dy**2 + 1e-4).sqrt() / 2]
    larger = (8 * _offsets(area.log())).sigmoid()
    agreements = (_agreement(objects[..., c]) for c in photos.COLUMNS.values())
    return _join([*sides, covered, covered.mT, *nearness, larger, *agreements])


PAIRS = {"clevr": clevr_pairs, "photo": photo_pairs}
