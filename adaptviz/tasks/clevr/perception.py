"""Seeing CLEVR's objects: in a picture with the detector, or as a scene's file gives them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from torch import Tensor

from adaptviz.core import checkpoint
from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import Box, Picture
from adaptviz.core.trace import SeenObject
from adaptviz.tasks.clevr.camera import HEIGHT, RAY_ANGLES, WIDTH, Camera
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH, STRIDE, Detector
from adaptviz.tasks.clevr.framing import content_box, floor_like, framings, planes, view
from adaptviz.tasks.clevr.scenes import (
    ATTRIBUTES,
    COLUMNS,
    LINEAR_RGB,
    MOST_OBJECTS,
    RADIUS,
    Scene,
    Thing,
    features,
)

LEAST_HEAT = 0.3
MOST_FOUND = 32
_RAYS = np.column_stack([np.cos(RAY_ANGLES), np.sin(RAY_ANGLES)])
_ELSEWHERE = "For a photo use photo-dact, and for a handwritten digit mnist-pondernet."


class Found(NamedTuple):
    """Objects in one framing, in the detector's pixels."""

    frame: Box
    pixels: NDArray[np.uint8]
    centers: Tensor
    attributes: Tensor
    outlines: Tensor
    heat: Tensor
    framed: float


@cache
def detector() -> Detector:
    network = Detector()
    network.load_state_dict(checkpoint.read("clevr-detector")[1])
    return network.freeze()


