"""A model's state between steps: any nest of tuples, lists and dicts of tensors, batch first."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from torch import Tensor

from adaptviz.errors import InputError

State = Any
"""Everything that the next step needs. Every tensor has one row an example."""


def map_state(function: Callable[..., Any], state: State, *others: State) -> State:
    """The same nest with `function` of each tensor, and of its fellows in `others`.

    What is no tensor, and a tensor of no axes, is the same for all rows and is left as it is.
    """
    if isinstance(state, Tensor):
        return function(state, *others) if state.ndim else state
    if isinstance(state, Mapping):
        return {name: map_state(function, part, *(o[name] for o in others)) for name, part in state.items()}
    if isinstance(state, tuple | list):
        parts = [map_state(function, *fellows) for fellows in zip(state, *others, strict=True)]
        return state._make(parts) if hasattr(state, "_make") else type(state)(parts)
    return state


def tensors(state: State) -> list[Tensor]:
    """The nest's tensors that have rows, in order."""
    found: list[Tensor] = []
    map_state(found.append, state)
    return found


def layout(state: State) -> Hashable:
    """Equal for states that differ only in their rows, and so can be joined."""
    if isinstance(state, Tensor):
        return (state.shape[1:], state.dtype) if state.ndim else state.item()
    if isinstance(state, Mapping):
        return tuple((name, layout(part)) for name, part in state.items())
    if isinstance(state, tuple | list):
        return tuple(map(layout, state))
    return state if isinstance(state, str | int | float | None) else id(state)


def check_rows(state: State, rows: int) -> None:
    """Refuse a state from which rows cannot be dropped."""
    for tensor in tensors(state):
        if len(tensor) != rows:
            raise InputError(
                f"The state holds a tensor of shape {list(tensor.shape)} for a batch of {rows}. "
                "Every tensor in it needs the batch as its first axis."
            )
