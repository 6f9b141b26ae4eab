"""Really stopping: a row leaves its batch at its stop, and batches that have thinned out are pooled.

A step takes one step number for all its rows, so a half-empty batch cannot be topped up with new
examples. It waits instead for the survivors of later batches that have taken as many steps.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.rule import Rule
from adaptviz.halting.state import State, check_rows, layout, map_state, tensors
from adaptviz.halting.stepping import Carry, Stepper

FULL_ENOUGH = 0.5
"""The share of the largest batch that is worth a step by itself."""


class StepModel(Protocol):
    @property
    def max_steps(self) -> int: ...

    def step(self, state: State, n: int) -> tuple[State, dict[str, Tensor]]:
        """Take step `n`, counted from 1."""


class Stopped(NamedTuple):
    """Some examples' results."""

    rows: Tensor
    """[examples]: which they are, counted from 0 through all batches"""
    steps: Tensor
    """[examples, (positions)]; 0 where a position is still going"""
    probabilities: Tensor
    """[examples, (positions), classes]"""


class _Going(NamedTuple):
    """Rows that have taken the same steps and have not stopped."""

    state: State
    carry: Carry
    so_far: Stopped


class EarlyExit:
    """Takes batches one at a time, and gives each example's result once it has stopped.

    Batches are pooled where their shapes agree. If the state is a dictionary, the model's optional
    `padding` names the entries whose second axis may differ, such as words, and the value to pad each with.
    """

    def __init__(self, model: StepModel, rule: Rule) -> None:
        self.model, self.rule, self.last = model, rule, model.max_steps
        self.padding: Mapping[str, float] = getattr(model, "padding", {})
        self.count = 0
        """How many examples have been added."""
        self.least = 0.0
        self.waiting: dict[int, tuple[Hashable, list[_Going]]] = {}
        """By the number of steps taken: parts that can be joined, and the layout that they share."""

    def add(self, state: State, keys: Tensor | None = None) -> list[Stopped]:
        """Run a batch from its first state. `keys` [batch] seed its draws, and are by default `rows`.

        Some of its examples may wait, and some of earlier batches may stop now.
        """
        state, outputs = self.model.step(state, 1)
        size, device = len(outputs["logits"]), outputs["logits"].device
        if not size:
            raise InputError("The batch holds no example.")
        rows = torch.arange(self.count, self.count + size, device=device)
        self.count, self.least = self.count + size, max(self.least, FULL_ENOUGH * size)
        carry = Stepper(self.rule, self.last, rows if keys is None else keys).advance({}, outputs, 1)
        none_yet = Stopped(rows, torch.zeros_like(carry["stop"], dtype=torch.long), carry["answer"])
        return list(self._go_on(_Going(state, carry, none_yet), 1, []))

    def finish(self) -> list[Stopped]:
        """Run the examples that still wait."""
        results: list[Stopped] = []
        while self.waiting:
            results += self._resume(min(self.waiting))
        return results

    def _go_on(self, going: _Going, n: int, ours: list[Tensor]) -> Iterator[Stopped]:
        """From just after step `n`, until all rows have stopped or so few are left that they wait.

        `ours` are the state's tensors that this loop made, and so may change in place.
        """
        while True:
            so_far = _noted(going, n, last=n == self.last)
            done = (so_far.steps > 0).view(len(so_far.rows), -1).all(1)
            stopped = done.nonzero()[:, 0]
            going = going._replace(so_far=so_far)
            if len(stopped):
                yield _rows(so_far, stopped)
                if len(stopped) == len(done):
                    return
                thin = (
                    len(done) - len(stopped) < self.least / 2
                )  # they may wait long, and a copy frees the rest
                going = _without(going, done, stopped, [] if thin else ours)
                ours = [] if torch.is_grad_enabled() else tensors(going.state)
            if len(going.so_far.rows) < self.least:
                yield from self._wait(going, n)
                return
            n += 1
            going = self._step(going, n)

    def _step(self, going: _Going, n: int) -> _Going:
        state, outputs = self.model.step(going.state, n)
        if len(outputs["logits"]) != len(going.so_far.rows):
            raise InputError(
                f"Step {n} answered {len(outputs['logits'])} examples, where {len(going.so_far.rows)} are left. For "
                "stopped ones to be dropped, the state must hold all their tensors, in tuples, lists or dicts."
            )
        return _Going(state, Stepper(self.rule, self.last).advance(going.carry, outputs, n), going.so_far)

    def _wait(self, going: _Going, n: int) -> Iterator[Stopped]:
        shapes = layout(self._padded(going, dict.fromkeys(self.padding, 0)))
        if n in self.waiting and self.waiting[n][0] != shapes:
            yield from self._resume(n)
        _, parts = self.waiting.setdefault(n, (shapes, []))
        parts.append(going)
        if sum(len(part.so_far.rows) for part in parts) >= self.least:
            yield from self._resume(n)

    def _resume(self, n: int) -> Iterator[Stopped]:
        _, parts = self.waiting.pop(n)
        going, ours = parts[0], []
        if len(parts) > 1:
            widths = {name: max(part.state[name].shape[1] for part in parts) for name in self.padding}
            going = map_state(lambda *fellows: torch.cat(fellows), *(self._padded(p, widths) for p in parts))
            ours = [] if torch.is_grad_enabled() else tensors(going.state)
        yield from self._go_on(self._step(going, n + 1), n + 1, ours)

    def _padded(self, going: _Going, widths: Mapping[str, int]) -> _Going:
        """With the second axis of the named entries of its state cut or padded to these widths."""
        for name, width in widths.items():
            tensor = going.state[name][:, :width]
            if missing := width - tensor.shape[1]:
                tensor = F.pad(tensor, (0, 0) * (tensor.ndim - 2) + (0, missing), value=self.padding[name])
            going = going._replace(state={**going.state, name: tensor})
        return going


def _noted(going: _Going, n: int, *, last: bool) -> Stopped:
    """The results so far, with those of the positions that stop at step `n`."""
    rows, steps, probabilities = going.so_far
    now = steps == 0 if last else (steps == 0) & going.carry["stop"]
    return Stopped(
        rows, steps.masked_fill(now, n), going.carry["answer"].where(now[..., None], probabilities)
    )


def _rows(nest: Any, rows: Tensor) -> Any:
    return map_state(lambda tensor: tensor.index_select(0, rows), nest)


def _without(going: _Going, done: Tensor, stopped: Tensor, ours: list[Tensor]) -> _Going:
    """The rows that go on. The last ones move into the places of those that stopped, so that a
    tensor that is already our own copy, such as an encoded input, need not be copied whole again.
    """
    check_rows(going.state, len(done))
    count = len(done) - len(stopped)
    holes, movers = stopped[stopped < count], count + (~done[count:]).nonzero()[:, 0]
    order = torch.arange(count, device=done.device).index_copy_(0, holes, movers)
    own = {id(tensor) for tensor in ours}
    # Copies come first: another tensor may be a view of one that is about to change.
    copied = map_state(lambda t: t if id(t) in own else t.index_select(0, order), going)
    moved: _Going = map_state(
        lambda t: t[:count].index_copy_(0, holes, t.index_select(0, movers)) if id(t) in own else t, copied
    )
    return moved
