"""Training examples for the detector: crops of pictures, spoiled as users' copies are."""

import io
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from adaptviz.tasks.clevr.camera import RAYS
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH, SPACING
from adaptviz.tasks.clevr.lab.training_pictures import Pictures

CROP = np.array([160, 112])
MIRRORED_RAYS = (RAYS // 2 - np.arange(RAYS)) % RAYS
BORDER = 48
_MIDDLE = np.array([INPUT_WIDTH, INPUT_HEIGHT]) / 2
Levels = NDArray[np.float32]
Rng = np.random.Generator


def retone(levels: Levels, rng: Rng) -> Levels:
    """Colours [3, ...] in [0, 1], made dim, bright, washed out or tinted in one or two ways."""
    for way in rng.choice(7, rng.integers(1, 3), p=(0.2, 0.2, 0.18, 0.14, 0.1, 0.1, 0.08)):
        if way == 0:
            levels = levels * rng.uniform(0.2, 0.9)
        elif way == 1:
            levels = levels * rng.uniform(1.1, 2.0)
        elif way == 2:  # contrast
            levels = (levels - 0.46) * rng.uniform(0.25, 1.3) + np.float32(0.46)
        elif way == 3:  # haze
            levels = levels + (rng.uniform(0.7, 1) - levels) * rng.uniform(0.1, 0.65)
        elif way == 4:  # gamma
            levels = levels ** float(np.exp(rng.uniform(-0.8, 0.8)))
        elif way == 5:  # saturation
            levels = levels + (levels.mean(0) - levels) * rng.uniform(-0.3, 0.65)
        else:
            levels = (levels.T * np.exp(rng.uniform(-0.15, 0.15, 3), dtype=np.float32)).T
        levels = levels.clip(0, 1)
    return levels


def _jpeg(image: Image.Image, rng: Rng) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(rng.integers(55, 96)))
    return Image.open(file)


def _shrunk(image: Image.Image, factor: float, rng: Rng) -> Image.Image:
    """As if it had been saved `factor` times smaller."""
    method = Image.Resampling(rng.choice((1, 2, 3)))  # Lanczos, bilinear or bicubic
    small = image.resize((round(image.width / factor), round(image.height / factor)), method)
    if rng.random() < 0.5:
        small = _jpeg(small, rng)
    return small.resize(image.size, Image.Resampling.BICUBIC)


def _padded(pixels: NDArray[np.uint8]) -> Image.Image:
    for axis in (1, 0):
        pixels = pixels.take(np.arange(-BORDER, pixels.shape[axis] + BORDER), axis, mode="clip")
    return Image.fromarray(pixels)


def _tilted(pixels: NDArray[np.uint8], degrees: float, rng: Rng) -> NDArray[np.uint8]:
    """Anticlockwise. The corners are black, white or grey, or else continue the floor."""
    if rng.random() < 0.3:
        level = int(rng.choice((0, 0, 120, 255)))
        image = Image.fromarray(pixels).rotate(degrees, Image.Resampling.BICUBIC, fillcolor=(level,) * 3)
        return np.asarray(image)
    return np.asarray(_padded(pixels).rotate(degrees, Image.Resampling.BICUBIC))[
        BORDER:-BORDER, BORDER:-BORDER
    ]


