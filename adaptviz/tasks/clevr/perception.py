"""Seeing CLEVR's objects: in a picture with the detector, or as a scene's file gives them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import Picture
from adaptviz.core.trace import SeenObject
from adaptviz.tasks.clevr.camera import HEIGHT, RAY_ANGLES, WIDTH, Camera
from adaptviz.tasks.clevr.detector import INPUT_WIDTH
from adaptviz.tasks.clevr.finding import find
from adaptviz.tasks.clevr.picture_warnings import crowding, doubts, is_studio, unfamiliar
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, COLUMNS, LINEAR_RGB, RADIUS, Scene, Thing, features

_RAYS = np.column_stack([np.cos(RAY_ANGLES), np.sin(RAY_ANGLES)])


def see_clevr(picture: Picture) -> Perception:
    """The detector's objects from left to right, with its doubts as warnings."""
    found = find(picture)
    centers = found.centers.double().numpy()
    outlines = centers[:, None] + found.outlines.numpy()[..., None] * _RAYS
    readings = [
        {name: values[chances[COLUMNS[name]].argmax()] for name, values in ATTRIBUTES.items()}
        for chances in found.attributes.numpy()
    ]
    places = Camera().ground(centers * WIDTH / INPUT_WIDTH, np.array([RADIUS[r["size"]] for r in readings]))
    drawn = found.view.to_picture(centers), found.view.to_picture(outlines)
    objects = [_seen(*row) for row in zip(readings, *drawn, places, found.confidence.tolist(), strict=True)]
    familiar = is_studio(found, outlines)
    warnings = doubts(found, [o.name for o in objects]) if familiar else unfamiliar(found)
    objects = [objects[i] for i in centers[:, 0].argsort()]
    return Perception(
        picture=picture,
        objects=objects,
        features=features(things(objects)),
        warnings=warnings,
        familiar=familiar,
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
    """The scene that has these objects."""
    return [Thing(**o.attributes, x=o.place[0], y=o.place[1]) for o in objects]  # type: ignore[arg-type]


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
    return Perception(
        picture=picture, objects=objects, features=features(scene), warnings=crowding(len(scene))
    )
