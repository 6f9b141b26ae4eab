"""Calling the `advance` of a user's rule, and checking what it gives. Ours are spared the time."""

from typing import Any

import torch
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.arrays import tensor_of
from adaptviz.halting.state import map_state, tensors


def checked_advance(
    rule: Any, carry: dict[str, Tensor], logits: Tensor, gate: Tensor, n: int, last: int
) -> dict[str, Tensor]:
    """As `rule.advance`. The rule gets a copy of the carry, so it may change that in place."""
    after = rule.advance(map_state(torch.clone, carry), logits, gate, n, last)
    rows, whose = len(logits), f"{rule.label}'s advance"
    if not isinstance(after, dict) or not {"answer", "stop"} <= after.keys():
        raise InputError(f"{whose} must return a dictionary with answer and stop.")
    answer, stop = (tensor_of(f"{whose}: {name}", after[name], logits.device) for name in ("answer", "stop"))
    if answer.shape != logits.shape:
        raise InputError(
            f"{whose} gave an answer of shape {list(answer.shape)}, and it must be [rows, classes] = {list(logits.shape)}."
        )
    if (~((answer >= 0) & (answer <= 1.001))).any() and not (logits.isnan().any() or gate.isnan().any()):
        raise InputError(f"{whose} must give probabilities as its answer, such as logits.softmax(-1).")
    if stop.shape not in ((), (rows,), (rows, 1)) or ((stop != 0) & (stop != 1)).any():
        raise InputError(f"{whose} must give stop as true or false for each row, with the shape [{rows}].")
    after = after | {"answer": answer, "stop": stop.bool().flatten().expand(rows).clone()}
    for name, value in after.items():
        if any(len(tensor) != rows for tensor in tensors(value)):
            raise InputError(f"{whose} carries {name}, which needs the rows as its first axis.")
    return after
