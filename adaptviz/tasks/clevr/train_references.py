"""Teaching a trained reasoner to say that a phrase fits no object, or several."""

from dataclasses import replace
from functools import lru_cache, partial
from random import Random

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.core.checkpoint import Card
from adaptviz.networks.grammar import Domain, Question
from adaptviz.networks.mac import ObjectMAC
from adaptviz.networks.references import ABSENT, AMBIGUOUS, SOUND, ReferenceCheck, verdicts
from adaptviz.tasks.clevr.scenes import Thing
from adaptviz.tasks.clevr.unsound import mixed_questions
from adaptviz.training.fit import Batch, Plan
from adaptviz.training.frozen import fit_recorded, record_steps
from adaptviz.training.options import Options
from adaptviz.training.question_stream import QuestionStream
from adaptviz.training.reasoner import Stage, train_reasoner
from adaptviz.training.recipe import Recipe

LATE_PENALTY = 0.3


@lru_cache(maxsize=1)
def _questions(domain: Domain, count: int) -> list[tuple[list[Thing], Question, int]]:
    return list(mixed_questions(domain, Random("references"), count))


def add_reference_check(
    domain: Domain, card: Card, network: ObjectMAC, options: Options
) -> tuple[Card, ObjectMAC]:
    """Train the check on the frozen reasoner, whose answers stay the same. An inherited check needs less."""
    count, updates = (8000, 500) if network.references else (30_000, 3000)
    torch.manual_seed(options.seed)
    head = network.references = network.references or ReferenceCheck(network.initial.shape[1])
    made, stream = _questions(domain, options.scaled(count)), QuestionStream(domain, card.vocabulary)
    recorded = record_steps(network, stream, [row[:2] for row in made], ("control", "scores"))
    recorded["labels"] = torch.tensor([fault for *_, fault in made])

    def loss(batch: Batch, _: float) -> Tensor:
        return F.nll_loss(verdicts(head(batch["control"], batch["scores"]), LATE_PENALTY), batch["labels"])

    def check(batch: Batch) -> dict[str, float]:
        warned = verdicts(head(batch["control"], batch["scores"]))[:, SOUND].exp() < 0.5
        kinds = {"sound": SOUND, "absent": ABSENT, "ambiguous": AMBIGUOUS}
        rows = {name: batch["labels"] == kind for name, kind in kinds.items()}
        return {f"{name}_warned": float(warned[r].sum() / r.sum().clamp(min=1)) for name, r in rows.items()}

    plan = Plan(updates=options.scaled(updates), batch_size=128, rate=6e-3, seed=options.seed)
    entry = fit_recorded(
        f"{card.name}-references", head, recorded, loss=loss, check=check, plan=plan, options=options
    )
    # The last stage's own curve stays the last, since it is the one that Compare draws.
    training = [*card.training[:-1], card.training[-1] | {"references": entry}]
    return replace(card, config=card.config | {"checks_references": True}, training=training), network


def _train(stage: Stage, name: str, options: Options) -> tuple[Card, ObjectMAC]:
    return add_reference_check(stage.domain, *train_reasoner(stage, name, options), options)


def checked_recipe(stage: Stage) -> Recipe:
    """The stage, and then the reference check."""
    return Recipe(partial(_train, stage), stage.parent)
