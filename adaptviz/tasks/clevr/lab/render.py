"""Pictures of scenes, lit and coloured like CLEVR's. Needs Numba (the `train` extra)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adaptviz.tasks.clevr.camera import CUBE_SIDE, FOCAL, WIDTH, Camera
from adaptviz.tasks.clevr.lab.raytrace import trace_picture
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, LINEAR_RGB, Scene, to_world

# Position, colour times power, spread: the sun, a warm key, a blue fill and a back light.
LIGHTS = np.array(
    [
        (1166.0, -663.0, 2582.0, 1.55e6, 1.55e6, 1.55e6, 500.0),
        (6.45, -2.90, 4.26, 9.0, 8.4, 7.4, 1.1),
        (-4.67, -4.01, 3.01, 3.3, 3.6, 4.4, 1.1),
        (-1.17, 2.65, 5.82, 4.0, 4.0, 4.0, 1.3),
    ]
)
# Ambient light; metal's roughness and gloss; rubber's sheen; the floor's brightness.
LOOK = np.array([0.02, 0.14, 90.0, 0.03, 0.72])


class Rendering(NamedTuple):
    pixels: NDArray[np.uint8]  # [height, width, 3]
    owners: NDArray[np.int8]  # [height, width]: the index of the object seen there, or -1
    camera: Camera


def render(
    scene: Scene, *, seed: int = 0, width: int = WIDTH, samples: int = 16, variety: float = 0.0
) -> Rendering:
    """Ray-trace a 3:2 picture. `variety` from 0 to 1 jitters camera, lights and materials."""
    rng = np.random.default_rng(seed)

    def jitter(*shape: int) -> NDArray[np.float64]:
        return variety * rng.uniform(-1, 1, shape)

    solids = np.zeros((len(scene), 11))
    for solid, thing in zip(solids, scene, strict=True):
        x, y, radius = to_world(thing)
        radius *= CUBE_SIDE if thing.shape == "cube" else 1
        solid[:5] = x, y, radius, radius, ATTRIBUTES["shape"].index(thing.shape)
        solid[5:7] = np.cos(thing.rotation), np.sin(thing.rotation)
        solid[7:10] = np.array(LINEAR_RGB[thing.color]) / 255 * np.exp(0.08 * jitter(3))
        solid[10] = thing.material == "metal"
    lights = LIGHTS.copy()
    lights[1:, :3] += jitter(3, 3)
    lights[:, 3:6] *= np.exp(0.3 * jitter(4, 1))
    look = LOOK * np.exp(jitter(5) * (0.8, 0.6, 0.6, 0.7, 0.15))
    camera = Camera(tuple(Camera().position + 0.5 * jitter(3)))
    view = np.vstack([camera.position, camera.axes() * [[WIDTH / FOCAL], [WIDTH / FOCAL], [1]]])
    linear, owners = trace_picture(solids, lights, look, view, width, width * 2 // 3, samples, seed % 2**32)
    linear = linear.clip(0, 1).astype(np.float32)
    srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return Rendering((255 * srgb).round().astype(np.uint8), owners, camera)
