"""Naming the main colour inside a box."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from adaptviz.tasks.boxes.objects import COLORS

_GRID = 32


def color_names(image: Image.Image) -> NDArray[np.int64]:
    """Each pixel's index into COLORS."""
    hue, saturation, value = np.moveaxis(np.asarray(image.convert("HSV")) / 255, -1, 0)
    hue, pale = hue * 360, (saturation < 0.2) | (saturation * value < 0.1)
    warm = (hue < 12) | (hue >= 335)
    tests = [
        ("black", (value < 0.16) | (value < 0.27) & (saturation < 0.55)),
        ("white", pale & (value > 0.66)),
        ("gray", pale),
        ("pink", warm & (saturation < 0.5) & (value > 0.65) | (hue >= 300) & (hue < 335) & (value > 0.55)),
        ("red", warm & (saturation > 0.45)),
        ("orange", (hue < 40) & (saturation > 0.65) & (value > 0.7)),
        ("brown", warm | (hue < 40) | (hue < 60) & ((value < 0.55) | (saturation < 0.35))),
        ("yellow", hue < 68),
        ("green", hue < 175),
        ("blue", hue < 255),
    ]
    return np.select(
        [test for _, test in tests], [COLORS.index(name) for name, _ in tests], COLORS.index("purple")
    )


def main_color(image: Image.Image, box: Sequence[float], others: Sequence[Sequence[float]] = ()) -> str:
    """A vote of the pixels, in which the box's edges and smaller objects' boxes count for little.

    Boxes are centre and size, in shares of the picture.
    """
    x, y, width, height = box
    corners = np.clip([x - width / 2, y - height / 2, x + width / 2, y + height / 2], 0, 1) * (image.size * 2)
    names = color_names(image.resize((_GRID, _GRID), Image.Resampling.NEAREST, tuple(corners)))
    down, across = (np.mgrid[:_GRID, :_GRID] + 0.5) / _GRID - 0.5
    votes = np.exp(-(across**2 + down**2) / (2 * 0.24**2))
    for other in others:
        if other[2] * other[3] < 0.8 * width * height:
            inside = (abs(x + across * width - other[0]) < other[2] / 2) & (
                abs(y + down * height - other[1]) < other[3] / 2
            )
            votes[inside] *= 0.15
    tally = np.bincount(names.ravel(), votes.ravel(), len(COLORS)).astype(float)
    # Shade and glare add black and grey to everything, and people name the hue.
    tally[[COLORS.index("black"), COLORS.index("gray")]] *= 0.7
    return COLORS[int(tally.argmax())]
