"""From the strokes of one digit to what the digit networks are given."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage
from torch import Tensor

SIDE, BOX = 28, 20
_FINE = 4
"""Strokes are thickened and centred at this many times the final size."""


def fit_digit(strokes: NDArray[np.float32]) -> Tensor:
    """[rows, columns] of ink → [28, 28], fitted to 20 pixels and centred by mass as MNIST is. Zero if blank."""
    if not strokes.any():
        return torch.zeros(SIDE, SIDE)
    zoom = _FINE * BOX / max(strokes.shape)
    height, width = (max(1, round(side * zoom)) for side in strokes.shape)
    digit = Image.fromarray((255 * strokes).astype(np.uint8)).resize(
        (width, height), Image.Resampling.BILINEAR
    )
    digit = ImageOps.expand(ImageOps.autocontrast(ImageOps.expand(digit, 1)), 15)
    for _ in range(4):  # a pen's line is far thinner than MNIST's
        if _stroke_width(digit) >= 7:
            break
        digit = Image.fromarray(ndimage.maximum_filter(digit, 3))
    levels = np.asarray(digit, np.float32)
    x, y = ((levels.sum(axis) @ (np.arange(levels.shape[1 - axis]) + 0.5)) / levels.sum() for axis in (0, 1))
    left, top, right, bottom = digit.getbbox() or (0, 0, *digit.size)
    half = max(right - left, bottom - top) * SIDE / BOX / 2
    x, y = x - half / SIDE, y - half / SIDE  # MNIST's centre of mass is half a pixel off centre
    digit = digit.crop((round(x - half), round(y - half), round(x + half), round(y + half)))
    small = np.asarray(digit.resize((SIDE, SIDE), Image.Resampling.BOX), np.float32)
    return torch.from_numpy(small / max(small.max(), 1))


def _stroke_width(digit: Image.Image) -> float:
    levels = np.asarray(digit, np.float32) / 255
    return float(2 * levels.sum() / max(np.hypot(*np.gradient(levels)).sum(), 1e-3))


def turn(digits: Tensor, degrees: Tensor) -> Tensor:
    """Turn each of [batch, 28, 28] anticlockwise by its angle."""
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    matrix = torch.stack([cos, -sin, 0 * cos, sin, cos, 0 * cos], 1).view(-1, 2, 3)
    grid = F.affine_grid(matrix, [len(digits), 1, SIDE, SIDE], align_corners=False)
    return F.grid_sample(digits[:, None], grid, align_corners=False)[:, 0]


def add_noise(digits: Tensor, spread: float) -> Tensor:
    """Gaussian noise from a fixed seed, so that a view can be restored."""
    return (digits + spread * torch.randn(digits.shape, generator=torch.Generator().manual_seed(0))).clamp(
        0, 1
    )
