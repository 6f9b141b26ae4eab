"""How CLEVR's objects stand to each other, for the reasoner."""

from torch import Tensor

from adaptviz.networks.pairs import agreement, offsets, stack_pairs
from adaptviz.tasks.clevr.scenes import COLUMNS


def clevr_pairs(objects: Tensor) -> Tensor:
    dx, dy = offsets(objects[..., -2]), offsets(objects[..., -1])
    sides = [(20 * offset).sigmoid() for offset in (dx, -dx, dy, -dy)]
    distances = [(dx**2 + dy**2 + 1e-4).sqrt(), dx.abs(), dy.abs()]
    return stack_pairs(
        [*sides, *(d / 2 for d in distances), *(agreement(objects[..., c]) for c in COLUMNS.values())]
    )
