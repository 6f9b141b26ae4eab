"""Running the detector on a user's picture: a screenshot, a crop, a stretched or a turned copy."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from adaptviz import Picture, checkpoint
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH, STRIDE, Detector, Maps, sample
from adaptviz.tasks.clevr.scenes import COLUMNS

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""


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


LEAST_HEAT = 0.3
FAINT_HEAT = 0.15
CLEAR_HEAT = 0.5
CLEAR_CONFIDENCE = 0.97
CLEAR_FIT = 0.9
MOST_FOUND = 32
_SIZE = np.array([INPUT_WIDTH, INPUT_HEIGHT])


class View(NamedTuple):
    """One guess at where the whole scene lies in a picture, and which way up."""

    frame: Box
    """In the pixels of the picture's original."""
    turns: int
    """The quarter turns anticlockwise that set it upright."""
    pixels: Tensor
    """[3, height, width] in [0, 1]: upright, with its tone restored."""

    def to_picture(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points [..., 2], from the detector's pixels to the picture's."""
        corner, far = np.reshape(self.frame, (2, 2))
        return np.asarray(corner + turn_points(points / _SIZE, -self.turns) * (far - corner))

    def from_picture(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points [..., 2], from the picture's pixels to the detector's."""
        corner, far = np.reshape(self.frame, (2, 2))
        return np.asarray(turn_points((points - corner) / (far - corner), self.turns) * _SIZE)


class Found(NamedTuple):
    """The objects of a view in the detector's pixels, and what they tell of the picture as a whole."""

    view: View
    centers: Tensor  # [objects, 2]
    attributes: Tensor  # [objects, values]: probabilities
    confidence: Tensor  # [objects]: that all four attributes are right
    outlines: Tensor  # [objects, rays]
    faint: Tensor  # [spots]: the heat of peaks that may or may not be objects
    framed: float
    upright: float
    tilt: float
    blur: float

    @property
    def fit(self) -> float:
        """The chance that this is the right view."""
        return self.framed * self.upright


@cache
@torch.inference_mode(False)  # attribution takes gradients through it
def detector() -> Detector:
    """The shipped detector."""
    network = Detector()
    network.load_state_dict(checkpoint.read("clevr-detector")[1])
    return network.freeze()


def _peaks(heat: Tensor) -> tuple[Tensor, Tensor]:
    """The strength [peaks] and centre [peaks, 2] of each local maximum that is more than faint."""
    peaks = heat * (heat == F.max_pool2d(heat[None], 3, 1, 1)[0])
    strength, cells = peaks.flatten().topk(MOST_FOUND)
    strength, cells = strength[strength > FAINT_HEAT], cells[strength > FAINT_HEAT]
    return strength, STRIDE * (torch.stack([cells % heat.shape[1], cells // heat.shape[1]], 1) + 0.5)


def _read(seen: View, maps: Maps) -> Found:
    """`maps` is of the view alone, or of the view and its mirror image, whose readings are averaged."""
    heats = maps.heat.sigmoid()
    strength, centers = _peaks(torch.cat([heats[:1], heats[1:].flip(2)]).mean(0))
    signs = torch.tensor([[[1.0, 1.0]], [[-1.0, 1.0]]])[: len(heats)]
    for _ in range(2):  # the second reading is from the corrected centres
        reading = detector().read(maps, centers * signs + (signs < 0) * INPUT_WIDTH)
        centers = centers + (reading.offset * signs).mean(0)
    single = ~(torch.cdist(centers, centers) < 3).tril(-1).any(1)
    kept = single & (strength > LEAST_HEAT)
    attributes = reading.attributes.exp().mean(0)[kept]
    conditions = [
        reading.framed.sigmoid(),
        reading.upright.sigmoid(),
        reading.tilt * signs[..., 0],
        reading.blur,
    ]
    return Found(
        seen,
        centers[kept],
        attributes,
        torch.stack([attributes[:, c].amax(1) for c in COLUMNS.values()]).prod(0),
        reading.outline[0, kept].exp(),
        strength[single & (strength < CLEAR_HEAT)],
        *torch.stack(conditions)[..., kept].mean((1, 2)).nan_to_num().tolist(),
    )


def _best_framing(picture: Picture, content: Box, turns: int) -> tuple[Found, Maps]:
    tried = []
    for frame in framings(content, turns):
        pixels = torch.from_numpy(view(picture.image, content, frame, turns))[None] / 255
        restored = detector().tone(pixels, sample(pixels))
        left, top, right, bottom = (edge * picture.scale for edge in frame)
        maps = detector()(restored)
        tried.append((_read(View((left, top, right, bottom), turns, restored[0]), maps), maps))
    return max(tried, key=lambda pair: pair[0].fit)


@torch.inference_mode()
def find(picture: Picture) -> Found:
    """The objects, in the view in which they look most upright and least stretched."""
    content = content_box(picture.image)
    found, maps = _best_framing(picture, content, 0)
    if found.fit < CLEAR_FIT and floor_like(255 * found.view.pixels.numpy()).mean() > 0.5:
        for turns in (1, 2, 3):
            turned, turned_maps = _best_framing(picture, content, turns)
            if turned.fit > max(0.5, found.fit):
                found, maps = turned, turned_maps
    if len(found.faint) or (found.confidence < CLEAR_CONFIDENCE).any():  # worth a second look
        mirrored = detector()(found.view.pixels.flip(2)[None])
        found = _read(found.view, Maps(*map(torch.cat, zip(maps, mirrored, strict=True))))
    return found
