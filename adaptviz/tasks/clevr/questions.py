"""Generated CLEVR scenes with questions about them."""

from dataclasses import replace
from random import Random

from adaptviz.networks.grammar import Domain
from adaptviz.tasks.clevr.everyday import EVERYDAY
from adaptviz.tasks.clevr.official import OFFICIAL
from adaptviz.tasks.clevr.phrases import Asker
from adaptviz.tasks.clevr.relations import clevr_pairs
from adaptviz.tasks.clevr.scenes import MOST_OBJECTS, VALUES, Thing, detector_noise, features, random_scene
from adaptviz.tasks.clevr.world import clevr_world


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
    pairs=clevr_pairs,
    noise=detector_noise,
)
OFFICIAL_CLEVR = replace(CLEVR, families=OFFICIAL, casual=0.0)
"""Only what the DACT paper trained on: the 90 official families, in their own wording."""
