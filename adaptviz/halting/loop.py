"""Running a step model: through all its steps to record them, or only as far as a rule says."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

from adaptviz.halting.rule import Rule, first_carry

State = dict[str, Tensor]
"""Everything that the next step needs. Every tensor has one row an example."""
Step = dict[str, Tensor]
"""`logits` [batch, classes] and `gate` [batch], with any attention maps."""


class StepModel(Protocol):
    max_steps: int

    def step(self, state: State, n: int) -> tuple[State, Step]:
        """Take step `n`, counted from 1."""


def record(
    model: StepModel,
    state: State,
    steps: int | None = None,
    edit: Callable[[State, int], State] | None = None,
) -> Step:
    """Every step's outputs, stacked to [batch, N, ...]. `edit` may change the state before a step."""
    history = []
    for n in range(1, (steps or model.max_steps) + 1):
        state, step = model.step(edit(state, n) if edit else state, n)
        history.append(step)
    return {name: torch.stack([step[name] for step in history], 1) for name in history[0]}


def run_until_halt(
    model: StepModel, state: State, rule: Rule, keys: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Steps taken [batch] and answers [batch, classes]. A stopped row leaves the batch."""
    some = next(iter(state.values()))
    alive, last = torch.arange(len(some), device=some.device), model.max_steps
    carry, steps, answers = first_carry(len(alive), keys, some.device), torch.zeros_like(alive), None
    ours: State = {}
    for n in range(1, last + 1):
        state, step = model.step(state, n)
        carry = rule.advance(carry, step["logits"], step["gate_logits"], n, last)
        answers = torch.empty_like(carry["answer"]) if answers is None else answers
        steps[alive], answers[alive] = n, carry["answer"]
        going = (~carry["stop"]).nonzero()[:, 0]
        if n == last or not len(going):
            break
        if len(going) < len(alive):
            order, state = _compact(state, carry["stop"], going, ours)
            alive, carry = alive[order], {name: t.index_select(0, order) for name, t in carry.items()}
            ours = {} if torch.is_grad_enabled() else dict(state)
    assert answers is not None
    return steps, answers


def _compact(state: State, stop: Tensor, going: Tensor, ours: State) -> tuple[Tensor, State]:
    """Which rows go on, and their state. The last rows move into the places of those that stopped,
    so a tensor that is already our own copy need not be copied whole again.
    """
    count = len(going)
    holes = stop[:count].nonzero()[:, 0]
    movers = going[count - len(holes) :]
    order = torch.arange(count, device=going.device).index_copy_(0, holes, movers)
    return order, {
        name: t[:count].index_copy_(0, holes, t.index_select(0, movers))
        if t is ours.get(name)
        else t.index_select(0, order)
        for name, t in state.items()
    }
