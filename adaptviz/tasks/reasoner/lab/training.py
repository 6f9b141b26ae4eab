"""Training a reasoner: stages of the whole network, and gates on a frozen one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz import Card, Fixed, Rule, State, checkpoint
from adaptviz.data import BREAK
from adaptviz.halting import rule_to_json, step_losses
from adaptviz.tasks.reasoner.grammar import Domain
from adaptviz.tasks.reasoner.lab.pool import Pool, learnable_words, shared_pool
from adaptviz.tasks.reasoner.mac import ObjectMAC, Reasoner, current_keys
from adaptviz.tasks.reasoner.model import ARCHITECTURES
from adaptviz.tasks.reasoner.phrase_mac import BREAK_ID
from adaptviz.tasks.reasoner.references import leading_scores
from adaptviz.training import Batch, Objective, Options, Plan, Recipe, open_gate, train, train_recorded

HINT_WEIGHT = 0.3
LATE_HINT_PENALTY = 0.3
"""Taken off a hint's log-likelihood for each step, so that early steps are preferred."""
CURVE_QUESTIONS = 512
GATE_QUESTIONS, GATE_UPDATES = 24_000, 2000


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One training run of the whole network."""

    domain: Domain
    updates: int
    rate: float
    parent: str | None = None
    questions: int | None = None
    """The size of its pool. By default, so large that no question is seen twice."""
    batch_size: int = 128
    optimizer: Literal["muon", "adam"] = "muon"
    steps: int = 12
    rule: Rule = field(default_factory=Fixed)
    gentle_start: bool = True
    """The gate starts at "go on", and the cost is ramped up. Otherwise it starts at one half, at the full cost."""
    hints: bool = False
    every_step: float = 0.0
    """The share of the loss that is on every step's answer, and not on the rule's."""
    softness: float = 0.0
    """A fading charge on a `PhraseMAC`'s large scores, of objects and of phrase ends. A hard guess learns no better one."""
    longest: int = 99
    """The largest program that is asked about, not counting its filters."""
    learns_words: bool = False
    """Whether the domain's new words are added to the parent's."""
    architecture: str = "object-mac"
    config: dict[str, Any] = field(default_factory=dict)
    """The network's arguments, where they are not the parent's or the default."""
    summary: str = ""
    method: str = ""
    """These two are for the card."""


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


def _new_card(stage: Stage, options: Options) -> Card:
    domain, words = stage.domain, _words(stage.domain, options.scaled(15_000))
    if stage.architecture == "phrase-mac":
        words = [*words[:BREAK_ID], BREAK, *words[BREAK_ID:]]
    config = {
        "world": domain.name,
        "answers": len(domain.answers),
        "attributes": domain.features([]).shape[1] - domain.geometry,
        "geometry": domain.geometry,
    }
    return Card(
        name="", architecture=stage.architecture, config=config, vocabulary=words, answers=domain.answers
    )


_words = lru_cache(maxsize=2)(learnable_words)


def _described(card: Card, stage: Stage) -> Card:
    """With what the stage says of the model, in place of its parent's."""
    rule = rule_to_json(stage.rule)
    return replace(card, rule=rule, summary=stage.summary, method=stage.method, series="", scores={})


