"""Feeding steps to a rule. A rule sees plain rows; positions are folded into them here."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.arrays import finite, precise, tensor_of
from adaptviz.halting.state import map_state, tensors

Carry = dict[str, Tensor]
"""What a rule knows after a step, one row an example. Its entries are the curves to draw.

`answer` [batch, classes] is what the rule would say now, `stop` [batch] whether it stops here,
`gate` the gate as the rule reads it, and `p` the rule's own p_n.
"""


class Halting(NamedTuple):
    """A rule's verdict on a batch of recorded steps."""

    steps: Tensor
    """[batch, (positions)]: where it stops, from 1"""
    probabilities: Tensor
    """[batch, (positions), classes]: the answer as it stands there"""
    curves: Carry
    """[batch, N, (positions), ...]: the carry after every step, also after the stop"""


class Advances(Protocol):
    """The part of a `Rule` that stepping uses."""

    @property
    def label(self) -> str: ...
    @property
    def needs_gates(self) -> bool: ...
    @property
    def together(self) -> bool: ...
    @property
    def reads(self) -> str | None: ...
    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry: ...


class Stepper:
    """A rule part of the way through a batch's `last` steps. `keys` [batch] seed its draws."""

    def __init__(self, rule: Advances, last: int, keys: Tensor | None = None) -> None:
        self.rule, self.last, self.keys = rule, last, keys

    def advance(self, carry: Carry, outputs: Mapping[str, Tensor], n: int) -> Carry:
        """The carry [batch, (positions), ...] after step `n`, from the one before; {} before step 1.

        `outputs` are the step's logits [batch, (positions), classes], gate logits and signals.
        """
        rule, logits = self.rule, finite(outputs["logits"])
        shape, gate = logits.shape[:-1], outputs.get("gate_logits")
        if gate is None and rule.needs_gates:
            raise InputError(f"{rule.label} needs gate_logits.")
        gate = logits.new_zeros(shape) if gate is None else finite(gate)
        shared = rule.needs_gates and gate.ndim < len(shape)
        before = dict(carry) or {"key": self._keys(logits, shared)}
        if rule.reads and rule.reads in outputs:
            before["read"] = _spread(rule.reads, precise(outputs[rule.reads]), shape)
        gate = _spread("gate_logits", gate, shape)
        advance = rule.advance if is_ours(type(rule)) else partial(_checked_advance, rule)
        if len(shape) == 1:
            return advance(before, logits, gate, n, self.last)
        rows = map_state(lambda value: value.flatten(0, 1), before)
        rows = advance(rows, logits.flatten(0, 1), gate.flatten(), n, self.last)
        after: Carry = map_state(lambda value: value.unflatten(0, shape), rows)
        if rule.together or shared:
            # A gate's stop is a decision, and stands. A threshold's is a condition, and must hold now.
            after["ready"] = after["stop"]
            if rule.needs_gates and carry:
                after["ready"] = after["stop"] | carry["ready"]
            after["stop"] = after["ready"].all(1, keepdim=True).expand(shape)
        return after

    def replay(self, outputs: Mapping[str, Tensor]) -> Halting:
        """The verdict on all steps' outputs, each [batch, N, ...]."""
        carry: Carry = {}
        history = []
        for n in range(1, self.last + 1):
            carry = self.advance(carry, {name: value[:, n - 1] for name, value in outputs.items()}, n)
            history.append(carry)
        return verdict(stacked_curves(history, 1))

    def _keys(self, logits: Tensor, shared: bool) -> Tensor:
        given = torch.arange(len(logits), device=logits.device) if self.keys is None else self.keys
        keys = tensor_of("keys", given, logits.device)
        if keys.shape != logits.shape[:1]:
            raise InputError(
                f"keys has shape {list(keys.shape)}, and needs one for each of {len(logits)} examples."
            )
        if logits.ndim == 2:
            return keys
        positions = torch.arange(logits.shape[1], device=logits.device)
        return position_key(keys[:, None], torch.zeros_like(positions) if shared else positions)


def stacked_curves(history: Sequence[Carry], axis: int) -> Carry:
    """The entries that are a tensor of one shape at every step. A rule may carry other things besides."""
    curves = {}
    for name in history[0]:
        values: list[Any] = [step.get(name) for step in history]
        if all(isinstance(v, Tensor) and v.ndim >= axis and v.shape == values[0].shape for v in values):
            curves[name] = torch.stack(values, axis)
    return curves


def verdict(curves: Carry) -> Halting:
    """The stops and the answers there, from a rule's curves [batch, N, (positions), ...]."""
    steps = first_stop(curves["stop"])
    return Halting(steps, at_steps(curves["answer"], steps), curves)


def at_steps(values: Tensor, steps: Tensor) -> Tensor:
    """Of `values` [batch, N, (positions), k], those at `steps` [batch, (positions)], from 1."""
    return values.take_along_dim((steps - 1)[:, None, ..., None], 1)[:, 0]


def first_stop(stop: Tensor) -> Tensor:
    """The first step at which `stop` [batch, N, ...] holds, from 1. Every rule stops at N."""
    return (~stop[:, :-1]).cumprod(1).sum(1) + 1


def joint_stop(stop: Tensor) -> Tensor:
    """`stop` [batch, N, (positions)], where it holds for all positions at once."""
    return stop if stop.ndim == 2 else stop.all(2, keepdim=True).expand_as(stop)


def position_key(key: Tensor, position: Tensor) -> Tensor:
    """A key of its own for each position. Examples' keys have 32 bits, so none is taken."""
    return key + (position << 32)


def is_ours(rule: type) -> bool:
    """Whether every copy of adaptviz has this class."""
    return rule.__module__.startswith("adaptviz.")


def _spread(name: str, values: Tensor, shape: torch.Size) -> Tensor:
    """One step's `values` [batch] or [batch, positions], with one for each row of the logits."""
    if values.shape == shape:
        return values
    if values.shape in (shape[:1], (shape[0], 1)):
        return values.reshape(-1, *[1] * (len(shape) - 1)).expand(shape)
    raise InputError(f"{name} has shape {list(values.shape)} at one step, and the logits need {list(shape)}.")


def _checked_advance(rule: Advances, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
    """A user's `advance`, with what it gives checked. It gets a copy of the carry, so it may change that in place."""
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
