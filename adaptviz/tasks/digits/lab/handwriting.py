"""Writing to train on, as white strokes on black: MNIST's digits in any pen, digits as other countries write them, and what is no digit."""

from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage
from skimage.morphology import skeletonize
from torch import Tensor

from adaptviz.tasks.digits.preparation import SIDE, fit_digit
from adaptviz.tasks.digits.samples import STROKES, control_points, smoothed

HEIGHT = 72
"""Writing is drawn about this high."""
# Each way of writing is its strokes, on a page of 100×100. MNIST is American, and has few of these.
_FURTHER_WAYS = {
    0: [["50,10 28,24 26,62 40,92 66,84 74,44 62,10 40,18"]],
    1: [
        ["34,36 48,22 58,10", "58,10 56,50 55,90"],
        ["22,58 44,34 62,10", "62,10 60,50 58,90"],
        ["24,44 46,32 60,10", "60,10 59,50 58,90"],
        ["42,22 50,16 56,10", "56,10 54,50 52,90"],
        ["32,30 44,20 54,10", "54,10 53,50 52,88", "30,89 52,88 74,88"],
        ["26,46 42,28 54,10", "54,10 53,50 52,88", "32,88 52,88 72,88"],
    ],
    2: [
        ["26,30 40,8 74,16 68,46 22,88", "22,88 50,88 80,88"],
        ["28,28 46,8 72,22 60,64 28,94 18,74 44,70 62,90 82,84"],
    ],
    3: [["26,14 50,13 72,13", "72,13 58,30 44,44", "44,44 76,50 74,84 44,94 24,78"]],
    4: [
        ["62,10 40,40 20,66", "20,66 50,66 82,65", "62,10 62,50 62,92"],
        ["48,10 34,40 22,66", "22,66 50,66 82,64", "60,42 59,66 58,92"],
        ["28,12 27,34 26,54", "26,54 50,54 78,53", "68,12 68,50 68,92"],
        ["28,12 22,50 44,58 68,44", "70,12 67,50 64,92"],
        ["56,10 36,36 18,60", "18,60 46,62 84,60", "62,26 60,60 58,92"],
    ],
    5: [["34,12 32,30 30,48", "30,48 60,38 78,64 58,94 24,82", "34,12 56,12 78,11"]],
    6: [["70,14 44,8 24,52 30,92 70,92 76,56 44,46 27,64"], ["58,8 36,42 26,76 48,96 74,76 58,52 32,60"]],
    7: [
        ["22,14 50,14 78,13", "78,13 58,52 40,92", "36,54 58,53 80,52"],
        ["22,18 36,10 54,18 76,12", "76,12 62,52 50,92", "40,52 60,52 80,50"],
        ["24,32 24,22 24,14", "24,14 50,14 76,13", "76,13 62,52 50,92"],
        ["20,13 50,13 80,13", "80,13 58,50 38,92"],
        ["26,14 50,14 72,13", "72,13 66,52 60,92", "44,54 64,53 84,53"],
    ],
    8: [["50,46 28,36 30,10 70,10 72,36 50,46", "50,46 24,58 26,92 74,92 76,58 50,46"]],
    9: [
        ["72,20 50,6 24,22 30,52 60,48 73,22", "73,18 74,62 62,94 26,84"],
        ["72,20 50,6 26,22 32,48 58,46 72,24", "72,14 72,52 72,92"],
        ["72,30 62,8 30,12 26,44 56,50 72,30", "72,28 62,60 42,92"],
        ["70,14 40,6 22,30 42,50 70,30", "72,14 72,56 70,88 48,94 28,86"],
    ],
}
WAYS = {digit: [STROKES[str(digit)], *further] for digit, further in _FURTHER_WAYS.items()}
_FONTS = ("DejaVuSans", "DejaVuSans-Oblique", "DejaVuSerif", "DejaVuSansMono", "STIXGeneralItalic")
# Letters that people write like a digit, such as O, l, S, Z, b, g and q, are left out.
_SIGNS = "AABCDEFHKLMNPRUVWXYacdefhkmnprtuvwxy+=#%&*@?<>×÷π☺☹♡☆△✓←→↑↓"
_LETTERS = "abcdefghijklmnopqrstuvwxyzAIOTK0123456789"