def _begin(stage: Stage, options: Options) -> tuple[Card, Reasoner]:
    """A new network, or the parent's weights in this stage's shape."""
    card, weights = (
        checkpoint.read(options.path(stage.parent)) if stage.parent else (_new_card(stage, options), {})
    )
    weights = current_keys(weights)
    if stage.learns_words:
        new = [word for word in _words(stage.domain, options.scaled(15_000)) if word not in card.vocabulary]
        card, known = replace(card, vocabulary=card.vocabulary + new), weights["embedding.weight"]
        weights["embedding.weight"] = torch.cat(
            [known, known[1] + 0.3 * torch.randn(len(new), known.shape[1])]
        )
    config = card.config | stage.config | {"max_steps": stage.steps, "words": len(card.vocabulary)}
    network = ARCHITECTURES[card.architecture](stage.domain.pairs, **config)
    for n, part in product(range(1, stage.steps), ("weight", "bias")):  # new steps copy the last
        if (before := weights.get(f"step_questions.{n - 1}.{part}")) is not None:
            weights.setdefault(f"step_questions.{n}.{part}", before)
    gate = {} if stage.rule.needs_gates else weights  # a rule's gate is always new
    shapes = {key: value.shape for key, value in network.state_dict().items()}
    kept = {
        k: w
        for k, w in weights.items()
        if shapes.get(k) == w.shape and (k in gate or not k.startswith("gate."))
    }
    network.load_state_dict(kept, strict=False)
    if stage.rule.needs_gates and stage.gentle_start:
        open_gate(network.gate[-1], stage.rule)
    return _described(replace(card, config=config), stage), network


def _at_the_stop(rule: Rule, logits: Tensor, gates: Tensor, labels: Tensor) -> dict[str, float]:
    verdict = rule.replay(logits, gates, torch.arange(len(labels)))
    right = verdict.probabilities.argmax(-1) == labels
    return {"accuracy": right.float().mean().item(), "mean_steps": verdict.steps.float().mean().item()}


@lru_cache(maxsize=2)
def _held_out(domain: Domain, vocabulary: tuple[str, ...], count: int) -> Batch:
    """The questions of the training curve, in plain wording."""
    rng = Random("curve")
    return Pool.of(domain, vocabulary, domain.generate(rng, domain.draw_families(rng, count))).take(
        torch.arange(count)
    )


