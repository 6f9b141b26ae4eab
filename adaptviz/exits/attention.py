"""Where a block looks, caught from the operations that it runs, whatever its modules are called."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.overrides import TorchFunctionMode

GRID = 14
"""A convolutional block's map has so many rows and columns."""


class FirstTokenAttention(TorchFunctionMode):
    """While it is entered, keeps what the first token attends to. Other threads are not watched."""

    def __init__(self) -> None:
        super().__init__()
        self._weights: list[Tensor] = []

    def among(self, hidden: Tensor) -> Tensor | None:
        """[batch, tokens], the mean of the heads, if there was attention over all of `hidden`'s tokens."""
        return next((weights for weights in self._weights if weights.shape == hidden.shape[:2]), None)

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **kwargs or {})
        if func is F.scaled_dot_product_attention:
            self._fused(*args, **kwargs or {})
        elif func in (F.softmax, torch.softmax, Tensor.softmax) and result.ndim == 4:
            self._weights.append(result[:, :, 0].float().mean(1))
        return result

    def _fused(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        scale: float | None = None,
        **_: Any,
    ) -> None:
        """The fused operation keeps no weights, so the first token's are worked out again."""
        if is_causal or query.shape[:-2] != key.shape[:-2] or query.ndim != 4:
            return
        scores = (query[:, :, :1] @ key.mT).float() * (scale or query.shape[-1] ** -0.5)
        if attn_mask is not None:
            mask = attn_mask[..., :1, :]
            scores = scores.masked_fill(~mask, -torch.inf) if mask.dtype == torch.bool else scores + mask
        self._weights.append(scores.softmax(-1)[:, :, 0].mean(1))


def on_words(weights: Tensor, word: Tensor, words: int) -> Tensor:
    """[batch, words], from tokens' weights and each token's word, which is −1 for a mark such as [SEP]."""
    sums = weights.new_zeros(len(word), words + 1).scatter_add(1, word + 1, weights)
    return F.normalize(sums[:, 1:], p=1)


def on_patches(weights: Tensor) -> Tensor:
    """[batch, side, side], from the weights of a square of patches and the few marks that come before them."""
    side = math.isqrt(weights.shape[1])
    return F.normalize(weights[:, -side * side :], p=1).view(-1, side, side)


def feature_strength(features: Tensor) -> Tensor:
    """[batch, GRID, GRID], of [batch, channels, height, width]: a convolution has no attention to show."""
    strength = F.adaptive_avg_pool2d(features.float().square().mean(1), GRID)
    return F.normalize(strength.flatten(1), p=1).view_as(strength)


def in_whole_picture(
    maps: Tensor, size: tuple[int, int], prepare: Callable[[list[Image.Image]], Tensor]
) -> Tensor:
    """Maps [steps, rows, columns] of the part that `prepare` keeps of a picture, with empty cells for what it crops.

    The part is found by preparing ramps of grey, so no processor's settings need be understood.
    """
    width, height = (max(2, round(256 * side / max(size))) for side in size)
    across, down = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
    greys = (0 * across, 0 * across + 255, across, down)
    black, white, *ramps = prepare(
        [Image.fromarray(grey.round().astype(np.uint8)).convert("RGB") for grey in greys]
    )[:, 0].float()
    margins = []
    for ramp, cells in zip(ramps, (maps.shape[2], maps.shape[1]), strict=True):
        first, last = ((ramp - black) / (white - black))[white > black].clamp(0, 1).aminmax()
        margins += [round(float(cells * lost / (last - first).clamp(min=0.05))) for lost in (first, 1 - last)]
    return F.pad(maps, margins)
