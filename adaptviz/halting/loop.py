"""Running a step model: through all its steps to record them, or only as far as a rule says."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.rule import Rule
from adaptviz.halting.state import State as State
from adaptviz.halting.state import check_rows, layout, tensors
from adaptviz.halting.state import map_state as map_state
from adaptviz.halting.stepping import Carry, Stepper

Step = dict[str, Tensor]
"""One step's outputs: `logits` [batch, (positions), classes], and any of `gate_logits`
[batch, (positions)], attention maps and named signals."""

FULL_ENOUGH = 0.5
"""The share of the largest batch that is worth a step by itself."""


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


class Stopped(NamedTuple):
    """Some examples' results."""

    rows: Tensor
    """[examples]: which they are, counted from 0 through all batches"""
    steps: Tensor
    """[examples, (positions)]"""
    probabilities: Tensor
    """[examples, (positions), classes]"""
    outputs: dict[str, Tensor]
    """The last step's other outputs, if there are positions or they were asked for"""


class _Going(NamedTuple):
    """Rows that have taken the same steps and have not stopped."""

    state: State
    carry: Carry
    rows: Tensor
    so_far: tuple[Tensor, ...] = ()
    """With positions: each one's stop, or 0 where it is still going, and its probabilities there."""


class EarlyExit:
    """Takes batches one at a time, and gives each example's result once it has stopped.

    A row leaves its batch at its stop. A step takes one step number for all its rows, so a half-empty batch
    cannot be topped up with new examples. It waits instead for the survivors of later batches that have
    taken as many steps.

    Batches are pooled where their shapes agree. If the state is a dictionary, the model's optional
    `padding` names the entries whose second axis may differ, such as words, and the value to pad each with.
    With its optional `in_place`, the rows of its state are reordered where they lie.
    """

    def __init__(self, model: StepModel, rule: Rule, *, keep_outputs: bool = False) -> None:
        self.model, self.rule, self.last, self.keep_outputs = model, rule, model.max_steps, keep_outputs
        self.padding: Mapping[str, float] = getattr(model, "padding", {})
        self.in_place = getattr(model, "in_place", False) and not torch.is_grad_enabled()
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
        return list(self._go_on(_Going(state, carry, rows), outputs, 1, []))

    def finish(self) -> list[Stopped]:
        """Run the examples that still wait."""
        results: list[Stopped] = []
        while self.waiting:
            results += self._resume(min(self.waiting))
        return results

    def _go_on(self, going: _Going, outputs: Step, n: int, ours: list[Tensor]) -> Iterator[Stopped]:
        """From just after step `n`, until all rows have stopped or so few are left that they wait.

        `ours` are the state's tensors that this loop made, and so may change in place.
        """
        while True:
            done = torch.ones_like(going.carry["stop"]) if n == self.last else going.carry["stop"]
            if done.ndim > 1:
                going = going._replace(so_far=_positions_so_far(going, done, n))
                done = going.so_far[0].all(1)
            stopped = done.nonzero().squeeze(1)
            if len(stopped):
                yield self._results(going, outputs, stopped, n)
                if len(stopped) == len(done):
                    return
                thin = len(done) - len(stopped) < self.least / 2  # they may wait long: a copy frees the rest
                ours = tensors(going.state) if self.in_place else ours
                going = _without(going, done, stopped, [] if thin else ours)
                ours = [] if torch.is_grad_enabled() else tensors(going.state)
            if len(going.rows) < self.least:
                yield from self._wait(going, n)
                return
            n += 1
            going, outputs = self._step(going, n)

    def _results(self, going: _Going, outputs: Step, stopped: Tensor, n: int) -> Stopped:
        wanted = self.keep_outputs or bool(going.so_far)
        others = {name: values for name, values in outputs.items() if wanted and name != "logits"}
        if going.so_far:
            return Stopped(*_rows((going.rows, *going.so_far, others), stopped))
        rows, probabilities, others = _rows((going.rows, going.carry["answer"], others), stopped)
        return Stopped(rows, torch.full_like(rows, n), probabilities, others)

    def _step(self, going: _Going, n: int) -> tuple[_Going, Step]:
        state, outputs = self.model.step(going.state, n)
        if len(outputs["logits"]) != len(going.rows):
            raise InputError(
                f"Step {n} answered {len(outputs['logits'])} examples, where {len(going.rows)} are left. For "
                "stopped ones to be dropped, the state must hold all their tensors, in tuples, lists or dicts."
            )
        carry = Stepper(self.rule, self.last).advance(going.carry, outputs, n)
        return _Going(state, carry, going.rows, going.so_far), outputs

    def _wait(self, going: _Going, n: int) -> Iterator[Stopped]:
        shapes = layout(self._padded(going, dict.fromkeys(self._ragged(going), 0)))
        if n in self.waiting and self.waiting[n][0] != shapes:
            yield from self._resume(n)
        _, parts = self.waiting.setdefault(n, (shapes, []))
        parts.append(going)
        if sum(len(part.rows) for part in parts) >= self.least:
            yield from self._resume(n)

    def _resume(self, n: int) -> Iterator[Stopped]:
        _, parts = self.waiting.pop(n)
        going, ours = parts[0], []
        if len(parts) > 1:
            widths = {name: max(part.state[name].shape[1] for part in parts) for name in self._ragged(going)}
            going = map_state(lambda *fellows: torch.cat(fellows), *(self._padded(p, widths) for p in parts))
            ours = [] if torch.is_grad_enabled() else tensors(going.state)
        yield from self._go_on(*self._step(going, n + 1), n + 1, ours)

    def _ragged(self, going: _Going) -> list[str]:
        return [name for name in self.padding if name in going.state]

    def _padded(self, going: _Going, widths: Mapping[str, int]) -> _Going:
        """With the second axis of the named entries of its state cut or padded to these widths."""
        for name, width in widths.items():
            tensor = going.state[name][:, :width]
            if missing := width - tensor.shape[1]:
                tensor = F.pad(tensor, (0, 0) * (tensor.ndim - 2) + (0, missing), value=self.padding[name])
            going = going._replace(state={**going.state, name: tensor})
        return going


