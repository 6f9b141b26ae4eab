"""The ray tracer's inner loops, compiled by Numba.

A solid is a row of 11: centre (3), radius, shape, cosine and sine of its rotation, colour (3)
and metal. A light is a row of 7: position (3), colour (3) and spread. Vectors are tuples, which
Numba keeps in registers.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Vector = tuple[float, float, float]
Array = NDArray[np.float64]
CUBE, SPHERE, CYLINDER = 0, 1, 2
FAR = 1e9
BEVEL = 0.11
# Reference counting on each array argument would cost more than the geometry.
compiled = njit(cache=True, fastmath=True, error_model="numpy", _nrt=False, forceinline=True)  # type: ignore[call-overload]


@compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _along(a: Vector, t: float, b: Vector) -> Vector:
    return a[0] + t * b[0], a[1] + t * b[1], a[2] + t * b[2]


@compiled
def _times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@compiled
def _unit(a: Vector) -> Vector:
    scale = 1 / math.sqrt(_dot(a, a) + 1e-12)
    return a[0] * scale, a[1] * scale, a[2] * scale


@compiled
def _jitter() -> Vector:
    return np.random.random() - 0.5, np.random.random() - 0.5, np.random.random() - 0.5


@compiled
def _turn(a: Vector, cos: float, sin: float) -> Vector:
    return cos * a[0] - sin * a[1], sin * a[0] + cos * a[1], a[2]


@compiled
def _slab(start: float, heading: float, half: float) -> tuple[float, float]:
    inverse = 1 / (heading if abs(heading) > 1e-9 else 1e-9)
    return -start * inverse - half * abs(inverse), -start * inverse + half * abs(inverse)


@compiled
def _first_hit(solids: Array, origin: Vector, ray: Vector) -> tuple[float, int]:
    """Distance to the nearest solid along a unit ray, and its index, or -1."""
    nearest, index = FAR, -1
    for i in range(len(solids)):
        start = (origin[0] - solids[i, 0], origin[1] - solids[i, 1], origin[2] - solids[i, 2])
        radius, b = solids[i, 3], _dot(start, ray)
        miss = _dot(start, start) - b * b
        if miss > 2.65 * radius * radius:  # a little inside a cube's corners, which rounds them
            continue
        if solids[i, 4] == SPHERE:
            if miss > radius * radius:
                continue
            enter, leave = -b - math.sqrt(radius * radius - miss), FAR
        else:
            enter, leave = _slab(start[2], ray[2], radius)
            if solids[i, 4] == CUBE:
                local = _turn(start, solids[i, 5], -solids[i, 6])
                heading = _turn(ray, solids[i, 5], -solids[i, 6])
                x_in, x_out = _slab(local[0], heading[0], radius)
                y_in, y_out = _slab(local[1], heading[1], radius)
                enter, leave = max(enter, x_in, y_in), min(leave, x_out, y_out)
            else:
                a = ray[0] ** 2 + ray[1] ** 2 + 1e-12
                b = start[0] * ray[0] + start[1] * ray[1]
                square = b * b - a * (start[0] ** 2 + start[1] ** 2 - radius * radius)
                if square < 0:
                    continue
                root = math.sqrt(square)
                enter, leave = max(enter, (-b - root) / a), min(leave, (-b + root) / a)
        if 1e-4 < enter < min(leave, nearest):
            nearest, index = enter, i
    return nearest, index


@compiled
def _edge(offset: float) -> float:
    return math.copysign(max(abs(offset) - 1 + BEVEL, 0.0), offset)


@compiled
def _normal(solid: Array, point: Vector) -> Vector:
    """The surface normal, bent near edges so that they look rounded."""
    radius = solid[3]
    p = ((point[0] - solid[0]) / radius, (point[1] - solid[1]) / radius, (point[2] - solid[2]) / radius)
    if solid[4] == SPHERE:
        return p
    if solid[4] == CUBE:
        p = _turn(p, solid[5], -solid[6])
        return _unit(_turn((_edge(p[0]), _edge(p[1]), _edge(p[2])), solid[5], solid[6]))
    side = _edge(math.sqrt(p[0] ** 2 + p[1] ** 2))
    return _unit((side * p[0], side * p[1], _edge(p[2])))


@compiled
def _direct(
    solids: Array, lights: Array, point: Vector, normal: Vector, mirror: Vector, gloss: float
) -> tuple[Vector, Vector]:
    """Diffuse light and highlights at a point, with one soft shadow ray a light."""
    diffuse = highlight = (0.0, 0.0, 0.0)
    for i in range(len(lights)):
        toward = (lights[i, 0] - point[0], lights[i, 1] - point[1], lights[i, 2] - point[2])
        heading = _unit(toward)
        facing = _dot(normal, heading)
        if facing <= 0:
            continue
        if _first_hit(solids, point, _unit(_along(toward, lights[i, 6], _jitter())))[1] >= 0:
            continue
        color, falloff = (lights[i, 3], lights[i, 4], lights[i, 5]), 1 / _dot(toward, toward)
        diffuse = _along(diffuse, facing * falloff, color)
        off = gloss * (1 - _dot(mirror, heading))
        if off < 40:
            highlight = _along(highlight, falloff * gloss / ((1 + off) ** 2 * math.sqrt(1 + off)), color)
    return diffuse, highlight


@compiled
def _radiance(solids: Array, lights: Array, look: Array, origin: Vector, ray: Vector) -> Vector:
    ambient, roughness, gloss, sheen, floor = look[0], look[1], look[2], look[3], look[4]
    total, carried = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
    for _ in range(4):
        distance, index = _first_hit(solids, origin, ray)
        if index < 0 and ray[2] > -0.02:
            # The studio's backdrop is behind the scene; on the camera's side it is dark.
            backdrop = max(0.0, 0.66 * ray[1] - 0.75 * ray[0]) * (1 - ray[2])
            return _along(total, 0.02 + 0.1 * backdrop, carried)
        if index < 0:
            point, normal = _along(origin, -origin[2] / ray[2], ray), (0.0, 0.0, 1.0)
            color, metal = (floor, floor, floor), False
        else:
            solid, point = solids[index], _along(origin, distance, ray)
            normal, color, metal = _normal(solid, point), (solid[7], solid[8], solid[9]), solid[10] > 0
        point = _along(point, 2e-3, normal)
        mirror = _along(ray, -2 * _dot(ray, normal), normal)
        diffuse, highlight = _direct(solids, lights, point, normal, mirror, gloss if metal else 1.5)
        if not metal:
            bounced = ambient + (0.07 * (1 - normal[2]) if index >= 0 else 0.0)
            lit = _times(color, _along((bounced, bounced, bounced), 0.8, diffuse))
            return _along(total, 1.0, _times(carried, _along(lit, sheen * (index >= 0), highlight)))
        total = _along(total, 0.06, _times(carried, highlight))
        carried = _times(carried, color)
        total = _along(
            total, 1.0, _times(carried, _along(_along((0.0, 0.0, 0.0), 0.07, diffuse), 0.55, highlight))
        )
        origin, ray = point, _unit(_along(mirror, roughness, _jitter()))
    return total


@njit(cache=True, fastmath=True, error_model="numpy")
def trace_picture(
    solids: Array, lights: Array, look: Array, camera: Array, width: int, height: int, samples: int, seed: int
) -> tuple[Array, NDArray[np.int8]]:
    """Linear colours [height, width, 3] and each pixel's solid [height, width], or -1.

    `camera` has four rows: position; right and down, each as long as the picture is wide; forward.
    """
    np.random.seed(seed)
    colors, owners = np.zeros((height, width, 3)), np.empty((height, width), np.int8)
    origin = (camera[0, 0], camera[0, 1], camera[0, 2])
    right = (camera[1, 0], camera[1, 1], camera[1, 2])
    down = (camera[2, 0], camera[2, 1], camera[2, 2])
    forward = (camera[3, 0], camera[3, 1], camera[3, 2])
    for row in range(height):
        for column in range(width):
            for sample in range(samples):
                u = (column + (sample + 0.5) / samples - width / 2) / width
                v = (row + (0.25 + 0.618034 * sample) % 1 - height / 2) / width
                ray = _unit(_along(_along(forward, u, right), v, down))
                light = _radiance(solids, lights, look, origin, ray)
                for channel in range(3):
                    colors[row, column, channel] += min(light[channel], 1.5) / samples
                if sample == 0:
                    owners[row, column] = _first_hit(solids, origin, ray)[1]
    return colors, owners
