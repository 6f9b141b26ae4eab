"""Training the Sudoku network to solve, before it has a gate.

As in TRM, a puzzle stays in the batch from one update to the next and carries its state along, until it
is solved or has had its turn. So gradients run through a few rounds only, and most of the work goes
to the puzzles on which the network is stuck.
"""

from dataclasses import replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.halting.loop import record
from adaptviz.tasks.sudoku.generate import Puzzles, generate
from adaptviz.tasks.sudoku.network import SudokuNet
from adaptviz.training.fit import Batch, Plan, Task, fit
from adaptviz.training.options import Options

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
    entry = fit(name, Task(carried, batch, carried.loss, lambda: _solved(network, held_out)), plan, options)
    entry |= {"stage": name, "data": f"{len(puzzles.clues):,} generated puzzles"}
    return replace(card, name=name, config=config, training=[*card.training, entry]), network
