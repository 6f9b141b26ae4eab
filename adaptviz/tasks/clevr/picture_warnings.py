"""What the user should know about how a picture was read."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH
from adaptviz.tasks.clevr.finding import Found
from adaptviz.tasks.clevr.framing import floor_like
from adaptviz.tasks.clevr.scenes import MOST_OBJECTS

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
        f"This is not the kind of picture that the model knows, so do not trust its answer. It knows CLEVR pictures, of cubes, spheres and cylinders on a grey floor, and {seen}. For a photo use vlm-dact, and for a handwritten digit mnist-pondernet."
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