def _detect(image: Image.Image, content: Box, frame: Box) -> Found:
    """Read the view and its mirror image, and average them."""
    pixels = view(image, content, frame)
    straight = torch.from_numpy(pixels).permute(2, 0, 1) / 255
    maps = detector()(torch.stack([straight, straight.flip(2)]))
    heat = (maps.heat[0].sigmoid() + maps.heat[1].flip(1).sigmoid()) / 2
    peaks = heat * (heat == F.max_pool2d(heat[None], 3, 1, 1)[0])
    strength, cells = peaks.flatten().topk(MOST_FOUND)
    strength, cells = strength[strength > LEAST_HEAT], cells[strength > LEAST_HEAT]
    centers = STRIDE * (torch.stack([cells % heat.shape[1], cells // heat.shape[1]], 1) + 0.5)
    mirror = torch.tensor([-1.0, 1.0])
    for _ in range(2):  # the second reading is from the corrected centres
        reading = detector().read(
            maps, torch.stack([centers, centers * mirror + torch.tensor([INPUT_WIDTH, 0])])
        )
        centers = centers + (reading.offset[0] + reading.offset[1] * mirror) / 2
    single = ~(torch.cdist(centers, centers) < 3).tril(-1).any(1)
    framed = float(reading.framed.sigmoid().mean()) if len(centers) else 0.0
    return Found(
        frame,
        pixels,
        centers[single],
        reading.attributes.exp().mean(0)[single],
        reading.outline[0].exp()[single],
        strength[single],
        framed,
    )


@torch.no_grad()
def find(picture: Picture) -> Found:
    """The objects in the framing in which they look least stretched."""
    content = content_box(picture.image)
    return max(
        (_detect(picture.image, content, frame) for frame in framings(content)),
        key=lambda found: found.framed,
    )


def see_clevr(picture: Picture) -> Perception:
    found = find(picture)
    corner = np.array(found.frame[:2]) * picture.scale
    scale = (np.array(found.frame[2:]) * picture.scale - corner) / (INPUT_WIDTH, INPUT_HEIGHT)
    centers = found.centers.double().numpy()
    outlines = centers[:, None] + found.outlines.numpy()[..., None] * _RAYS
    objects = []
    for center, outline, chances in zip(centers, outlines, found.attributes, strict=True):
        attributes = {
            name: values[int(chances[COLUMNS[name]].argmax())] for name, values in ATTRIBUTES.items()
        }
        ground = Camera().ground(center[None] * WIDTH / INPUT_WIDTH, np.array([RADIUS[attributes["size"]]]))[
            0
        ]
        confidence = float(np.prod([chances[c].max() for c in COLUMNS.values()]))
        objects.append(
            _seen(attributes, corner + scale * center, corner + scale * outline, ground, confidence)
        )
    objects.sort(key=lambda o: o.center[0])
    familiar = bool(objects) and _is_studio(found.pixels, outlines)
    return Perception(
        picture=picture,
        objects=objects,
        features=object_features(objects),
        warnings=_warnings(found, familiar),
        familiar=familiar,
    )


def _is_studio(pixels: NDArray[np.uint8], outlines: NDArray[np.float64]) -> bool:
    """Whether all that is not an object is a smooth grey floor."""
    mask = Image.new("1", (INPUT_WIDTH, INPUT_HEIGHT), 1)
    for outline in outlines:
        middle = outline.mean(0)
        ImageDraw.Draw(mask).polygon((middle + 1.25 * (outline - middle)).ravel().tolist(), fill=0)
    levels, bare = planes(pixels), np.asarray(mask)
    rough = np.hypot(*np.gradient(levels[1].astype(np.float32))) > 6
    return bool(bare.any() and floor_like(levels)[bare].mean() > 0.85 and rough[bare].mean() < 0.04)


def _warnings(found: Found, familiar: bool) -> list[str]:
    if not familiar:
        seen = "this does not look like one" if len(found.centers) else "it found none in this one"
        return [
            f"This is not the kind of picture that the model knows, so do not trust its answer. It knows CLEVR pictures, of cubes, spheres and cylinders on a grey floor, and {seen}. {_ELSEWHERE}"
        ]
    notes = crowding(len(found.centers))
    if np.ptp(planes(found.pixels), axis=0).max() < 3:
        notes.append("This picture has no colour, so the objects' colours cannot be seen.")
    if found.framed < 0.4:
        notes.append(
            "The objects look zoomed or stretched, so sizes and positions may be misread. Use the whole picture."
        )
    return notes


def crowding(count: int) -> list[str]:
    if count > MOST_OBJECTS:
        return [
            f"There are {count} objects, more than the {MOST_OBJECTS} that the model trained on, and it cannot count past {MOST_OBJECTS}."
        ]
    return [f"There are {count} objects, more than CLEVR's 10. The model trained on few such scenes."] * (
        count > 10
    )


def _seen(
    attributes: dict[str, str],
    center: NDArray[np.float64],
    outline: NDArray[np.float64],
    place: Sequence[float],
    confidence: float = 1.0,
) -> SeenObject:
    x, y = center.round(1).tolist()
    return SeenObject(
        attributes=attributes,
        center=(x, y),
        outline=[(x, y) for x, y in outline.round(1).tolist()],
        confidence=round(confidence, 3),
        place=tuple(map(float, place)),
    )


def things(objects: Sequence[SeenObject]) -> list[Thing]:
    return [Thing(**o.attributes, x=o.place[0], y=o.place[1]) for o in objects]  # type: ignore[arg-type]


def object_features(objects: Sequence[SeenObject]) -> NDArray[np.float32]:
    return features(things(objects))


def true_perception(scene: Scene, picture: Picture | None = None) -> Perception:
    """A scene's true objects, on its 480×320 picture or else on a flat sketch of it."""
    camera, objects = Camera(), []
    for thing in scene:
        center = camera.center(thing)
        objects.append(
            _seen(
                thing.attributes(),
                center,
                center + camera.outline(thing)[:, None] * _RAYS,
                (thing.x, thing.y),
            )
        )
    if picture is None:
        picture = Picture(Image.new("RGB", (WIDTH, HEIGHT), (120, 120, 120)), (WIDTH, HEIGHT))
        for seen in sorted(objects, key=lambda o: -o.place[1]):
            metal = seen.attributes["material"] == "metal"
            ImageDraw.Draw(picture.image).polygon(
                seen.outline, LINEAR_RGB[seen.attributes["color"]], "white" if metal else "black"
            )
    return Perception(picture=picture, objects=objects, features=features(scene))
