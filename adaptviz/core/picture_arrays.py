"""A tensor or a NumPy array as an image."""

import numpy as np
from PIL import Image
from torch import Tensor

from adaptviz.errors import InputError

_CHANNELS = (1, 3, 4)
_OVERSHOOT = 0.2
"""Bicubic resizing leaves values this far outside their range, as a share of it."""


def array_image(source: Tensor | np.ndarray) -> Image.Image:
    """From [height, width], with or without channels first or last, as bytes or as floats up to 1 or 255."""
    if isinstance(source, Tensor):
        source = source.detach().cpu()
        source = (source.float() if source.is_floating_point() else source).numpy()
    pixels = source[0] if source.ndim == 4 and len(source) == 1 else source
    if pixels.ndim == 3 and pixels.shape[2] not in _CHANNELS:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise InputError(
            f"A picture as an array is [height, width], or that with 1, 3 or 4 channels first or last. "
            f"This one is {list(source.shape)}."
        )
    return Image.fromarray(_levels(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def _levels(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "biuf" or not np.isfinite(pixels).all():
        raise InputError("A picture as an array needs finite numbers.")
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype == np.uint16:
        top = 2 ** max(8, int(high).bit_length()) - 1
    elif high < 8:  # normalised pictures reach about 3
        top = 1
    else:
        top = 255
    if low < -_OVERSHOOT * top or high > (1 + _OVERSHOOT) * top:
        raise InputError(
            f"This picture's values run from {low:.3g} to {high:.3g}, and must lie from 0 to 1 or from 0 to 255. "
            "If it was normalised, undo that: picture * std + mean."
        )
    return np.asarray((pixels * np.float32(255 / top)).round().clip(0, 255), np.uint8)
