"""Training the Sudoku network to solve, and then a gate for each rule.

As in TRM, a puzzle stays in the batch from one update to the next and carries its state along, until it
is solved or has had its turn. So gradients run through a few rounds only, and most of the work goes
to the puzzles on which the network is stuck.
"""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz import ACT, DACT, Card, PonderNet, Rule, checkpoint
from adaptviz.halting import record, rule_to_json
from adaptviz.tasks.sudoku.lab.generate import Puzzles, generate
from adaptviz.tasks.sudoku.network import SudokuNet
from adaptviz.training import Batch, Objective, Options, Plan, Recipe, train, train_recorded

FIRST, BASE, SOLVER = "sudoku-first", "sudoku-base", "sudoku-wide"
GATE_PUZZLES, GATE_UPDATES = 1200, 800
GATE_CELLS = 16
"""A gate's loss is a mean over cells, which a few of them estimate well enough."""
CONFIG = {"width": 24, "rounds": 2, "steps": 64}


class Stage(NamedTuple):
    """One run of training."""

    rate: float
    turn: int
    """The most updates that a puzzle stays for."""
    hard_weight: float = 1.0
    """How much more often a puzzle is drawn if singles alone do not solve it."""
    parent: str | None = None
    updates: int = 14_000
    hidden: int = 48
    batch_size: int = 4
    rounds: int = 10
    """Rounds of messages in an update."""


class _Carried(nn.Module):
    """The network with the puzzles that it is working on. They are buffers, so a resumed run has them too."""

    clues: Tensor
    solutions: Tensor
    state: Tensor
    left: Tensor

    def __init__(self, network: SudokuNet, stage: Stage) -> None:
        super().__init__()
        self.network, self.stage = network, stage
        self.register_buffer("clues", torch.zeros(stage.batch_size, 81, dtype=torch.long))
        self.register_buffer("solutions", torch.zeros_like(self.clues))
        self.register_buffer("state", torch.zeros(len(network.first), 729, stage.batch_size))
        self.register_buffer("left", torch.zeros(stage.batch_size, dtype=torch.long))

    def loss(self, batch: Batch, _: float) -> tuple[Tensor, dict[str, Tensor]]:
        """`batch` offers a new puzzle for every place, and only the free places take theirs."""
        new = self.left == 0
        self.clues = torch.where(new[:, None], batch["clues"], self.clues)
        self.solutions = torch.where(new[:, None], batch["solutions"], self.solutions)
        given = self.network.embed(self.clues)
        state = torch.where(new, (self.network.first @ given).view_as(self.state), self.state).flatten(1)
        rounds = []
        for _ in range(self.stage.rounds):
            state = self.network.exchange(state, given)
            rounds.append(self.network.logits(state))
        logits, labels = torch.cat(rounds, 2), self.solutions.T - 1
        solved = (rounds[-2].argmax(1) == labels).all(0)
        self.state = state.detach().view_as(self.state)
        self.left = torch.where(new, self.stage.turn, self.left) - 1
        # A few solved puzzles stay on, so that the network learns to keep a solution.
        self.left[solved & ~batch["stays"]] = 0
        return F.cross_entropy(logits, labels.repeat(1, len(rounds))), {"new": new.float().mean()}


def _solved(network: SudokuNet, puzzles: Puzzles) -> dict[str, float]:
    """The share of the harder puzzles that the last step gets wholly right."""
    clues, solutions = (t[puzzles.beyond_singles].to(network.first.device) for t in puzzles[:2])
    if not len(clues):
        return {}
    boards = torch.cat([record(network, network.start(part))["logits"][:, -1] for part in clues.split(16)])
    return {"solved": (boards.argmax(-1) + 1 == solutions).all(1).float().mean().item()}


@torch.no_grad()
def inherit(network: SudokuNet, weights: dict[str, Tensor]) -> None:
    """Take a parent's weights. Hidden units that the parent lacks start with no effect."""
    network.update.weight.zero_()
    for name, weight in network.named_parameters():
        weight[tuple(map(slice, weights[name].shape))] = weights[name]


