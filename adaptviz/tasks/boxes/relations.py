"""How a photo's boxes stand to each other, for the reasoner."""

import torch
from torch import Tensor

from adaptviz.networks.pairs import agreement, offsets, stack_pairs
from adaptviz.tasks.boxes.objects import COLUMNS


def photo_pairs(objects: Tensor) -> Tensor:
    x, y, width, height = objects[..., -4:].unbind(-1)
    dx, dy, area = offsets(x), offsets(y), (width * height).clamp(min=1e-4)
    sides = [(40 * offset).sigmoid() for offset in (dx, -dx, dy, -dy)]
    gaps = [d.abs() - (s[:, :, None] + s[:, None, :]) / 2 for d, s in ((dx, width), (dy, height))]
    across, down = (
        (-g).minimum(s[:, :, None].minimum(s[:, None, :])).relu()
        for g, s in zip(gaps, (width, height), strict=True)
    )
    covered, gap = across * down / area[:, :, None], torch.maximum(*gaps)
    nearness = [(-40 * gap).sigmoid(), (20 * (0.3 - gap)).sigmoid(), (dx**2 + dy**2 + 1e-4).sqrt() / 2]
    larger = (8 * offsets(area.log())).sigmoid()
    agreements = (agreement(objects[..., c]) for c in COLUMNS.values())
    return stack_pairs([*sides, covered, covered.mT, *nearness, larger, *agreements])
