"""Finding a CLEVR picture inside a screenshot, a crop or a stretched copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from adaptviz.core.pictures import Box
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH


def floor_like(levels: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a colour of [3, rows, columns], from 0 to 255, could be CLEVR's grey floor, in light or shade."""
    low, high = levels.min(0), levels.max(0)
    return np.asarray((high - low < 30) & (low > 58) & (high < 215))


def _margin(lines: NDArray[np.uint8]) -> int:
    """How many lines at the start are not the picture: unlike its floor, or flat, up to a sharp edge."""
    # Colours go first: NumPy is ten times slower across them if they come last.
    sparse = np.moveaxis(lines[:, :: max(1, lines.shape[1] // 64)], -1, 0).astype(np.int16, order="C")
    floor = floor_like(sparse).mean(1)
    if unlike := int(np.argmax(floor > 0.3 * floor.max())):
        # The floor of a dim or a bright picture also fades out of CLEVR's greys, but with no edge.
        around = sparse[:, max(0, unlike - 3) : unlike + 3]
        if (np.ptp(around, axis=1).max(0) > 12).mean() > 0.3:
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


def _size(turns: int) -> NDArray[np.int64]:
    """Width and height of what, turned so, has the detector's size."""
    return np.roll([INPUT_WIDTH, INPUT_HEIGHT], turns)


def turn_points(points: NDArray[np.float64], turns: int) -> NDArray[np.float64]:
    """Points [..., 2] of the unit square after so many quarter turns anticlockwise."""
    for _ in range(turns % 4):
        points = np.stack([points[..., 1], 1 - points[..., 0]], -1)
    return points


def framings(box: Box, turns: int) -> list[Box]:
    """Where the whole 3:2 view may be: the box itself or, if its shape is off, a crop or an extension."""
    left, top, right, bottom = box
    width, height, aspect = right - left, bottom - top, float(np.divide(*_size(turns)))
    if abs(np.log(width / height / aspect)) < 0.04:
        return [box]
    wider, taller = (height * aspect - width) / 2, (width / aspect - height) / 2
    return [box, (left - wider, top, right + wider, bottom), (left, top - taller, right, bottom + taller)]


def view(image: Image.Image, content: Box, frame: Box, turns: int) -> NDArray[np.uint8]:
    """The frame as the detector takes it, [3, height, width]. Beyond the content, the edge is continued."""
    corner, far = np.array(frame[:2]), np.array(frame[2:])
    scale = _size(turns) / (far - corner)
    start, end = np.maximum(corner, content[:2]), np.minimum(far, content[2:])
    size = np.maximum(1, ((end - start) * scale).round().astype(int))
    cropped = image.crop((round(start[0]), round(start[1]), round(end[0]), round(end[1])))
    pixels = np.asarray(cropped.resize((size[0], size[1]), Image.Resampling.BICUBIC))
    x, y = _size(turns) - size
    if x or y:
        pixels = np.pad(pixels, ((y // 2, y - y // 2), (x // 2, x - x // 2), (0, 0)), "edge")
    return np.rot90(pixels, turns).transpose(2, 0, 1).copy()
