"""Training the digit networks on MNIST."""

from dataclasses import dataclass, replace
from functools import cache

import torch
from torch import Tensor

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.data.mnist import read_mnist
from adaptviz.errors import InputError
from adaptviz.halting import Fixed, PonderNet, Rule, rule_to_json
from adaptviz.halting.loop import record
from adaptviz.halting.losses import step_losses
from adaptviz.tasks.digits.network import GlimpseNet, WholeViewNet
from adaptviz.tasks.digits.preparation import turn
from adaptviz.training.fit import Batch, Plan, Task, fit, shuffled_rows
from adaptviz.training.options import Options
from adaptviz.training.reasoner import open_gate

BATCH_SIZE = 128
_read = cache(read_mnist)


@dataclass(frozen=True, kw_only=True)
class DigitStage:
    glimpses: bool
    epochs: float
    rule: Rule = Fixed()
    """`Fixed` trains with cross-entropy at every step."""
    turn: float = 22.5
    parent: str | None = None
    tutorial_loss: bool = False


def tutorial_loss(rule: PonderNet, logits: Tensor, gates: Tensor, labels: Tensor) -> Tensor:
    """The control: p weighs each step's batch-mean loss, and the KL runs from the uncut prior to p."""
    log_p = rule.log_weights(gates)
    prior = rule.prior * (1 - rule.prior) ** torch.arange(gates.shape[1], device=gates.device)
    return log_p.exp() @ step_losses(logits, labels).mean(0) + rule.beta * (
        prior * (prior.log() - log_p)
    ).sum(1)


def train_digits(stage: DigitStage, name: str, options: Options) -> tuple[Card, GlimpseNet | WholeViewNet]:
    if options.data is None:
        raise InputError("Digit recipes need --data, a folder with the MNIST files. --download fills it.")
    images, labels = _read(options.data, "train")
    torch.manual_seed(options.seed)
    network = GlimpseNet() if stage.glimpses else WholeViewNet()
    card = Card(
        name=name,
        architecture="glimpse" if stage.glimpses else "whole-view",
        config={},
        answers=list("0123456789"),
    )
    if stage.parent:
        card, weights = checkpoint.read(options.path(stage.parent))
        network.load_state_dict(weights)
        open_gate(network.get_submodule("gate.2"), stage.rule)
    updates = options.scaled(round(stage.epochs * len(labels) / BATCH_SIZE))
    plan = Plan(
        updates=updates,
        batch_size=BATCH_SIZE,
        rate=1e-3,
        seed=options.seed,
        optimizer="adam",
        clip=0.5,
        bfloat16=False,
    )
    if stage.glimpses:
        plan = replace(plan, optimizer="muon", rate=1.5e-3 if stage.parent else 4e-3)
    data_seed = 10 * options.seed + len(card.training)

    def batch(number: int, _: float) -> Batch:
        rows = shuffled_rows(len(labels), data_seed, number, BATCH_SIZE)
        shares = torch.rand(len(rows), generator=torch.Generator().manual_seed(data_seed * 10**6 + number))
        return {"pixels": turn(images[rows], stage.turn * (2 * shares - 1)), "labels": labels[rows]}

    def loss(batch: Batch, progress: float) -> tuple[Tensor, dict[str, Tensor]]:
        out, rule = record(network, network.start(batch["pixels"])), stage.rule.ramped(progress)
        if isinstance(rule, Fixed):
            losses = step_losses(out["logits"], batch["labels"])
        elif isinstance(rule, PonderNet) and stage.tutorial_loss:
            losses = tutorial_loss(rule, out["logits"], out["gate_logits"], batch["labels"])
        else:
            losses = rule.loss(out["logits"], out["gate_logits"], batch["labels"])
        return losses.mean(), {
            "accuracy": (out["logits"][:, -1].argmax(-1) == batch["labels"]).float().mean()
        }

    entry = fit(name, Task(network, batch, loss), plan, options)
    entry |= {
        "stage": name,
        "data": f"MNIST's training set, turned by up to {stage.turn:g}°",
        "tutorial_loss": stage.tutorial_loss,
    }
    return replace(card, name=name, rule=rule_to_json(stage.rule), training=[*card.training, entry]), network
