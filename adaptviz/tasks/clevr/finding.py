"""Running the detector on a user's picture, however it is framed or turned."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from adaptviz.core import checkpoint
from adaptviz.core.pictures import Box, Picture
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH, STRIDE, Detector, Maps
from adaptviz.tasks.clevr.framing import content_box, floor_like, framings, turn_points, view
from adaptviz.tasks.clevr.scenes import COLUMNS
from adaptviz.tasks.clevr.tone import sample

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
