"""Generated CLEVR scenes with questions about them."""

from random import Random

from adaptviz.data.clevr.everyday import EVERYDAY
from adaptviz.data.clevr.official import OFFICIAL
from adaptviz.data.clevr.phrases import Asker
from adaptviz.data.clevr.scenes import MOST_OBJECTS, VALUES, Thing, detector_noise, features, random_scene
from adaptviz.data.clevr.world import clevr_world
from adaptviz.data.grammar import Domain


def _scene(rng: Random, crowded: bool) -> list[Thing]:
    if crowded:
        return random_scene(rng, rng.choice((1, 2, *range(9, MOST_OBJECTS + 1))))
    return random_scene(rng)


CLEVR = Domain(
    name="clevr",
    families=[*OFFICIAL, *EVERYDAY],
    answers=["yes", "no", *map(str, range(MOST_OBJECTS + 1)), *VALUES],
    scene=_scene,
    speaker=lambda rng, scene, casual: Asker(rng, clevr_world(scene), casual),
    features=features,
    geometry=2,
    noise=detector_noise,
)
