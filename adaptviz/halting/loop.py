"""Running a step model: through all its steps to record them, or only as far as a rule says."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

from adaptviz.halting.rule import Rule
from adaptviz.halting.state import State as State
from adaptviz.halting.state import check_rows
from adaptviz.halting.state import map_state as map_state
from adaptviz.halting.stepping import Carry, Stepper

Step = dict[str, Tensor]
"""One step's outputs: `logits` [batch, (positions), classes], and any of `gate_logits`
[batch, (positions)], attention maps and named signals."""


class StepModel(Protocol):
    @property
    def max_steps(self) -> int: ...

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
        history.append({name: value.clone() for name, value in step.items()})  # it may be updated in place
    return {name: torch.stack([step[name] for step in history], 1) for name in history[0]}


def run_until_halt(
    model: StepModel, state: State, rule: Rule, keys: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Steps taken [batch, (positions)] and probabilities [batch, (positions), classes].

    A row leaves the batch once all its positions have stopped.
    """
    last = model.max_steps
    stepper, carry = Stepper(rule, last, keys), Carry()
    for n in range(1, last + 1):
        state, step = model.step(state, n)
        carry = stepper.advance(carry, step, n)
        stop, answer = carry["stop"] | (n == last), carry["answer"]
        if n == 1:
            alive = torch.arange(len(stop), device=stop.device)
            steps, answers = torch.zeros_like(stop, dtype=torch.long), torch.empty_like(answer)
        new = (stop & (steps[alive] == 0)).nonzero(as_tuple=True)
        where = (alive[new[0]], *new[1:])
        steps[where], answers[where] = n, answer[new]
        going = (steps[alive] == 0).view(len(alive), -1).any(1).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(alive):
            check_rows(state, len(alive))
            state, carry, alive = map_state(
                lambda t, rows=going: t.index_select(0, rows), (state, carry, alive)
            )
    return steps, answers
