"""Teaching a trained reasoner to say that a phrase fits no object, or several.

A faulty question is a sound one about a similar scene, so that only the objects can give the fault away.
Programs label this training data, and never judge a user's question.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from random import Random

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz import Card
from adaptviz.tasks.clevr.questions.world import clevr_world
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, Thing, random_scene
from adaptviz.tasks.reasoner.grammar import Domain, Question
from adaptviz.tasks.reasoner.lab.pool import Pool
from adaptviz.tasks.reasoner.lab.training import Stage, record_steps, train_reasoner
from adaptviz.tasks.reasoner.mac import Reasoner
from adaptviz.tasks.reasoner.programs import PICKS, Node, Unsuitable, World, members
from adaptviz.tasks.reasoner.references import ABSENT, AMBIGUOUS, SOUND, ReferenceCheck, verdicts
from adaptviz.training import Batch, Options, Recipe, train_recorded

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
    families = domain.draw_families(rng, count)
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


LATE_PENALTY = 0.3
BRIEF_TUNING = 40_000
"""Examples, within which an inherited check still nearly fits."""


@lru_cache(maxsize=2)
def _questions(domain: Domain, vocabulary: tuple[str, ...], count: int) -> tuple[Pool, Tensor]:
    """With each one's fault."""
    made = list(mixed_questions(domain, Random("references"), count))
    return Pool.of(domain, vocabulary, [row[:2] for row in made]), torch.tensor([fault for *_, fault in made])


def add_reference_check(
    domain: Domain, card: Card, network: Reasoner, options: Options
) -> tuple[Card, Reasoner]:
    """Train the check on the frozen reasoner, whose answers stay the same. One that was tuned a little needs less."""
    brief = network.references and card.training[-1]["examples"] < BRIEF_TUNING
    count, updates = (6000, 400) if brief else (24_000, 2500)
    pool, faults = _questions(domain, tuple(card.vocabulary), options.scaled(count))
    recorded = record_steps(network, pool, ("control", "scores")) | {"labels": faults}
    torch.manual_seed(options.seed)
    head = network.references = network.references or ReferenceCheck(recorded["control"].shape[2])

    def loss(batch: Batch, _: float) -> Tensor:
        return F.nll_loss(verdicts(head(batch["control"], batch["scores"]), LATE_PENALTY), batch["labels"])

    def check(batch: Batch) -> dict[str, float]:
        warned = verdicts(head(batch["control"], batch["scores"]))[:, SOUND].exp() < 0.5
        kinds = {"sound": SOUND, "absent": ABSENT, "ambiguous": AMBIGUOUS}
        rows = {name: batch["labels"] == kind for name, kind in kinds.items()}
        return {f"{name}_warned": float(warned[r].sum() / r.sum().clamp(min=1)) for name, r in rows.items()}

    entry = train_recorded(
        head.parameters(),
        recorded,
        loss,
        updates=options.scaled(updates),
        batch_size=128,
        rate=6e-3,
        seed=options.seed,
        check=check,
        name=f"{card.name}-references",
    )
    # The last stage's own curve stays the last, since it is the one that Compare draws.
    training = [*card.training[:-1], card.training[-1] | {"references": entry}]
    return replace(card, config=card.config | {"checks_references": True}, training=training), network


def _train(stage: Stage, name: str, options: Options) -> tuple[Card, Reasoner]:
    return add_reference_check(stage.domain, *train_reasoner(stage, name, options), options)


def checked_recipe(stage: Stage) -> Recipe:
    """The stage, and then the reference check."""
    return Recipe(partial(_train, stage), stage.parent)
