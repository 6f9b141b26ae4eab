"""Running a step model: through all its steps to record them, or only as far as a rule says."""

from collections.abc import Callable

import torch
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.early_exit import EarlyExit
from adaptviz.halting.early_exit import Step as Step
from adaptviz.halting.early_exit import StepModel as StepModel
from adaptviz.halting.rule import Rule
from adaptviz.halting.state import State as State
from adaptviz.halting.state import map_state as map_state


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
    shapes = [{name: list(value.shape) for name, value in step.items()} for step in history]
    for n, found in enumerate(shapes, 1):
        if any(found.get(name) != shape for name, shape in shapes[0].items()):
            raise InputError(
                f"Step {n} gave {found}, and step 1 {shapes[0]}. All steps must give the same shapes."
            )
    return {name: torch.stack([step.pop(name) for step in history], 1) for name in shapes[0]}


def run_until_halt(
    model: StepModel, state: State, rule: Rule, keys: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Steps taken [batch, (positions)] and probabilities [batch, (positions), classes].

    A row leaves the batch once all its positions have stopped.
    """
    loop = EarlyExit(model, rule)
    results = [stopped[:3] for stopped in (*loop.add(state, keys), *loop.finish())]
    rows, steps, probabilities = map(torch.cat, zip(*results, strict=True))
    order = rows.argsort()
    return steps[order], probabilities[order]