def _rotated(points: NDArray[Any], degrees: float) -> NDArray[np.float64]:
    """Points [n, 2] of the picture after an anticlockwise turn, measured from its middle."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray((points - _MIDDLE) @ np.array([[cos, -sin], [sin, cos]]))


def _zoom(framed: bool, rng: Rng) -> NDArray[np.float64]:
    """Across and down."""
    if framed:
        return np.exp(rng.uniform(-0.07, 0.07) + rng.uniform(-0.02, 0.02, 2))
    wrong = rng.uniform(0.14, 0.55) * rng.choice((-1, 1))
    return np.asarray(np.exp(wrong * np.array([(1, 0), (1, 0), (0, 1), (1, 1)][rng.integers(4)])))


def _levels(image: Image.Image | NDArray[np.uint8]) -> torch.Tensor:
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 255


def _samples(pixels: NDArray[np.uint8]) -> torch.Tensor:
    return _levels(pixels[::SPACING, ::SPACING]).flatten(1)


def example(pictures: Pictures, rng: Rng, harsh: bool) -> dict[str, Any]:
    """A crop of one picture, flipped, zoomed and blurred; if `harsh`, also turned, tilted, shrunk or retoned."""

    def harshly(chance: float) -> bool:
        return harsh and rng.random() < chance

    row = rng.integers(len(pictures.pixels))
    pixels, values, centers, outlines = (array[row] for array in pictures)
    mirrored = rng.random() < 0.5
    if mirrored:
        pixels, outlines = pixels[:, ::-1], outlines[:, MIRRORED_RAYS]
        centers = centers * (-1, 1) + (INPUT_WIDTH, 0)
    turns, tilt, factor = 0, 0.0, 1.0
    if harshly(0.06):
        turns = int(rng.choice((1, 2, 2, 3)))
        pixels = np.rot90(pixels, turns)
    elif harshly(0.22):
        tilt = float(rng.triangular(-25, 0, 25))
        pixels, outlines = _tilted(pixels, tilt, rng), 0 * outlines
    size = np.array(pixels.shape[1::-1])
    centers = _rotated(centers, 90 * turns + tilt) + size / 2

    framed = rng.random() > 0.08
    zoom = _zoom(framed, rng)
    extent = CROP / zoom
    corner = ((size - extent) * rng.beta(2, (2, 2.5))).clip(-BORDER, size + BORDER - extent)
    box = tuple(np.concatenate([corner, corner + extent]).clip(-BORDER, np.tile(size + BORDER, 2)) + BORDER)
    crop = _padded(pixels).resize(tuple(CROP), Image.Resampling.BICUBIC, box)
    if harshly(0.15):
        factor = float(np.exp(rng.uniform(0.1, 1.4)))
        crop = _shrunk(crop, factor, rng)
    elif rng.random() < 0.25:
        crop = crop.filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.7)))

    # The crop and the samples of the whole picture must get the same change of tone.
    levels, samples = _levels(crop), _samples(pixels)
    both = torch.cat([levels.flatten(1), samples], 1).numpy()
    both = retone(both, rng) if harshly(0.3) else both
    gain = 255 * np.exp(rng.uniform(-0.12, 0.12) + rng.uniform(-0.03, 0.03, (3, 1)), dtype=np.float32)
    whole = (both * gain).clip(0, 255).round().astype(np.uint8)
    crop = Image.fromarray(whole[:, : CROP.prod()].T.reshape(*CROP[::-1], 3))
    if rng.random() < 0.2:
        crop = _jpeg(crop, rng)

    centers = (centers - corner) * zoom
    origin = (corner - size / 2) * zoom + _MIDDLE + rng.uniform(-8, 8, 2)
    return {
        "pixels": _levels(crop),
        "samples": torch.from_numpy(whole[:, CROP.prod() :]) / 255,
        "origin": origin.astype(np.float32),
        "values": np.where(((centers >= 0) & (centers < CROP)).all(1, keepdims=True), values, -1),
        "centers": centers.astype(np.float32),
        "outlines": outlines * np.float32(zoom.mean()),
        "framed": framed,
        "upright": turns == 0,
        "tilt": np.float32(tilt),
        "blur": np.float32(np.log(factor)),
    }


def tone_example(pictures: Pictures, rng: Rng) -> dict[str, torch.Tensor]:
    """Some of a picture's pixels [3, samples], as they are and retoned."""
    top, left = rng.integers(5, size=2)
    clean = _samples(pictures.pixels[rng.integers(len(pictures.pixels)), top:, left:])
    spoiled = retone(clean.numpy(), rng) if rng.random() < 0.7 else clean.numpy()
    samples = torch.from_numpy((255 * spoiled).round() / 255)
    shown = samples.clone()
    if rng.random() < 0.1:  # the corners of a tilted picture
        shown[:, : int(rng.uniform(0, 0.12) * shown.shape[1])] = float(rng.integers(2))
    return {"clean": clean, "pixels": samples, "samples": shown}