def train_solver(stage: Stage, name: str, options: Options) -> tuple[Card, SudokuNet]:
    """Cross-entropy after every round, on generated puzzles."""
    torch.manual_seed(options.seed)
    config = CONFIG | {"hidden": stage.hidden}
    network = SudokuNet(**config)
    card = Card(name=name, architecture="sudoku", config=config, answers=list("123456789"))
    if stage.parent:
        card, weights = checkpoint.read(options.path(stage.parent))
        inherit(network, weights)
    carried = _Carried(network, stage)
    puzzles = generate(options.scaled(20_000), seed=10 * options.seed)
    chances = torch.where(puzzles.beyond_singles, stage.hard_weight, 1.0)
    held_out = generate(options.scaled(100), seed=10 * options.seed + 1)

    def batch(number: int, _: float) -> Batch:
        rows = chances.multinomial(stage.batch_size, True, generator=torch.Generator().manual_seed(number))
        return {"clues": puzzles.clues[rows], "solutions": puzzles.solutions[rows], "stays": rows % 8 == 0}

    plan = Plan(
        updates=options.scaled(stage.updates),
        batch_size=stage.batch_size,
        rate=stage.rate,
        seed=options.seed,
        bfloat16=False,
        curve_points=8,
    )
    entry = train(
        name, Objective(carried, batch, carried.loss, lambda: _solved(network, held_out)), plan, options
    )
    entry["data"] = f"{len(puzzles.clues):,} generated puzzles"
    return replace(card, name=name, config=config, training=[*card.training, entry]), network


@lru_cache(maxsize=1)
@torch.no_grad()
def recorded_steps(base: Path, count: int, seed: int) -> Batch:
    """`logits` [count, N, 81, 9], what the gate reads as `pooled` [count, N, 2], and `labels` [count, 81]."""
    network, puzzles = checkpoint.restore(SudokuNet, *checkpoint.read(base)), generate(count, seed)
    logits, pooled = [], []
    for clues in puzzles.clues.split(8):
        state, steps = network.start(clues), []
        for _ in range(network.max_steps):
            state, *step = network.think(state)
            steps.append(step)
        logits.append(torch.stack([step[0] for step in steps], 1).half())
        pooled.append(torch.stack([step[1] for step in steps], 1))
    return {"logits": torch.cat(logits), "pooled": torch.cat(pooled), "labels": puzzles.solutions - 1}


def train_gate(rule: Rule, name: str, options: Options) -> tuple[Card, SudokuNet]:
    """Only the gate learns. So every rule stops the same solver, and its steps need to be run only once."""
    card, weights = checkpoint.read(options.path(SOLVER))
    network = checkpoint.restore(SudokuNet, card, weights)
    steps = recorded_steps(options.path(SOLVER), options.scaled(GATE_PUZZLES), 10 * options.seed + 2)
    # Twice the usual bias, or ACT's gates would sum to 1 within ten steps.
    nn.init.constant_(network.gate.get_parameter("0.bias"), 2 * rule.open_gate_bias)
    nn.init.zeros_(network.gate.get_parameter("0.weight"))
    torch.manual_seed(options.seed)

    def loss(batch: Batch, progress: float) -> Tensor:
        cells, gates = torch.randperm(81)[:GATE_CELLS], network.gate(batch["pooled"])
        return (
            rule.ramped(progress).loss(batch["logits"][:, :, cells], gates, batch["labels"][:, cells]).mean()
        )

    entry = train_recorded(
        network.gate.requires_grad_().parameters(),
        steps,
        loss,
        updates=options.scaled(GATE_UPDATES),
        batch_size=32,
        rate=0.1,
        seed=options.seed,
        name=name,
    )
    entry |= {
        "command": options.command,
        "data": f"the solver's steps on {len(steps['labels']):,} generated puzzles",
    }
    card = replace(
        card,
        name=name,
        rule=rule_to_json(rule),
        summary="A gate on a frozen solver, trained on generated puzzles",
    )
    return replace(card, training=[*card.training, entry]), network


_RULES = (DACT(cost=0.0005), ACT(cost=0.002), PonderNet(prior=0.3, beta=0.003))
_STAGES = {
    FIRST: Stage(rate=6e-3, turn=6),
    BASE: Stage(rate=2.5e-3, turn=12, hard_weight=5, parent=FIRST),
    SOLVER: Stage(
        rate=2.5e-3, turn=8, hard_weight=10, parent=BASE, updates=9000, hidden=96, batch_size=8, rounds=12
    ),
}
RECIPES = {name: Recipe(partial(train_solver, stage), stage.parent) for name, stage in _STAGES.items()} | {
    f"sudoku-{rule.name}": Recipe(partial(train_gate, rule), SOLVER) for rule in _RULES
}
ZOOS = {"sudoku-zoo": list(RECIPES)}
