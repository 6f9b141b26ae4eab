"""Seeing CLEVR's objects, in a picture or as a scene's file gives them, and what to doubt in the reading."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from adaptviz import Perception, Picture, SeenObject
from adaptviz.tasks.clevr.camera import HEIGHT, RAY_ANGLES, WIDTH, Camera
from adaptviz.tasks.clevr.detection import Found, find, floor_like
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH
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


LEAST_CONFIDENCE = 0.8
DOUBTFUL_HEAT = 0.2, 0.4
MOST_TILT = 2.75
"""Degrees. It takes no more to swap front and behind for two objects that are far apart."""
LEAST_UPRIGHT = 0.8
MOST_BLUR = math.log(1.7)
_TURNED = {1: "on its side", 2: "upside down", 3: "on its side"}


def is_studio(found: Found, outlines: NDArray[np.float64]) -> bool:
    """Whether there are objects, and all else is a smooth grey floor. `outlines` is [objects, rays, 2]."""
    mask = Image.new("1", (INPUT_WIDTH, INPUT_HEIGHT), 1)
    pen, middles = ImageDraw.Draw(mask), outlines.mean(1, keepdims=True)
    for outline in middles + 1.25 * (outlines - middles):
        pen.polygon(outline.ravel().tolist(), fill=0)
    levels, bare = 255 * found.view.pixels.numpy(), np.asarray(mask)
    down, across = np.gradient(levels[1])
    rough = down**2 + across**2 > 36
    return bool(
        len(outlines) and bare.any() and floor_like(levels)[bare].mean() > 0.85 and rough[bare].mean() < 0.04
    )


def unfamiliar(found: Found) -> list[str]:
    """For a picture that is not of CLEVR's studio."""
    seen = "this does not look like one" if len(found.centers) else "it found none in this one"
    return [
        f"This is not the kind of picture that the model knows, so do not trust its answer. It knows CLEVR pictures, of cubes, spheres and cylinders on a grey floor, and {seen}. For a photo use blip-dact, and for a handwritten digit mnist-pondernet."
    ]


def crowding(count: int) -> list[str]:
    """For more objects than CLEVR has."""
    if count > MOST_OBJECTS:
        return [
            f"There are {count} objects, more than the {MOST_OBJECTS} that the model trained on, and it cannot count past {MOST_OBJECTS}."
        ]
    if count > 10:
        return [f"There are {count} objects, more than CLEVR's 10. The model trained on few such scenes."]
    return []


def doubts(found: Found, names: list[str]) -> list[str]:
    """The detector's own doubts about a picture of the studio, whose objects have these names."""
    notes, view = crowding(len(names)), found.view
    if view.turns:
        notes.append(
            f"The picture is {_TURNED[view.turns]}. Left, right, front and behind mean what they would upright."
        )
    if (view.pixels.amax(0) - view.pixels.amin(0)).max() < 0.06:
        notes.append("This picture has no colour, so the objects' colours cannot be seen.")
    if found.upright < LEAST_UPRIGHT:
        notes.append("The picture looks turned, so objects and directions may be misread. Set it upright.")
    elif abs(found.tilt) > MOST_TILT:
        notes.append("The picture looks tilted, so sizes and directions may be misread. Straighten it.")
    if found.framed < 0.4:
        notes.append(
            "The objects look zoomed or stretched, so sizes and positions may be misread. Use the whole picture."
        )
    if found.blur > MOST_BLUR:
        notes.append("The picture is very small or blurred, so materials and shapes may be misread.")
    unsure = [name for name, chance in zip(names, found.confidence, strict=True) if chance < LEAST_CONFIDENCE]
    if unsure:
        notes.append(f"The detector is unsure of what it read as the {' and the '.join(unsure)}.")
    if any(DOUBTFUL_HEAT[0] < heat < DOUBTFUL_HEAT[1] for heat in found.faint):
        notes.append("The detector is unsure how many objects there are. Check the outlines on the picture.")
    return notes
