"""Training the object MAC: a base, an every-step stage, then fine-tunes on answers alone."""

from dataclasses import dataclass, replace
from functools import cache, partial
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.halting import Fixed, Rule, rule_to_json
from adaptviz.halting.losses import step_losses
from adaptviz.networks.grammar import Domain
from adaptviz.networks.mac import ObjectMAC, current_keys
from adaptviz.training.fit import Batch, Plan, Task, fit
from adaptviz.training.options import Options
from adaptviz.training.question_stream import QuestionStream, learnable_words
from adaptviz.training.recipe import Recipe

HINT_WEIGHT = 0.3
LATE_HINT_PENALTY = 0.3
"""Taken off a hint's log-likelihood for each step, so that early steps are preferred."""
SCORE_PENALTY, WORD_PENALTY = 0.002, 0.01
BATCH_SIZE = 128


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One training run of the whole network."""

    domain: Domain
    updates: int
    rate: float
    parent: str | None = None
    steps: int = 12
    rule: Rule = Fixed()
    hints: bool = False
    every_step: bool = False
    soft_attention: bool = False
    longest: int = 99
    """The largest program that is asked about."""
    memory_gate: bool = False
    recalls: bool = True
    width: int = 128
    """Of a network that has no parent."""


def hint_loss(scores: Tensor, batch: Batch, ordered: bool) -> Tensor:
    """Each of the program's sets must be some step's map or, if `ordered`, the nth set step n's.

    Left to choose, a network settles on one step for every question's last set, and then cannot
    answer easy questions any sooner than hard ones. `scores` is [B, N, O].
    """
    sets, kinds = batch["hints"], batch["hint_kinds"]
    absent = (1 - sets) * batch["present"][:, None]
    with torch.autocast(scores.device.type, enabled=False):
        as_set = sets @ F.logsigmoid(scores).mT + absent @ F.logsigmoid(-scores).mT  # [B, hints, N]
        as_pick = sets @ scores.log_softmax(-1).mT
    fits = torch.where(kinds[..., None] == 2, as_pick, as_set) * (kinds[..., None] > 0)
    if ordered:
        return -fits.diagonal(dim1=1, dim2=2).sum(1).mean()
    lateness = LATE_HINT_PENALTY * torch.arange(scores.shape[1], device=scores.device)
    return -((fits - lateness).logsumexp(-1) * (kinds > 0)).sum(1).mean()


def sharpness_loss(out: dict[str, Tensor], present: Tensor) -> Tensor:
    """Charges for large object scores and for peaked word attention, without saying where to look.

    With no hints, attention hardens on a one-step guess, and no gradient then reaches a second step's use of it.
    """
    scores = (out["scores"] * present[:, None]).square().mean()
    words = out["word_attention"]
    return SCORE_PENALTY * scores + WORD_PENALTY * (words * (words + 1e-9).log()).sum(-1).mean()


def open_gate(layer: torch.nn.Module, rule: Rule) -> None:
    """Start a halting gate's last layer at "go on"."""
    with torch.no_grad():
        layer.get_parameter("weight").mul_(0.1)
        layer.get_parameter("bias").fill_(rule.open_gate_bias)


def _begin(stage: Stage, options: Options) -> tuple[Card, ObjectMAC]:
    """A new network, or the parent's weights in this stage's shape."""
    if stage.parent:
        card, weights = checkpoint.read(options.path(stage.parent))
        weights = current_keys(weights)
    else:
        domain, weights = stage.domain, {}
        words = learnable_words(domain, options.scaled(30_000))
        features = domain.features([]).shape[1]
        config: dict[str, Any] = {"world": domain.name, "words": len(words), "answers": len(domain.answers)}
        config |= {
            "attributes": features - domain.geometry,
            "geometry": domain.geometry,
            "width": stage.width,
        }
        card = Card(
            name="", architecture="object-mac", config=config, vocabulary=words, answers=domain.answers
        )
    config = card.config | {"max_steps": stage.steps, "memory_gate": stage.memory_gate}
    config["recalls"] = stage.recalls
    network = ObjectMAC(stage.domain.pairs, **config)
    for n in range(card.config.get("max_steps", stage.steps), stage.steps):  # new steps copy the last
        for part in ("weight", "bias"):
            weights[f"step_questions.{n}.{part}"] = weights[f"step_questions.{n - 1}.{part}"]
    network.load_state_dict(weights, strict=False)
    if stage.rule.needs_gates:
        open_gate(network.gate[-1], stage.rule)
    return replace(card, config=config, rule=rule_to_json(stage.rule), scores={}), network


@cache
def _data(domain: Domain, vocabulary: tuple[str, ...], count: int) -> tuple[QuestionStream, Batch]:
    """The training stream, and held-out questions for the curve."""
    stream, rng = QuestionStream(domain, list(vocabulary)), Random("curve")
    families = rng.choices(range(len(domain.families)), [f.weight for f in domain.families], k=count)
    return stream, stream.collate(list(domain.generate(rng, families)))


def train_reasoner(stage: Stage, name: str, options: Options) -> tuple[Card, ObjectMAC]:
    """Run one stage, on questions that are generated as it goes."""
    torch.manual_seed(options.seed)
    card, network = _begin(stage, options)
    stream, held_out = _data(stage.domain, tuple(card.vocabulary), options.scaled(512))
    plan = Plan(
        updates=options.scaled(stage.updates), batch_size=BATCH_SIZE, rate=stage.rate, seed=options.seed
    )
    # Each stage of a lineage draws its own questions; fine-tunes of one parent draw the same.
    data_seed = 10 * options.seed + len(card.training)

    def steps(batch: Batch) -> dict[str, Tensor]:
        return network.record(network.start(batch["words"], batch["objects"], batch["present"]))

    def batch(number: int, progress: float) -> Batch:
        longest = stage.longest if stage.parent else min(stage.longest, 4 + int(100 * progress))
        return stream.batch(data_seed, number, BATCH_SIZE, longest=longest, hints=stage.hints)

    def loss(batch: Batch, progress: float) -> tuple[Tensor, dict[str, Tensor]]:
        out, labels = steps(batch), batch["labels"]
        total = stage.rule.ramped(progress).loss(out["logits"], out["gate_logits"], labels).mean()
        if stage.every_step:
            total = 0.3 * total + 0.7 * step_losses(out["logits"], labels).mean()
        if stage.hints:
            total = total + HINT_WEIGHT * hint_loss(out["scores"], batch, stage.every_step)
        if stage.soft_attention:
            total = total + sharpness_loss(out, batch["present"])
        return total, {}

    def check() -> dict[str, float]:
        here = {key: value.to(network.initial.device) for key, value in held_out.items()}
        with torch.compiler.set_stance("force_eager"):
            out = steps(here)
        verdict = stage.rule.replay(out["logits"], out["gate_logits"], torch.arange(len(here["labels"])))
        right = verdict.probabilities.argmax(-1) == here["labels"]
        return {"accuracy": right.float().mean().item(), "mean_steps": verdict.steps.float().mean().item()}

    if options.compile:
        network.cell = torch.compile(network.cell, dynamic=True)  # type: ignore[method-assign]
    entry = fit(name, Task(network, batch, loss, check), plan, options)
    vars(network).pop("cell", None)
    entry |= {"stage": name, "data": "generated scenes and questions", "hints": stage.hints}
    return replace(card, name=name, training=[*card.training, entry]), network


def reasoner_recipe(stage: Stage, seed: int = 0, **changes: Any) -> Recipe:
    """The stage, with some of its fields changed."""
    stage = replace(stage, **changes)
    return Recipe(partial(train_reasoner, stage), stage.parent, seed)
