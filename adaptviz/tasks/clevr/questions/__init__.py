"""Generated CLEVR scenes with questions about them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random

from adaptviz.tasks.clevr.questions.everyday import EVERYDAY
from adaptviz.tasks.clevr.questions.official import OFFICIAL
from adaptviz.tasks.clevr.questions.phrases import Asker
from adaptviz.tasks.clevr.questions.world import clevr_world
from adaptviz.tasks.clevr.scenes import (
    MOST_OBJECTS,
    VALUES,
    Thing,
    clevr_pairs,
    detector_noise,
    features,
    random_scene,
)
from adaptviz.tasks.reasoner.grammar import Asked, Domain, Family
from adaptviz.tasks.reasoner.programs import Unsuitable, droppable_hops

CHAINS = ("one_hop", "two_hop", "three_hop")
"""The official groups whose questions are one chain of relations."""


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


def _needing_every_hop(ask: Callable[[Asker], Asked], q: Asker) -> Asked:
    program, text = ask(q)
    hops = droppable_hops(q.world, program)
    # What is somewhere is also anywhere, so the last hop of a "yes" can always be dropped.
    if any(hops[:-1] if program.result is True else hops):
        raise Unsuitable
    return program, text


def _without_hints(family: Family[Asker]) -> Family[Asker]:
    """Comparing counts is learned last, so it is asked more often."""
    if family.group in CHAINS:
        return family._replace(ask=partial(_needing_every_hop, family.ask))
    return family._replace(weight=4 if family.group == "compare_integer" else min(family.weight, 5))


EVERYDAY_CLEVR = replace(CLEVR, families=[*(f._replace(weight=f.weight / 2) for f in OFFICIAL), *EVERYDAY])
"""For a reasoner that knows the official families already: they are asked half as often."""
OFFICIAL_CLEVR = replace(CLEVR, families=OFFICIAL, casual=0.0)
"""Only what the DACT paper trained on: the 90 official families, in their own wording."""
EVERY_HOP_CLEVR = replace(OFFICIAL_CLEVR, families=[_without_hints(family) for family in OFFICIAL])
"""The same, but no relation of a chain can be dropped with the same answer."""