def _positions_so_far(going: _Going, stop: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """With the positions that stop at step `n`."""
    answer = going.carry["answer"]
    steps, probabilities = going.so_far or (torch.zeros_like(stop, dtype=torch.long), answer)
    now = stop & (steps == 0)
    return steps.masked_fill(now, n), answer.where(now[..., None], probabilities)


def _rows(nest: Any, rows: Tensor) -> Any:
    return map_state(lambda tensor: tensor.index_select(0, rows.to(tensor.device)), nest)


def _without(going: _Going, done: Tensor, stopped: Tensor, ours: list[Tensor]) -> _Going:
    """The rows that go on. The last ones move into the places of those that stopped, so that a
    tensor that is already our own copy, such as an encoded input, need not be copied whole again.
    """
    check_rows(going.state, len(done))
    count = len(done) - len(stopped)
    holes, movers = stopped[stopped < count], count + (~done[count:]).nonzero()[:, 0]
    order = torch.arange(count, device=done.device).index_copy_(0, holes, movers)
    own = {id(tensor) for tensor in ours}

    def copied(tensor: Tensor) -> Tensor:
        return tensor if id(tensor) in own else tensor.index_select(0, order.to(tensor.device))

    def moved(tensor: Tensor) -> Tensor:
        if id(tensor) not in own:
            return tensor
        device = tensor.device
        return tensor[:count].index_copy_(0, holes.to(device), tensor.index_select(0, movers.to(device)))

    going = map_state(copied, going)  # first: another tensor may be a view of one that is about to change
    left: _Going = map_state(moved, going) if own else going
    return left
