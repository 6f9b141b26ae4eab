"""Training the checker: MNIST and printed digits, against letters, pairs, scribbles and clutter that we draw."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from skimage.morphology import skeletonize
from torch import Tensor

from adaptviz.core.checkpoint import Card
from adaptviz.data.mnist import read_mnist
from adaptviz.errors import InputError
from adaptviz.tasks.digits.checker import ARCHITECTURE, CLASSES, OTHER, Checker
from adaptviz.tasks.digits.preparation import SIDE, fit_digit
from adaptviz.training.fit import Batch, Plan, Task, fit, shuffled_rows
from adaptviz.training.options import Options

_PAGE = 64
_FONTS = ("DejaVuSans", "DejaVuSans-Oblique", "DejaVuSerif", "DejaVuSansMono", "STIXGeneralItalic")
# Letters that people write like a digit, such as O, l, S, Z, b, g and q, are left out.
_SIGNS = "AABCDEFHKLMNPRUVWXYacdefhkmnprtuvwxy+=#%&*@?<>×÷π☺☹♡☆△✓←→↑↓"
_LETTERS = "abcdefghijklmnopqrstuvwxyzAIOTK0123456789"


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), 56)


def _printed(rng: np.random.Generator, text: str) -> Image.Image:
    page = Image.new("L", (_PAGE * (len(text) + 1), 2 * _PAGE))
    ImageDraw.Draw(page).text((16, 16), text, 255, _font(rng.choice(_FONTS) if text.isascii() else _FONTS[0]))
    return page


def _pair(rng: np.random.Generator, digits: list[Image.Image]) -> Image.Image:
    page, left = Image.new("L", (3 * _PAGE, _PAGE + 8)), 0
    for digit in digits:
        start, _, end, _ = digit.getbbox() or (0, 0, 1, 1)
        page.paste(255, (left - start, int(rng.integers(8))), digit)
        left += end - start + int(rng.integers(-3, 12))
    return page


def _scribble(rng: np.random.Generator) -> Image.Image:
    page = Image.new("L", (_PAGE, _PAGE))
    for _ in range(rng.integers(2, 5)):
        ImageDraw.Draw(page).line(rng.uniform(0, _PAGE, 2 * rng.integers(3, 6)).tolist(), 255, 3, "curve")
    return page


def _clutter(rng: np.random.Generator) -> Image.Image:
    """What is taken for ink by mistake: a patch of ruling, a shadow, the texture of a photo."""
    page = Image.new("L", (_PAGE, _PAGE))
    draw, kind = ImageDraw.Draw(page), rng.integers(4)
    if kind == 0:
        for at in range(0, _PAGE, rng.integers(6, 24)):
            draw.line((0, at, _PAGE, at), 255, int(rng.integers(1, 5)))
            draw.line((at, 0, at, _PAGE * int(rng.integers(2))), 255, int(rng.integers(1, 5)))
    elif kind == 1:
        draw.regular_polygon((32, 32, 30), int(rng.integers(3, 9)), int(rng.integers(360)), 255)
    elif kind == 2:
        draw.line((0, rng.uniform(16, 48), _PAGE, rng.uniform(16, 48)), 255, int(rng.integers(3, 28)))
    else:
        coarse = rng.normal(rng.uniform(0, 160), 170, rng.integers(4, 14, 2)).clip(0, 255)
        page = Image.fromarray(coarse.astype(np.uint8)).resize(page.size, Image.Resampling.BICUBIC)
    return page


def _as_seen(rng: np.random.Generator, page: Image.Image) -> Tensor:
    """Every class goes through the same pens, so that no class is told by its pen."""
    page = ImageOps.expand(page.crop(page.getbbox()), 3)
    if rng.random() < 0.5:
        line = Image.fromarray(255 * skeletonize(np.asarray(page) > 110).astype(np.uint8))
        page = line.filter(ImageFilter.MaxFilter(3))
    return fit_digit(np.asarray(page.crop(page.getbbox()), np.float32) / np.float32(255))


def draw_examples(images: Tensor, labels: Tensor, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """[count, 1, 28, 28] and [count] indices into `CLASSES`. Half are digits."""
    rng = np.random.default_rng(seed)

    def written() -> tuple[Image.Image, int]:
        row = rng.integers(len(labels))
        digit = Image.fromarray((255 * images[row]).byte().numpy())
        return digit.resize((_PAGE, _PAGE), Image.Resampling.BILINEAR), int(labels[row])

    def printed() -> tuple[Image.Image, int]:
        digit = int(rng.integers(10))
        return _printed(rng, str(digit)), digit

    others: list[Callable[[], Image.Image]] = [
        *3 * [lambda: _printed(rng, rng.choice(list(_SIGNS)))],
        lambda: _printed(rng, "".join(rng.choice(list(_LETTERS), rng.integers(2, 4)))),
        *2 * [lambda: _pair(rng, [written()[0], written()[0]])],
        lambda: _scribble(rng),
        lambda: _clutter(rng),
    ]
    pixels, classes = [], []
    for n in range(count):
        if n % 2:
            page, label = others[rng.integers(len(others))](), OTHER
        else:
            page, label = written() if n % 16 else printed()
        pixels.append(_as_seen(rng, page))
        classes.append(label)
    return torch.stack(pixels)[:, None], torch.tensor(classes)


def _bent(pixels: Tensor, generator: torch.Generator) -> Tensor:
    """Slanted and warped as a hand would."""
    matrix = torch.eye(2, 3) + torch.tensor([0.1, 0.13, 0.04]) * torch.randn(
        len(pixels), 2, 3, generator=generator
    )
    warp = F.interpolate(torch.randn(len(pixels), 2, 4, 4, generator=generator), SIDE, mode="bilinear")
    grid = F.affine_grid(matrix, list(pixels.shape), align_corners=False) + 0.06 * warp.permute(0, 2, 3, 1)
    return F.grid_sample(pixels, grid, align_corners=False)


def train_checker(name: str, options: Options) -> tuple[Card, Checker]:
    if options.data is None:
        raise InputError("Digit recipes need --data, a folder with the MNIST files. --download fills it.")
    pixels, classes = draw_examples(*read_mnist(options.data, "train"), options.scaled(30_000), options.seed)
    torch.manual_seed(options.seed)
    network = Checker()
    plan = Plan(updates=options.scaled(3000), batch_size=128, rate=3e-3, seed=options.seed, bfloat16=False)

    def batch(number: int, _: float) -> Batch:
        rows = shuffled_rows(len(classes), options.seed, number, plan.batch_size)
        return {
            "pixels": _bent(pixels[rows], torch.Generator().manual_seed(number)),
            "classes": classes[rows],
        }

    def loss(batch: Batch, _: float) -> tuple[Tensor, dict[str, Tensor]]:
        logits = network(batch["pixels"])
        accuracy = (logits.argmax(-1) == batch["classes"]).float().mean()
        return F.cross_entropy(logits, batch["classes"]), {"accuracy": accuracy}

    entry = fit(name, Task(network, batch, loss), plan, options)
    entry |= {"stage": name, "data": "MNIST's training set, and generated letters, pairs and clutter"}
    return Card(name=name, architecture=ARCHITECTURE, config={}, answers=CLASSES, training=[entry]), network
