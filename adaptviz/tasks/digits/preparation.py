"""From a drawing, photo or scan of one digit to what the digit networks are given."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps
from torch import Tensor

SIDE, BOX = 28, 20
_WORKING = 280
_FAINTEST = 24
"""Grey levels between ink and paper, below which there is nothing to read."""


def prepare(image: Image.Image) -> Tensor:
    """[28, 28], white on black, fitted to 20 pixels and centred by mass as MNIST is. Zero if blank."""
    gray = image.convert("L")
    ink = _ink(ImageOps.contain(gray, (_WORKING, _WORKING), Image.Resampling.BILINEAR))
    if not ink.any():
        return torch.zeros(SIDE, SIDE)
    # A small digit on a large page is read again from a crop, at the picture's own resolution.
    box = np.array(_bounds(ink)) * gray.width / ink.shape[1]
    margin = 0.3 * (box[2:] - box[:2]).max()
    near = np.concatenate([(box[:2] - margin).clip(0), np.minimum(box[2:] + margin, gray.size)])
    closer = _ink(ImageOps.contain(gray.crop(tuple(near)), (_WORKING, _WORKING), Image.Resampling.BILINEAR))
    ink = closer if closer.any() else ink

    left, top, right, bottom = _bounds(ink)
    digit = ImageOps.contain(Image.fromarray((255 * ink[top:bottom, left:right]).astype(np.uint8)), (80, 80))
    digit = ImageOps.expand(digit, 16)
    while (
        _stroke_width(digit) < 7 and np.mean(np.asarray(digit) > 64) < 0.3
    ):  # a pen line is far thinner than MNIST's
        digit = digit.filter(ImageFilter.MaxFilter(3))
    levels = np.asarray(digit, np.float32)
    x, y = ((levels.sum(axis) @ (np.arange(levels.shape[1 - axis]) + 0.5)) / levels.sum() for axis in (0, 1))
    left, top, right, bottom = _bounds(levels)
    half = max(right - left, bottom - top) * SIDE / BOX / 2
    x, y = (
        value - half / SIDE for value in (x, y)
    )  # MNIST's centre of mass is at pixel 14, half a pixel off centre
    digit = digit.crop((round(x - half), round(y - half), round(x + half), round(y + half)))
    small = np.asarray(digit.resize((SIDE, SIDE), Image.Resampling.BOX), np.float32)
    return torch.from_numpy(small / max(small.max(), 1))


def _ink(gray: Image.Image) -> NDArray[np.float32]:
    """How much ink each pixel has, 0 to 1, on paper of either polarity and under uneven light."""
    levels = np.asarray(gray, np.float32)
    ys, xs = np.mgrid[-1 : 1 : levels.shape[0] * 1j, -1 : 1 : levels.shape[1] * 1j]
    terms = np.stack([np.ones_like(xs), xs, ys, xs * ys, xs**2, ys**2], -1)
    border = np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]])
    paper = np.full_like(levels, np.median(border if np.ptp(levels) > 200 else levels))
    for _ in range(3):  # fit a smooth surface to the pixels that look like paper
        off = np.abs(levels - paper)[::4, ::4]
        plain = off <= max(0.25 * off.max(), 1)
        if plain.sum() > 6:
            paper = terms @ np.linalg.lstsq(terms[::4, ::4][plain], levels[::4, ::4][plain])[0]
    contrast = levels - paper
    contrast *= np.sign((contrast**3).sum())
    strongest = np.sort(contrast, axis=None)[-min(20, contrast.size)]
    if strongest < _FAINTEST:
        return np.zeros_like(levels)
    ink: NDArray[np.float32] = ((contrast / strongest - 0.25) / 0.5).clip(0, 1).astype(np.float32)
    return ink


def _bounds(ink: NDArray[np.float32]) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the ink, leaving out specks that stand apart."""
    spans = []
    for mass in (ink.sum(0), ink.sum(1)):
        marked = np.flatnonzero(mass)
        runs = np.split(marked, np.flatnonzero(np.diff(marked) > 2) + 1)
        heaviest = max(mass[run].sum() for run in runs)
        kept = np.concatenate([run for run in runs if mass[run].sum() > 0.12 * heaviest])
        spans.append((int(kept[0]), int(kept[-1]) + 1))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]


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
