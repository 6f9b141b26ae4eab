"""Finding the writing in a picture. A small network says what is ink, and not ruling, shadow, hole or desk."""

from functools import cache
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage
from torch import Tensor, nn

from adaptviz import checkpoint

NAME, ARCHITECTURE = "mnist-ink", "digit-ink"
WINDOW = 80
"""The side of the pictures that the network trained on, in which writing was 9 to 80 pixels high."""
_SEARCH_SIDES = WINDOW, 2 * WINDOW, 4 * WINDOW
_CLOSE_SIDES = WINDOW, WINDOW + 32
_WRITING_SHARE = 0.6
"""Of the window, in the close look."""
Levels = NDArray[np.float32]
Box = NDArray[np.float64]
"""Left, top, right and bottom."""
_NOTHING = np.zeros((0, 0), np.float32)


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class InkNet(nn.Module):
    """A U-Net. Pictures [batch, 3, rows, columns] from 0 to 1 → logits of ink [batch, 1, rows, columns].

    Both sides are multiples of 16.
    """

    def __init__(self, widths: tuple[int, ...] = (16, 32, 48, 48)) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(a, b, 4, 2), _convolution(b, b)) for a, b in pairwise((3, *widths))
        )
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_convolution(width, width) for width in widths[:-1])
        self.ink = nn.Sequential(nn.Conv2d(widths[0], 4, 3, 1, 1), nn.PixelShuffle(2))

    def forward(self, pictures: Tensor) -> Tensor:
        spread, mean = torch.std_mean(pictures, (2, 3), keepdim=True)
        x = ((pictures - mean) / (spread.mean(1, keepdim=True) + 0.04)).contiguous(
            memory_format=torch.channels_last
        )
        levels = [x := down(x) for down in self.down]
        for level in reversed(range(len(self.up))):
            x = self.up[level](levels[level] + F.interpolate(self.narrow[level](x), scale_factor=2))
        logits: Tensor = self.ink(x)
        return logits


@cache
def _shipped() -> InkNet:
    network = InkNet().eval()
    network.load_state_dict(checkpoint.read(NAME)[1])
    return network


class Found(NamedTuple):
    strokes: Levels
    """[rows, columns] from 0 to 1, cut to the writing's bounds. Empty if there is none."""
    several: bool
    """Whether the picture has as much writing elsewhere."""


def find_writing(image: Image.Image) -> Found:
    """The whole picture is searched at three sizes. Then the likeliest writing gets a close look."""
    image = _with_room(image)
    size = _fitted(image.size, _SEARCH_SIDES[-1])
    small = image.resize(size, Image.Resampling.BILINEAR, reducing_gap=3)
    marks = _marks(np.max([_ink(small, side, size) for side in _SEARCH_SIDES], 0))
    if not marks:
        return Found(_NOTHING, several=False)
    own, others = _gathered(marks)
    box = _bounds(own) * np.tile(np.divide(image.size, size), 2)
    for _ in range(3):  # from afar, a thin stroke is found only in part
        strokes, found = _close_look(image, box)
        box, grew = found, _extent(found) > 1.15 * _extent(box)
        if not grew:
            break
    return Found(strokes, several=any(mark.weight > 0.3 * own[0].weight for mark in others))


def _with_room(image: Image.Image) -> Image.Image:
    """A narrow picture, such as a 1 cut to its edges, on a square of its border's colour."""
    if max(image.size) < 2 * min(image.size):
        return image
    pixels = np.asarray(image)
    paper = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), 0)
    return ImageOps.pad(image, (max(image.size),) * 2, color=tuple(paper.astype(int).tolist()))


def _fitted(size: tuple[float, float], longest: int, multiple: int = 1) -> tuple[int, int]:
    width, height = (multiple * max(1, round(side * longest / max(size) / multiple)) for side in size)
    return width, height


@torch.no_grad()
def _ink(image: Image.Image, longest: int, size: tuple[int, int]) -> Levels:
    """The chance of ink at each pixel of `size`, when the picture is seen with this longest side."""
    seen = image.resize(_fitted(image.size, longest, 16), Image.Resampling.BILINEAR, reducing_gap=3)
    logits = _shipped()(torch.from_numpy(np.array(seen)).permute(2, 0, 1)[None] / 255)
    return F.interpolate(logits.sigmoid(), size[::-1], mode="bilinear")[0, 0].numpy()


class _Mark(NamedTuple):
    """Connected ink."""

    box: Box
    weight: float
    """How likely it is to be what was photographed: long, surely ink, and near the middle."""


def _marks(ink: Levels) -> list[_Mark]:
    """The likeliest first."""
    labels, marks = ndimage.label(ink > 0.25, np.ones((3, 3)))[0], []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        chances = ink[rows, columns][labels[rows, columns] == label]
        box = np.array([columns.start, rows.start, columns.stop, rows.stop], float)
        if chances.max() > 0.6:
            off_center = np.hypot(*((box[:2] + box[2:]) / ink.shape[::-1] - 1))
            weight = chances.mean() ** 2 * np.sqrt(len(chances) * _extent(box)) * np.exp(-(off_center**2))
            marks.append(_Mark(box, float(weight)))
    return sorted(marks, key=lambda mark: -mark.weight)[:100]


def _extent(box: Box) -> float:
    return float((box[2:] - box[:2]).max())


def _bounds(marks: list[_Mark]) -> Box:
    boxes = np.array([mark.box for mark in marks])
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])


def _gathered(marks: list[_Mark]) -> tuple[list[_Mark], list[_Mark]]:
    """The first mark with all that stands close to it, such as the bar of a 5 or a second digit, and the rest."""
    own, others = marks[:1], marks[1:]
    while True:
        box = _bounds(own)
        gaps = [np.maximum(mark.box[:2] - box[2:], box[:2] - mark.box[2:]).max() for mark in others]
        close = [
            gap < 0.5 * min(_extent(box), _extent(mark.box)) for gap, mark in zip(gaps, others, strict=True)
        ]
        if not any(close):
            return own, others
        own += compress(others, close)
        others = [mark for mark, taken in zip(others, close, strict=True) if not taken]


def _close_look(image: Image.Image, box: Box) -> tuple[Levels, Box]:
    """The strokes in and about a box of the picture, seen at the sizes that the network knows best, and their box."""
    middle, half = (box[:2] + box[2:]) / 2, _extent(box) / _WRITING_SHARE / 2
    left, top, right, bottom = np.concatenate([middle - half, middle + half]).clip(0, image.size * 2).round()
    window = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    size = _fitted(window.size, 2 * WINDOW)
    ink = np.mean([_ink(window, side, size) for side in _CLOSE_SIDES], 0)
    if not (marks := _marks(ink)):
        return _NOTHING, box
    found = _bounds(_gathered(marks)[0])
    strokes = ink[int(found[1]) : int(found[3]), int(found[0]) : int(found[2])]
    in_picture = found * np.tile(np.divide(window.size, size), 2) + (left, top, left, top)
    return ((strokes - 0.2) / 0.5).clip(0, 1), in_picture
