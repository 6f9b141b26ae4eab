"""Questions that fit what was seen in a picture, from easy to hard."""

from random import Random

from adaptviz.core.inputs import Perception
from adaptviz.networks.grammar import draw
from adaptviz.networks.object_model import WORLDS

_LADDERS = {
    "clevr": (
        "zero hop: color",
        "how many are so",
        "leftmost, closest",
        "one hop: shape",
        "same material: count",
        "two hop: color",
        "more, first by relation",
        "three hop: material",
    ),
    "photo": (
        "exist",
        "count",
        "color",
        "which side",
        "category",
        "holding, riding, on",
        "what is related",
        "choose relation",
    ),
}


def suggest(kind: str, perception: Perception) -> list[str]:
    """Only the words are kept: the answers come from the model."""
    if kind not in WORLDS or not perception.familiar or not perception.objects:
        return []
    world, rng = WORLDS[kind], Random(" ".join(o.name for o in perception.objects))
    speaker = world.domain.speaker(rng, world.scene(perception.objects), 0.0)
    families, suggestions = {family.name: family for family in world.domain.families}, []
    for name in _LADDERS[kind]:
        drawn = [q.text for _ in range(5) if (q := draw(0, families[name], speaker, wanted=True))]
        # Training says "what color are the car" so that plurals are understood. It is not for show.
        drawn = [text for text in drawn if "color are" not in text]
        suggestions += [min(drawn, key=len)] if drawn else []
    return list(dict.fromkeys(suggestions))
