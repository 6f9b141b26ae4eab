"""Questions about something that is not in the scene, or that several objects fit.

The wording always comes from a sound question about a similar scene, so that only the objects can
give the fault away. This labels training data, and never judges a user's question.
"""

import re
from collections.abc import Iterator, Sequence
from random import Random

from adaptviz.networks.grammar import Domain, Question
from adaptviz.networks.programs import PICKS, Node, Unsuitable, World, members
from adaptviz.networks.references import ABSENT, AMBIGUOUS, SOUND
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, Thing, random_scene
from adaptviz.tasks.clevr.world import clevr_world

_NEED_AN_OBJECT = {"unique", "query", "are", "uniform", "mostly", "distinct", "commonest", "rarest", *PICKS}
TRIES = 8


class _Fault(Exception):
    def __init__(self, kind: int) -> None:
        self.kind = kind


def _rerun(node: Node, world: World, directly: bool) -> Node:
    inputs = [_rerun(child, world, directly) for child in node.inputs]
    if node.op in _NEED_AN_OBJECT and not inputs[0].result:
        raise _Fault(ABSENT)
    # Without "directly", "the thing behind it" promises that there is only one.
    single = node.op == "unique" or (node.op == "toward" and not directly)
    if single and inputs[0].result.bit_count() > 1:
        raise _Fault(AMBIGUOUS)
    if node.op == "query" and len(world.tally(node.argument, inputs[0].result)) > 1:
        raise _Fault(AMBIGUOUS)
    return world.apply(node.op, node.argument, *inputs)


def fault(question: Question, scene: Sequence[Thing]) -> int | None:
    """SOUND, ABSENT or AMBIGUOUS in this scene; None if it is unclear in another way, such as by a tie."""
    directly = re.search(r"\b(directly|just|immediately)\b", question.text) is not None
    try:
        _rerun(question.program, clevr_world(scene), directly)
    except _Fault as found:
        return found.kind
    except Unsuitable:
        return None
    return SOUND


def altered(scene: Sequence[Thing], target: int, rng: Random) -> list[Thing]:
    """The scene with its `target` object changed, gone or imitated by another; or a new scene."""
    things, way, name = list(scene), rng.random(), rng.choice(list(ATTRIBUTES))
    change = {name: rng.choice(ATTRIBUTES[name])}
    if way < 0.25:
        return random_scene(rng)
    if way < 0.55:
        things[target] = things[target]._replace(**change)  # type: ignore[arg-type]
    elif way < 0.65 and len(things) > 1:
        del things[target]
    else:
        other = rng.randrange(len(things))
        things[other] = things[other]._replace(**things[target].attributes() | change)  # type: ignore[arg-type]
    return things


def _named(program: Node) -> list[int]:
    """The objects that the program singles out, or asks an attribute of."""
    sets = [node.inputs[0].result for node in program.walk() if node.op in _NEED_AN_OBJECT]
    return [member for mask in sets for member in members(mask)]


def mixed_questions(domain: Domain, rng: Random, count: int) -> Iterator[tuple[list[Thing], Question, int]]:
    """About `count` (scene, question, fault), half of them sound. An unsound one's answer means nothing."""
    families = rng.choices(range(len(domain.families)), [f.weight for f in domain.families], k=count)
    for start in range(0, count, 64):
        for scene, question in domain.generate(
            rng, families[start : start + 64], casual=min(0.5, domain.casual), crowded=rng.random() < 0.06
        ):
            wanted, named = rng.choice((SOUND, ABSENT, AMBIGUOUS)), _named(question.program)
            found = fault(question, scene)
            for _ in range(TRIES):
                if found == wanted or not named:
                    break
                other = altered(scene, rng.choice(named), rng)
                if fault(question, other) == wanted:
                    scene, found = other, wanted
            if found is not None:
                yield scene, question, found
