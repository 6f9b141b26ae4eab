"""Where a step looked: a map over the picture, from the attention of the prompt's last token."""

from torch import Tensor

from adaptviz.tasks.vlm.backbone import Backbone


def shares(weights: Tensor) -> Tensor:
    """Weights [..., parts], scaled to sum to 1."""
    return weights / weights.sum(-1, keepdim=True).clamp(min=1e-30)


def picture_map(backbone: Backbone, attention: Tensor) -> Tensor:
    """[batch, grid, grid], from one step's attention [batch, layers, heads, tokens]."""
    cells = attention[..., len(backbone.before) :][..., : backbone.grid**2]
    return shares(cells.mean((1, 2))).unflatten(1, (backbone.grid, backbone.grid))
