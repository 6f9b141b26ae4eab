"""CLEVR's camera: from the ground to pixels, and back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adaptviz.tasks.clevr.scenes import RADIUS, Thing, to_ground, to_world

Array = NDArray[np.float64]
WIDTH, HEIGHT = 480, 320
FOCAL = WIDTH * 35 / 32
CUBE_SIDE = 0.95
"""A cube's half side, as a share of its radius."""
RAYS = 48
RAY_ANGLES = np.arange(RAYS) * (2 * np.pi / RAYS)


@dataclass(frozen=True)
class Camera:
    """Aimed at the origin. Pixels are those of a 480×320 picture."""

    position: tuple[float, float, float] = (7.481, -6.508, 5.344)

    def axes(self) -> Array:
        """Rows: right, down, forward."""
        forward = -np.array(self.position) / np.linalg.norm(self.position)
        right = np.cross(forward, (0.0, 0.0, 1.0))
        right /= np.linalg.norm(right)
        return np.stack([right, np.cross(forward, right), forward])

    def project(self, points: Array) -> Array:
        """World points [..., 3] to pixels [..., 2]."""
        seen = (points - self.position) @ self.axes().T
        pixels: Array = FOCAL * seen[..., :2] / seen[..., 2:] + (WIDTH / 2, HEIGHT / 2)
        return pixels

    def center(self, thing: Thing) -> Array:
        return self.project(np.array(to_world(thing)))

    def ground(self, pixels: Array, heights: Array) -> Array:
        """Ground positions [n, 2] of centres seen at `pixels` and known to be at `heights`."""
        flat = (pixels - (WIDTH / 2, HEIGHT / 2)) / FOCAL
        rays = np.column_stack([flat, np.ones(len(flat))]) @ self.axes()
        falls = np.minimum(rays[:, 2], -0.05)
        points = self.position + rays * ((heights - self.position[2]) / falls)[:, None]
        return np.array([to_ground(x, y) for x, y, _ in points]).reshape(-1, 2)

    def outline(self, thing: Thing) -> Array:
        """Pixels from the centre to the silhouette along each of `RAY_ANGLES`, hidden or not."""
        hull = self.project(to_world(thing) + RADIUS[thing.size] * self._rim(thing))
        normals = np.arange(2 * RAYS) * (np.pi / RAYS)
        support = ((hull - self.center(thing)) @ [np.cos(normals), np.sin(normals)]).max(0)
        facing = np.cos(RAY_ANGLES[:, None] - normals).clip(1e-6)
        lengths: Array = (support / facing).min(1)
        return lengths

    def _rim(self, thing: Thing) -> Array:
        """Points on the unit shape whose convex hull gives its silhouette."""
        if thing.shape == "sphere":
            circle: Array = np.column_stack([np.cos(RAY_ANGLES), np.sin(RAY_ANGLES)])
            return circle @ self.axes()[:2]
        angles, reach, top = RAY_ANGLES, 1.0, 1.0
        if thing.shape == "cube":
            angles = thing.rotation + np.pi / 4 + np.arange(4) * np.pi / 2
            reach, top = CUBE_SIDE * 1.38, 2 * CUBE_SIDE - 1
        return np.array([(reach * np.cos(a), reach * np.sin(a), z) for a in angles for z in (-1, top)])
