"""Finding a CLEVR picture inside a screenshot, a crop or a stretched copy."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from adaptviz.core.pictures import Box
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH

Planes = NDArray[np.int16]
"""[colour, row, column]. NumPy is ten times slower across the colours if they come last."""


def planes(pixels: NDArray[np.uint8]) -> Planes:
    return np.moveaxis(pixels, -1, 0).astype(np.int16, order="C")


def floor_like(levels: Planes) -> NDArray[np.bool_]:
    """Where the colour could be CLEVR's grey floor, in light or shade."""
    low, high = levels.min(0), levels.max(0)
    return np.asarray((high - low < 30) & (low > 58) & (high < 215))


def _margin(lines: NDArray[np.uint8]) -> int:
    """How many lines at the start are not the picture: unlike its floor, or flat up to a sharp edge."""
    sparse = planes(lines[:, :: max(1, lines.shape[1] // 64)])
    floor = floor_like(sparse).mean(1)
    if unlike := int(np.argmax(floor > 0.3 * floor.max())):
        return unlike
    off = np.abs(sparse - sparse[:, :1, :1]).max(0)
    flat = int(np.argmin((off <= 3).mean(1) > 0.9))
    edge = flat > 0 and ((off[flat : flat + 3] > 9).mean(1) > 0.3).any()
    return flat if edge else 0


def content_box(image: Image.Image) -> Box:
    """The picture without the margins around it."""
    pixels = np.asarray(image)
    box = np.array([0, 0, *image.size])
    for _ in range(3):  # a frame may lie inside a margin
        before = box.copy()
        for side in range(4):
            inside = pixels[box[1] : box[3], box[0] : box[2]]
            lines = inside if side % 2 else inside.swapaxes(0, 1)
            if 0 < (margin := _margin(lines if side < 2 else lines[::-1])) < len(lines) - 16:
                box[side] += (margin + 1) * (1 if side < 2 else -1)  # the line at the edge is a blend
        if (box == before).all():
            break
    left, top, right, bottom = map(float, box)
    return left, top, right, bottom


def framings(box: Box) -> list[Box]:
    """Where the whole 3:2 view may be: the box itself or, if its shape is off, a crop or an extension."""
    left, top, right, bottom = box
    width, height, aspect = right - left, bottom - top, INPUT_WIDTH / INPUT_HEIGHT
    if abs(np.log(width / height / aspect)) < 0.04:
        return [box]
    wider, taller = (height * aspect - width) / 2, (width / aspect - height) / 2
    return [box, (left - wider, top, right + wider, bottom), (left, top - taller, right, bottom + taller)]


def view(image: Image.Image, content: Box, frame: Box) -> NDArray[np.uint8]:
    """The frame at the detector's size. Where it reaches beyond the content, the edge is continued."""
    corner, far = np.array(frame[:2]), np.array(frame[2:])
    scale = np.array([INPUT_WIDTH, INPUT_HEIGHT]) / (far - corner)
    start, end = np.maximum(corner, content[:2]), np.minimum(far, content[2:])
    size = np.maximum(1, ((end - start) * scale).round().astype(int))
    cropped = image.crop((round(start[0]), round(start[1]), round(end[0]), round(end[1])))
    small = cropped.resize((size[0], size[1]), Image.Resampling.BICUBIC)
    x, y = np.array([INPUT_WIDTH, INPUT_HEIGHT]) - size
    return np.pad(np.asarray(small), ((y // 2, y - y // 2), (x // 2, x - x // 2), (0, 0)), "edge")