class Writer:
    """Draws at random. `images` [count, 28, 28] and `labels` are MNIST's."""

    def __init__(self, images: Tensor, labels: Tensor, seed: int) -> None:
        self.images, self.labels, self.rng = images, labels, np.random.default_rng(seed)

    def digit(self) -> tuple[Image.Image, int]:
        """From MNIST, from one of `WAYS`, or now and then in print."""
        kind = self.rng.random()
        if kind < 0.5:
            row = self.rng.integers(len(self.labels))
            small = Image.fromarray((255 * self.images[row]).byte().numpy())
            side = HEIGHT * SIDE // 20
            return small.resize((side, side), Image.Resampling.BILINEAR), int(self.labels[row])
        if kind < 0.57:
            digit = int(self.rng.integers(10))
            return _printed(self.rng, str(digit)), digit
        ways = [(digit, strokes) for digit, each in WAYS.items() for strokes in each]
        digit, strokes = ways[self.rng.integers(len(ways))]
        return _by_hand(self.rng, strokes), digit

    def other(self) -> Image.Image:
        """Writing that is not one digit: a sign, a word, two digits or a scribble."""
        rng, kind = self.rng, self.rng.integers(8)
        if kind < 3:
            return _printed(rng, rng.choice(list(_SIGNS)))
        if kind == 3:
            return _printed(rng, "".join(rng.choice(list(_LETTERS), rng.integers(2, 5))))
        return _pair(rng, [self.digit()[0], self.digit()[0]]) if kind < 7 else _scribble(rng)

    def in_any_pen(self, writing: Image.Image) -> Image.Image:
        """Cut to its bounds: as it is, or along its centre line with a pen from a ballpoint to a marker."""
        writing = ImageOps.expand(writing.crop(writing.getbbox()), 8)
        line = skeletonize(np.asarray(writing) > 110)
        if self.rng.random() < 0.7 and line.any():
            radius = np.exp(self.rng.uniform(np.log(0.5), np.log(6)))
            cover = (radius + 0.5 - ndimage.distance_transform_edt(~line)).clip(0, 1)
            writing = Image.fromarray((255 * cover).astype(np.uint8))
        return writing.crop(writing.getbbox())

    def as_seen(self, writing: Image.Image) -> Tensor:
        """[28, 28], as a reader gets it. Every class goes through the same pens, so that none is told by its pen."""
        return fit_digit(np.asarray(self.in_any_pen(writing), np.float32) / np.float32(255))


def _by_hand(rng: Generator, strokes: list[str]) -> Image.Image:
    """No two alike: points move, strokes meet badly, and the whole is slanted and narrowed."""
    page, wobble = Image.new("L", (2 * HEIGHT, 2 * HEIGHT)), rng.uniform(1, 3.5)
    moved: dict[tuple[float, ...], np.ndarray] = {}  # so that strokes which share a point still do
    matrix = np.array([[rng.uniform(0.7, 1.2), rng.normal(0, 0.05)], [rng.normal(-0.06, 0.11), 1]])
    for stroke in strokes:
        points = np.array([moved.setdefault(tuple(p), rng.normal(p, wobble)) for p in control_points(stroke)])
        path = (smoothed(rng.normal(points, 0.8)) - 50) @ matrix * HEIGHT / 80 + HEIGHT
        ImageDraw.Draw(page).line(path.ravel().tolist(), 255, 4)
    return page


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), 1.3 * HEIGHT)


def _printed(rng: Generator, text: str) -> Image.Image:
    page = Image.new("L", (2 * HEIGHT * len(text), 2 * HEIGHT))
    ImageDraw.Draw(page).text((16, 8), text, 255, _font(rng.choice(_FONTS) if text.isascii() else _FONTS[0]))
    return page


def _pair(rng: Generator, digits: list[Image.Image]) -> Image.Image:
    page, left = Image.new("L", (4 * HEIGHT, 2 * HEIGHT)), 0
    for digit in (digit.crop(digit.getbbox()) for digit in digits):
        page.paste(255, (left, int(rng.integers(12))), digit)
        left += digit.width + int(rng.integers(-3, HEIGHT // 2))
    return page


def _scribble(rng: Generator) -> Image.Image:
    page = Image.new("L", (HEIGHT, HEIGHT))
    for _ in range(rng.integers(2, 5)):
        ImageDraw.Draw(page).line(rng.uniform(0, HEIGHT, 2 * rng.integers(3, 6)).tolist(), 255, 3, "curve")
    return page


def clutter(rng: Generator) -> Image.Image:
    """What may be taken for ink by mistake: a patch of ruling, a solid thing, the texture of a photo."""
    page = Image.new("L", (HEIGHT, HEIGHT))
    draw, kind, middle = ImageDraw.Draw(page), rng.integers(4), HEIGHT // 2
    if kind == 0:
        for at in range(0, HEIGHT, rng.integers(6, 24)):
            draw.line((0, at, HEIGHT, at), 255, int(rng.integers(1, 5)))
            draw.line((at, 0, at, HEIGHT * int(rng.integers(2))), 255, int(rng.integers(1, 5)))
    elif kind == 1:
        draw.regular_polygon(
            (middle, middle, middle - 2), int(rng.integers(3, 9)), int(rng.integers(360)), 255
        )
    elif kind == 2:
        draw.line((0, rng.uniform(16, 56), HEIGHT, rng.uniform(16, 56)), 255, int(rng.integers(3, 28)))
    else:
        coarse = rng.normal(rng.uniform(0, 160), 170, rng.integers(4, 14, 2)).clip(0, 255)
        page = Image.fromarray(coarse.astype(np.uint8)).resize(page.size, Image.Resampling.BICUBIC)
    return page


def bent(digits: Tensor, generator: torch.Generator) -> Tensor:
    """[batch, 28, 28], slanted and warped as a hand would."""
    spread = torch.tensor([0.07, 0.09, 0.04])
    matrix = torch.eye(2, 3) + spread * torch.randn(len(digits), 2, 3, generator=generator)
    warp = F.interpolate(torch.randn(len(digits), 2, 4, 4, generator=generator), SIDE, mode="bilinear")
    grid = F.affine_grid(matrix, [len(digits), 1, SIDE, SIDE], align_corners=False)
    return F.grid_sample(digits[:, None], grid + 0.05 * warp.permute(0, 2, 3, 1), align_corners=False)[:, 0]
