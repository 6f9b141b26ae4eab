"""Training a reasoner's small outputs on its recorded steps, while the rest stays as it is.

The steps are recorded once, so an update takes a hundredth of the time of a full one.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor
from tqdm import trange

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.halting import Rule, rule_to_json
from adaptviz.networks.grammar import Domain, Question
from adaptviz.networks.mac import ObjectMAC, current_keys
from adaptviz.networks.references import leading_scores
from adaptviz.training.fit import Batch, Plan
from adaptviz.training.loader import shuffled_rows
from adaptviz.training.options import Options
from adaptviz.training.question_stream import QuestionStream
from adaptviz.training.reasoner import open_gate
from adaptviz.training.recipe import Recipe

GATE_QUESTIONS = 40_000
GATE_UPDATES = 3000
HELD_OUT = 0.05


@torch.no_grad()
def record_steps(
    network: ObjectMAC, stream: QuestionStream, made: Sequence[tuple[Any, Question]], keep: Iterable[str]
) -> Batch:
    """Of `control`, `memory`, `logits` and leading `scores`, those to `keep`: [questions, steps, ...], float16."""
    order = sorted(range(len(made)), key=lambda row: made[row][1].text.count(" "))  # for little padding
    noise, recorded = Random(0), dict[str, Tensor]()
    for start in range(0, len(order), 256):
        rows = order[start : start + 256]
        batch = stream.collate([made[row] for row in rows], noise)
        state = network.start(batch["words"], batch["objects"], batch["present"])
        for n in range(network.max_steps):
            state, step = network.step(state, n + 1)
            values = state | step | {"scores": leading_scores(step["scores"])}
            for name in keep:
                if name not in recorded:
                    shape = len(made), network.max_steps, values[name].shape[1]
                    recorded[name] = torch.empty(shape, dtype=torch.float16)
                recorded[name][rows, n] = values[name].half()
    return recorded


def fit_recorded(
    name: str,
    part: torch.nn.Module,
    recorded: Batch,
    *,
    loss: Callable[[Batch, float], Tensor],
    check: Callable[[Batch], dict[str, float]],
    plan: Plan,
    options: Options,
) -> dict[str, Any]:
    """Train `part`, and return the run's record. The last rows are held out, for `check`.

    A run takes seconds, so it has nothing to resume, and `fit` would triple its time.
    """

    def rows(numbers: Tensor) -> Batch:
        chosen = {key: value.index_select(0, numbers) for key, value in recorded.items()}
        return {key: value.float() if value.is_floating_point() else value for key, value in chosen.items()}

    began, count = time.monotonic(), len(recorded["labels"])
    trained = count - max(1, round(HELD_OUT * count))
    held_out, curve = rows(torch.arange(trained, count)), []
    optimizer = torch.optim.Adam(part.parameters(), betas=(0.9, 0.98), fused=True)
    for update in trange(plan.updates, desc=name, mininterval=1):
        done, progress = update + 1, update / plan.updates
        optimizer.param_groups[0]["lr"] = plan.rate * min(1, 2 * (1 - progress))
        optimizer.zero_grad()
        loss(rows(shuffled_rows(trained, plan.seed, update, plan.batch_size)), progress).backward()
        optimizer.step()
        if done * plan.curve_points // plan.updates > update * plan.curve_points // plan.updates:
            with torch.no_grad():
                point = {"loss": loss(held_out, 1.0).item()} | check(held_out)
            curve.append({"examples": done * plan.batch_size} | {k: round(v, 5) for k, v in point.items()})
    return {
        "command": options.command,
        "stage": name,
        "data": f"recorded steps on {trained} generated questions",
        "hints": False,
        **{field: getattr(plan, field) for field in ("updates", "batch_size", "rate", "seed")},
        "examples": plan.updates * plan.batch_size,
        "seconds": round(time.monotonic() - began),
        "curve": curve,
    }


def _open(domain: Domain, path: Path) -> tuple[Card, ObjectMAC]:
    card, weights = checkpoint.read(path)
    network = ObjectMAC(domain.pairs, **card.config)
    network.load_state_dict(current_keys(weights))
    return card, network


@lru_cache(maxsize=1)
def _gate_recording(domain: Domain, path: Path, modified: int, count: int) -> Batch:
    """Every gate on one parent learns from the same recording."""
    card, network = _open(domain, path)
    rng, stream = Random("gates"), QuestionStream(domain, card.vocabulary)
    made = [pair for start in range(0, count, 64) for pair in stream.questions(rng, min(64, count - start))]
    labels = torch.tensor([stream.labels[question.answer] for _, question in made])
    return record_steps(network, stream, made, ("control", "memory", "logits")) | {"labels": labels}


def train_gate(
    domain: Domain, parent: str, rule: Rule, name: str, options: Options
) -> tuple[Card, ObjectMAC]:
    """A new halting gate for the parent, trained by the rule's own loss."""
    path = options.path(parent)
    card, network = _open(domain, path)
    recorded = _gate_recording(domain, path, path.stat().st_mtime_ns, options.scaled(GATE_QUESTIONS))
    torch.manual_seed(options.seed)
    for layer in network.gate.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.reset_parameters()
    open_gate(network.gate[-1], rule)

    def gates(batch: Batch) -> Tensor:
        return network.gate_logits(batch["control"], batch["memory"])

    def loss(batch: Batch, progress: float) -> Tensor:
        return rule.ramped(progress).loss(batch["logits"], gates(batch), batch["labels"]).mean()

    def check(batch: Batch) -> dict[str, float]:
        verdict = rule.replay(batch["logits"], gates(batch))
        right = verdict.probabilities.argmax(-1) == batch["labels"]
        return {"accuracy": right.float().mean().item(), "mean_steps": verdict.steps.float().mean().item()}

    plan = Plan(updates=options.scaled(GATE_UPDATES), batch_size=64, rate=3e-3, seed=options.seed)
    entry = fit_recorded(name, network.gate, recorded, loss=loss, check=check, plan=plan, options=options)
    training = [*card.training, entry]
    return replace(card, name=name, rule=rule_to_json(rule), training=training, scores={}), network


def gate_recipe(domain: Domain, parent: str, rule: Rule, seed: int = 0) -> Recipe:
    """The recipe that runs `train_gate`."""
    return Recipe(partial(train_gate, domain, parent, rule), parent, seed)
