"""Training the digit networks: the readers, the checker, and the network that finds ink."""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz import ACT, DACT, Card, InputError, PonderNet, Rule, checkpoint
from adaptviz.data import read_mnist
from adaptviz.halting import Fixed, record, rule_to_json, step_losses
from adaptviz.tasks.digits import checker, ink
from adaptviz.tasks.digits.lab.handwriting import Writer, bent, clutter
from adaptviz.tasks.digits.lab.paper import Writing, photograph, place_writing
from adaptviz.tasks.digits.network import GlimpseNet, WholeViewNet
from adaptviz.tasks.digits.preparation import turn
from adaptviz.training import Batch, Objective, Options, Plan, Recipe, open_gate, seeded, shuffled_rows, train

BATCH_SIZE = 128
PLAIN = "-plain"
"""Ends the name of a glimpse network before its last stage, when it has seen MNIST alone."""
Loss = tuple[Tensor, dict[str, Tensor]]


@cache
def mnist(folder: Path | None, split: str = "train") -> tuple[Tensor, Tensor]:
    if folder is None:
        raise InputError(
            "The digit networks need --data, a folder with the MNIST files. --download fills it."
        )
    return read_mnist(folder, split)


@cache
def _pen_digits(folder: Path | None, count: int) -> tuple[Tensor, Tensor]:
    """[count, 28, 28] and their labels: digits in all pens and ways of writing, as a photo of one is seen."""
    writer = Writer(*mnist(folder), seed=0)
    written = [writer.digit() for _ in range(count)]
    return torch.stack([writer.as_seen(page) for page, _ in written]), torch.tensor([d for _, d in written])


