"""What CLEVR's spatial words mean."""

import math

from adaptviz.tasks.clevr.scenes import RADIUS, Scene, Thing
from adaptviz.tasks.reasoner.programs import World

DIRECTIONS = ("left", "right", "front", "behind")
NEAR = 2.2
"""Ground distance between centres within which objects are next to each other."""


def _disc(thing: Thing) -> tuple[float, float, float]:
    """Roughly where the camera sees the object, and how large: x, y and radius."""
    radius = RADIUS[thing.size]
    depth = 11.26 + 0.88 * thing.y - 0.474 * radius
    return thing.x / depth, (0.474 * thing.y + 0.88 * radius) / depth, radius / depth


def clevr_world(scene: Scene) -> World:
    discs = [_disc(thing) for thing in scene]

    def hides(a: int, b: int) -> bool:
        overlap = math.dist(discs[a][:2], discs[b][:2]) < discs[a][2] + discs[b][2]
        return overlap and scene[a].y < scene[b].y

    return World(
        [thing.attributes() for thing in scene],
        [(thing.x, thing.y) for thing in scene],
        relations={
            "left": lambda a, b: scene[a].x < scene[b].x,
            "right": lambda a, b: scene[a].x > scene[b].x,
            "front": lambda a, b: scene[a].y < scene[b].y,
            "behind": lambda a, b: scene[a].y > scene[b].y,
            "larger": lambda a, b: (scene[a].size, scene[b].size) == ("large", "small"),
            "smaller": lambda a, b: (scene[a].size, scene[b].size) == ("small", "large"),
            "near": lambda a, b: math.dist(scene[a][4:6], scene[b][4:6]) < NEAR,
            "hiding": hides,
            "hidden": lambda a, b: hides(b, a),
        },
        orders={
            "left": lambda a: 4.1 * scene[a].x,
            "right": lambda a: -4.1 * scene[a].x,
            "front": lambda a: 4.1 * scene[a].y,
            "behind": lambda a: -4.1 * scene[a].y,
            "middle": lambda a: 1.5 * math.hypot(1.3 * scene[a].x, 0.8 * scene[a].y),
            # Among objects of one size, the nearer one looks larger.
            "largest": lambda a: -10 * math.log(discs[a][2]),
            "smallest": lambda a: 10 * math.log(discs[a][2]),
        },
    )
