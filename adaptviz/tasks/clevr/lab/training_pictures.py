"""Labelled pictures for the detector: our own renders, cached in shards, and official ones."""

from pathlib import Path
from random import Random
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adaptviz.tasks.clevr.camera import RAYS
from adaptviz.tasks.clevr.lab.render import render
from adaptviz.tasks.clevr.scenes import MOST_OBJECTS, VALUES, random_scene

SHARD = 250
LEAST_VISIBLE = 22
"""Pixels at 240×160. Official scenes have no object more hidden than about this."""


class Pictures(NamedTuple):
    """Pictures at 240×160. Positions are in their pixels; unused object slots have value -1."""

    pixels: NDArray[np.uint8]  # [n, 160, 240, 3]
    values: NDArray[np.int64]  # [n, objects, 4]: indices into VALUES
    centers: NDArray[np.float32]  # [n, objects, 2]
    outlines: NDArray[np.float32]  # [n, objects, RAYS], zero where unknown


def blank(count: int) -> Pictures:
    return Pictures(
        np.zeros((count, 160, 240, 3), np.uint8),
        np.full((count, MOST_OBJECTS, 4), -1),
        np.zeros((count, MOST_OBJECTS, 2), np.float32),
        np.zeros((count, MOST_OBJECTS, RAYS), np.float32),
    )


def render_shard(index: int, count: int) -> Pictures:
    rng, shard = Random(f"renders {index}"), blank(count)
    for row in range(count):
        # Crowded scenes teach more a picture, and hidden objects are where the errors are.
        scene = random_scene(rng, rng.choice((0, 3, 5, 7, 8, 8, 9, 9, 10, 10, 10, 10, 11, 12, 14, 16)))
        picture = render(scene, seed=rng.getrandbits(32), width=240, samples=3, variety=1)
        shard.pixels[row] = picture.pixels
        for slot, thing in enumerate(scene):
            if (picture.owners == slot).sum() >= LEAST_VISIBLE:
                shard.values[row, slot] = [VALUES.index(value) for value in thing[:4]]
                shard.centers[row, slot] = picture.camera.center(thing) / 2
                shard.outlines[row, slot] = picture.camera.outline(thing) / 2
    return shard


def cached_shard(folder: Path, index: int, count: int = SHARD) -> Pictures:
    path = folder / f"{index}-{count}.npz"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        shard = render_shard(index, count)
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            np.savez(file, *shard)
        Path(file.name).replace(path)
    with np.load(path) as arrays:
        return Pictures(*arrays.values())