def _pen_count(options: Options) -> int:
    """In step with the data set, so that a small one trains quickly."""
    return options.scaled(len(mnist(options.data)[1]) // 6)


@dataclass(frozen=True, kw_only=True)
class ReaderStage:
    glimpses: bool
    epochs: float
    rule: Rule = Fixed()
    """`Fixed` trains with cross-entropy at every step."""
    turn: float = 22.5
    parent: str | None = None
    tutorial_loss: bool = False
    pen_rows: int = 0
    """So many of a batch are digits in pen. Such a stage goes on with its parent's gate."""


def tutorial_loss(rule: PonderNet, logits: Tensor, gates: Tensor, labels: Tensor) -> Tensor:
    """The control: p weighs each step's batch-mean loss, and the KL runs from the uncut prior to p."""
    log_p = rule.log_weights(gates)
    prior = rule.prior * (1 - rule.prior) ** torch.arange(gates.shape[1], device=gates.device)
    divergence = (prior * (prior.log() - log_p)).sum(1)
    return log_p.exp() @ step_losses(logits, labels).mean(0) + rule.beta * divergence


def train_reader(stage: ReaderStage, name: str, options: Options) -> tuple[Card, GlimpseNet | WholeViewNet]:
    images, labels = mnist(options.data)
    pen_images, pen_labels = (
        _pen_digits(options.data, _pen_count(options)) if stage.pen_rows else (images, labels)
    )
    torch.manual_seed(options.seed)
    network = GlimpseNet() if stage.glimpses else WholeViewNet()
    architecture = "glimpse" if stage.glimpses else "whole-view"
    card = Card(name=name, architecture=architecture, config={}, answers=list("0123456789"))
    if stage.parent:
        card, weights = checkpoint.read(options.path(stage.parent))
        network.load_state_dict(weights)
    if stage.parent and not stage.pen_rows:
        open_gate(network.get_submodule("gate.2"), stage.rule)
    updates = options.scaled(round(stage.epochs * len(labels) / BATCH_SIZE))
    plan = Plan(
        updates=updates, batch_size=BATCH_SIZE, rate=1e-3, seed=options.seed, clip=0.5, bfloat16=False
    )
    plan = (
        replace(plan, rate=1.5e-3 if stage.parent else 4e-3)
        if stage.glimpses
        else replace(plan, optimizer="adam")
    )
    data_seed = 10 * options.seed + len(card.training)

    def batch(number: int, _: float) -> Batch:
        generator = torch.Generator().manual_seed(data_seed * 10**6 + number)
        rows = shuffled_rows(len(labels), data_seed, number, BATCH_SIZE - stage.pen_rows)
        degrees = stage.turn * (2 * torch.rand(len(rows), generator=generator) - 1)
        pixels, digits = turn(images[rows], degrees), labels[rows]
        if stage.pen_rows:  # these are not turned: a 1 with an upstroke would become a 7
            rows = torch.randint(len(pen_labels), [stage.pen_rows], generator=generator)
            pixels = torch.cat([pixels, bent(pen_images[rows], generator)])
            digits = torch.cat([digits, pen_labels[rows]])
        return {"pixels": pixels, "labels": digits}

    def loss(batch: Batch, progress: float) -> Loss:
        out, rule = (
            record(network, network.start(batch["pixels"])),
            stage.rule.ramped(1 if stage.pen_rows else progress),
        )
        if isinstance(rule, Fixed):
            losses = step_losses(out["logits"], batch["labels"])
        elif isinstance(rule, PonderNet) and stage.tutorial_loss:
            losses = tutorial_loss(rule, out["logits"], out["gate_logits"], batch["labels"])
        else:
            losses = rule.loss(out["logits"], out["gate_logits"], batch["labels"])
        return losses.mean(), {
            "accuracy": (out["logits"][:, -1].argmax(-1) == batch["labels"]).float().mean()
        }

    entry = train(name, Objective(network, batch, loss), plan, options)
    data = f"MNIST's training set, turned by up to {stage.turn:g}°" + ", and pen strokes" * bool(
        stage.pen_rows
    )
    entry |= {"data": data, "tutorial_loss": stage.tutorial_loss}
    summary = f"Network and gate trained together, on {data}"
    card = replace(card, name=name, rule=rule_to_json(stage.rule), summary=summary)
    return replace(card, training=[*card.training, entry]), network


def train_checker(name: str, options: Options) -> tuple[Card, checker.Checker]:
    """Digits against as many letters, pairs, scribbles and patches of clutter."""
    digits, labels = _pen_digits(options.data, _pen_count(options))
    writer = Writer(*mnist(options.data), seed=options.seed + 1)
    others = [writer.as_seen(writer.other() if n % 8 else clutter(writer.rng)) for n in range(len(digits))]
    pixels = torch.cat([digits, torch.stack(others), mnist(options.data)[0][: len(digits)]])
    classes = torch.cat(
        [labels, torch.full_like(labels, checker.OTHER), mnist(options.data)[1][: len(digits)]]
    )
    torch.manual_seed(options.seed)
    network = checker.Checker()
    plan = Plan(updates=options.scaled(2000), batch_size=128, rate=3e-3, seed=options.seed, bfloat16=False)

    def batch(number: int, _: float) -> Batch:
        rows = shuffled_rows(len(classes), options.seed, number, plan.batch_size)
        return {"pixels": bent(pixels[rows], torch.Generator().manual_seed(number)), "classes": classes[rows]}

    def loss(batch: Batch, _: float) -> Loss:
        logits = network(batch["pixels"][:, None])
        accuracy = (logits.argmax(-1) == batch["classes"]).float().mean()
        return F.cross_entropy(logits, batch["classes"]), {"accuracy": accuracy}

    entry = train(name, Objective(network, batch, loss), plan, options)
    entry["data"] = "MNIST's training set and pen strokes, against generated letters, pairs and clutter"
    card = Card(
        name=name, architecture=checker.ARCHITECTURE, config={}, answers=checker.CLASSES, training=[entry]
    )
    return card, network


def train_ink(name: str, options: Options) -> tuple[Card, ink.InkNet]:
    """Every batch is on new paper, in new light."""
    count = _pen_count(options)
    writing = place_writing(Writer(*mnist(options.data), seed=options.seed), count)
    torch.manual_seed(options.seed)
    network = ink.InkNet()
    plan = Plan(updates=options.scaled(2600), batch_size=24, rate=6e-3, seed=options.seed)

    def batch(number: int, _: float) -> Batch:
        rows = shuffled_rows(count, options.seed, number, plan.batch_size)
        pictures, truth = photograph(
            Writing(*(part[rows] for part in writing)), options.seed * 10**6 + number
        )
        return {"pictures": pictures, "ink": truth}

    def loss(batch: Batch, _: float) -> Loss:
        logits, truth = network(batch["pictures"]).float(), batch["ink"]
        found, pixels = logits.sigmoid(), (1, 2, 3)
        # Dice's overlap gives a thin stroke as much weight as a thick one.
        overlap = (2 * (found * truth).sum(pixels) + 5) / ((found.square() + truth.square()).sum(pixels) + 5)
        total = 3 * F.binary_cross_entropy_with_logits(logits, truth) + 1 - overlap.mean()
        return total, {"overlap": overlap.mean()}

    entry = train(name, Objective(network, batch, loss), plan, options)
    entry["data"] = "MNIST's training set and pen strokes, on simulated paper"
    return Card(name=name, architecture=ink.ARCHITECTURE, config={}, training=[entry]), network


def _readers() -> dict[str, Recipe]:
    tutorial = ReaderStage(glimpses=False, epochs=4, rule=PonderNet(prior=0.2))
    head = ReaderStage(glimpses=True, parent="mnist-glimpse", epochs=1.5)
    stages = {
        "mnist-glimpse": ReaderStage(glimpses=True, epochs=4),
        "mnist-tutorial": tutorial,
        "mnist-tutorial-upright": replace(tutorial, turn=0),
        "mnist-tutorial-0.1": replace(tutorial, rule=PonderNet(prior=0.1)),
        "mnist-tutorial-0.5": replace(tutorial, rule=PonderNet(prior=0.5)),
        "mnist-tutorial-0.8": replace(tutorial, rule=PonderNet(prior=0.8)),
        "mnist-tutorial-control": replace(tutorial, tutorial_loss=True),
    }
    for rule in (PonderNet(prior=0.2), DACT(cost=0.005), ACT(cost=0.005)):
        name = f"mnist-{rule.name}"
        stages[name + PLAIN] = replace(head, rule=rule)
        stages[name] = replace(head, rule=rule, parent=name + PLAIN, epochs=1, pen_rows=48)
    recipes = {}
    for seed in range(3):
        for name, stage in stages.items():
            if seed and stage.tutorial_loss:
                continue
            parent = stage.parent and seeded(stage.parent, seed)
            recipes[seeded(name, seed)] = Recipe(
                partial(train_reader, replace(stage, parent=parent)), parent, seed
            )
    return recipes


RECIPES = {**_readers(), checker.NAME: Recipe(train_checker), ink.NAME: Recipe(train_ink)}
ZOOS = {"mnist-zoo": list(RECIPES)}
