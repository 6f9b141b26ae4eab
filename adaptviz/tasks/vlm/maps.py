"""Where a step looked: the attention of the question's tokens, beyond what any question would give.

Plain attention falls on the same few cells of a picture whatever is asked, and shows nothing.
`benchmarks/vlm.py pointing` measures both maps.
"""

from torch import Tensor

from adaptviz.tasks.vlm.backbone import Backbone


def shares(weights: Tensor) -> Tensor:
    """Weights [..., parts], scaled to sum to 1."""
    return weights / weights.sum(-1, keepdim=True).clamp(min=1e-30)


def picture_map(backbone: Backbone, attention: Tensor, asking: Tensor, usual: Tensor) -> Tensor:
    """[batch, grid, grid]: the positive part of Pearson's residual, scaled to sum to 1.

    attention  [batch, tokens, keys]: one step's
    asking     [batch, tokens]: true at the question's own tokens
    usual      [batch, cells]: that step's attention from a question about nothing
    """
    observed, expected = shares((backbone.on_picture(attention) * asking[..., None]).sum(1)), shares(usual)
    residual = (observed - expected) / expected.sqrt().clamp(min=1e-6)
    return shares(residual.clamp(min=1e-6)).view(-1, backbone.grid, backbone.grid)
