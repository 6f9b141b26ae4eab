"""Teaching the Sudoku network when to stop, with a rule's own loss.

Only the gate learns. So every rule stops the same solver, and its steps need to be run only once.
"""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.core.checkpoint_model import restore
from adaptviz.halting import Rule, rule_to_json
from adaptviz.tasks.sudoku.generate import generate
from adaptviz.tasks.sudoku.network import SudokuNet
from adaptviz.training.fit import Batch, Plan, Task, fit, shuffled_rows
from adaptviz.training.options import Options

SOLVER = "sudoku-wide"
PUZZLES = 1200
UPDATES = 800
BATCH_SIZE = 32
CELLS = 16
"""The loss is a mean over cells, which a few of them estimate well enough."""


@lru_cache(maxsize=1)
@torch.no_grad()
def recorded_steps(base: Path, count: int, seed: int) -> Batch:
    """`logits` [count, N, 81, 9], what the gate reads as `pooled` [count, N, 2], and `labels` [count, 81]."""
    network, puzzles = restore(SudokuNet, *checkpoint.read(base)), generate(count, seed)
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
    """The base network, with a gate for `rule`."""
    card, weights = checkpoint.read(options.path(SOLVER))
    network = restore(SudokuNet, card, weights)
    steps = recorded_steps(options.path(SOLVER), options.scaled(PUZZLES), 10 * options.seed + 2)
    count = len(steps["labels"])
    # Twice the usual bias, or ACT's gates would sum to 1 within ten steps.
    nn.init.constant_(network.gate.get_parameter("0.bias"), 2 * rule.open_gate_bias)
    nn.init.zeros_(network.gate.get_parameter("0.weight"))

    def batch(number: int, _: float) -> Batch:
        rows = shuffled_rows(count, options.seed, number, BATCH_SIZE)
        cells = torch.randperm(81, generator=torch.Generator().manual_seed(number))[:CELLS]
        return {
            "logits": steps["logits"][rows][:, :, cells].float(),
            "pooled": steps["pooled"][rows],
            "labels": steps["labels"][rows][:, cells],
        }

    def loss(batch: Batch, progress: float) -> tuple[Tensor, dict[str, Tensor]]:
        gates = network.gate(batch["pooled"])
        return rule.ramped(progress).loss(batch["logits"], gates, batch["labels"]).mean(), {}

    plan = Plan(
        updates=options.scaled(UPDATES), batch_size=BATCH_SIZE, rate=0.1, seed=options.seed, bfloat16=False
    )
    entry = fit(name, Task(network.gate.requires_grad_(), batch, loss), plan, options)
    entry |= {"stage": name, "data": f"the base network's steps on {count:,} generated puzzles"}
    return replace(card, name=name, rule=rule_to_json(rule), training=[*card.training, entry]), network