def train_reasoner(stage: Stage, name: str, options: Options) -> tuple[Card, Reasoner]:
    torch.manual_seed(options.seed)
    card, network = _begin(stage, options)
    vocabulary, count = (
        tuple(card.vocabulary),
        options.scaled(stage.questions or stage.updates * stage.batch_size),
    )
    pool = shared_pool(stage.domain, vocabulary, count, options.runs)
    held_out = _held_out(stage.domain, vocabulary, options.scaled(CURVE_QUESTIONS))
    # Each stage of a lineage has its own order of questions; fine-tunes of one parent have the same.
    order = 100 * options.seed + len(card.training)

    def start(batch: Batch) -> State:
        return network.start(batch["words"], batch["objects"], batch["present"])

    def batch(number: int, progress: float) -> Batch:
        longest = stage.longest if stage.parent else min(stage.longest, 3 + number // 50)
        return pool.batch(order, number, stage.batch_size, longest, stage.hints)

    def loss(batch: Batch, progress: float) -> tuple[Tensor, dict[str, Tensor]]:
        state, labels = start(batch), batch["labels"]
        out = network.record(state)
        rule = stage.rule.ramped(progress) if stage.gentle_start else stage.rule
        total = rule.loss(out["logits"], out["gate_logits"], labels).mean()
        if stage.every_step:
            total = total.lerp(step_losses(out["logits"], labels).mean(), stage.every_step)
        if stage.hints:
            total = total + HINT_WEIGHT * hint_loss(out["scores"], batch, stage.every_step > 0)
        if stage.softness:
            scores = out["scores"] * batch["present"][:, None]
            hardness = scores.square().mean() + state["phrasing"].square().mean()
            total = total + stage.softness * min(1, 2 * (1 - progress)) * hardness
        return total, {}

    def check() -> dict[str, float]:
        here = {key: value.to(network.embedding.weight.device) for key, value in held_out.items()}
        with torch.compiler.set_stance("force_eager"):
            out = network.record(start(here))
        return _at_the_stop(stage.rule, out["logits"], out["gate_logits"], here["labels"])

    plan = Plan(
        updates=options.scaled(stage.updates),
        batch_size=stage.batch_size,
        rate=stage.rate,
        seed=options.seed,
        optimizer=stage.optimizer,
        clip=8.0
        if stage.optimizer == "adam"
        else 1.0,  # the DACT authors' clipping goes with their optimiser
    )
    if options.compile and isinstance(network, ObjectMAC):
        network.cell = torch.compile(network.cell, dynamic=True)  # type: ignore[method-assign]
    entry = train(name, Objective(network, batch, loss, check), plan, options)
    vars(network).pop("cell", None)
    entry |= {"data": f"{count:,} generated questions", "hints": stage.hints}
    return replace(card, name=name, training=[*card.training, entry]), network


def reasoner_recipe(stage: Stage, seed: int = 0, **changes: Any) -> Recipe:
    """The stage, with some of its fields changed."""
    stage = replace(stage, **changes)
    return Recipe(partial(train_reasoner, stage), stage.parent, seed)


@torch.no_grad()
def record_steps(network: Reasoner, pool: Pool, keep: Iterable[str]) -> Batch:
    """Of `control`, `memory`, `logits` and leading `scores`, those to `keep`: [questions, steps, ...], float16."""
    noise, recorded = np.random.default_rng(0), dict[str, Tensor]()
    for rows in pool.in_order_of_length():
        batch = pool.take(rows, noise)
        state = network.start(batch["words"], batch["objects"], batch["present"])
        for n in range(network.max_steps):
            state, step = network.step(state, n + 1)
            values = state | step | {"scores": leading_scores(step["scores"])}
            for name in keep:
                if name not in recorded:
                    shape = len(pool), network.max_steps, values[name].shape[1]
                    recorded[name] = torch.empty(shape, dtype=torch.float16)
                recorded[name][rows, n] = values[name].half()
    return recorded


def _open(domain: Domain, path: Path) -> tuple[Card, Reasoner]:
    card, weights = checkpoint.read(path)
    network = ARCHITECTURES[card.architecture](domain.pairs, **card.config)
    network.load_state_dict(current_keys(weights))
    return card, network


@lru_cache(maxsize=1)
def _gate_recording(domain: Domain, path: Path, modified: int, count: int, folder: Path) -> Batch:
    """Every gate on one parent learns from the same recording."""
    card, network = _open(domain, path)
    pool = shared_pool(domain, tuple(card.vocabulary), count, folder)
    return record_steps(network, pool, ("control", "memory", "logits")) | {"labels": pool.tensors["labels"]}


def train_gate(stage: Stage, name: str, options: Options) -> tuple[Card, Reasoner]:
    """A new halting gate for the frozen parent, trained by the rule's own loss."""
    assert stage.parent
    path, rule, count = options.path(stage.parent), stage.rule, options.scaled(GATE_QUESTIONS)
    card, network = _open(stage.domain, path)
    recorded = _gate_recording(stage.domain, path, path.stat().st_mtime_ns, count, options.runs)
    torch.manual_seed(options.seed)
    for layer in network.gate.modules():
        if isinstance(layer, nn.Linear):
            layer.reset_parameters()
    open_gate(network.gate[-1], rule)

    def outputs(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        return batch["logits"], network.gate_logits(batch["control"], batch["memory"]), batch["labels"]

    entry = train_recorded(
        network.gate.parameters(),
        recorded,
        lambda batch, progress: rule.ramped(progress).loss(*outputs(batch)).mean(),
        updates=options.scaled(stage.updates),
        batch_size=stage.batch_size,
        rate=stage.rate,
        seed=options.seed,
        check=lambda batch: _at_the_stop(rule, *outputs(batch)),
        name=name,
    )
    entry |= {
        "command": options.command,
        "data": f"recorded steps on {count:,} generated questions",
        "hints": False,
    }
    return _described(replace(card, name=name, training=[*card.training, entry]), stage), network


def gate_recipe(
    domain: Domain, parent: str, rule: Rule, seed: int = 0, *, summary: str, method: str
) -> Recipe:
    stage = Stage(
        domain=domain,
        parent=parent,
        rule=rule,
        updates=GATE_UPDATES,
        batch_size=64,
        rate=3e-3,
        summary=summary,
        method=method,
    )
    return Recipe(partial(train_gate, stage), parent, seed)
