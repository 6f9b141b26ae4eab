"""Any network, a block at a time, by its own forward pass.

The blocks are found by watching one pass. To run one, the forward pass is entered again: the blocks
before it return at once, it is handed the state, and the pass is left where the next block would begin.
So masks, positions, final norms and heads are all the network's own, and no layout is guessed from names.

The network is a copy that shares the original's weights, and what a pass is to do lies in a context
variable. So the original is untouched, and threads can walk one network at once.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from adaptviz.analysis.operations import OperationCounter
from adaptviz.errors import InputError

Inputs = Mapping[str, Tensor] | Tensor
"""What the network is called with: keyword arguments, or its one argument."""
Named = str | nn.Module | Iterable[str | nn.Module]
"""A network's blocks, as modules or as their dotted names; or the one list that holds them."""


class _Call(NamedTuple):
    """What a module took and gave in the watched pass."""

    module: nn.Module
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    output: Any

    @property
    def state(self) -> Any:
        return self.args[0] if self.args else next(iter(self.kwargs.values()), None)


@dataclass
class _Pass:
    """What one forward pass is to do. Blocks are counted by their calls, from 0, as one module may be several."""

    run: range
    """The blocks that really run."""
    state: Tensor | None = None
    """Stands for the input of the first of them, or if there is none for the last block's output."""
    to_end: bool = False
    """Whether the pass goes on to the network's output."""
    states: list[Tensor] = field(default_factory=list)
    """The input of each block that runs, and what the last of them hands on."""
    calls: int = 0


class _Left(BaseException):
    """Leaves a forward pass. It is no Exception, which a network's own code might catch."""


_pass: ContextVar[_Pass] = ContextVar("pass")


class Blocks:
    """`network` as a row of blocks. `example` is a small batch of its inputs.

    State n is what block n + 1 is given, and the last state what the last block returns.
    """

    def __init__(
        self, network: nn.Module, example: Inputs, named: Named | None = None, **options: Any
    ) -> None:
        """`options` are further arguments of every forward pass."""
        self.label, self._options = type(network).__name__, options
        self.network = _frozen_copy(network)
        """Called directly, it is the plain network."""
        with torch.no_grad():
            own, calls = self._watch(example)
            blocks = _repeated(calls) if named is None else self._chosen(_names(network, named), calls)
            if len(blocks) < 2:
                raise InputError(
                    f"{self.label} has no row of blocks to put exits between. Name them with blocks=."
                )
            if not all(
                isinstance(call.state, Tensor) and isinstance(_first(call.output), Tensor) for call in blocks
            ):
                raise InputError(
                    f"The blocks of {self.label} do not take a tensor first and return one first."
                )
            self._calls = blocks
            followed = [*(_follows(*pair) for pair in pairwise(blocks)), True]
            self._direct = [
                _is_plain(call) and at_once for call, at_once in zip(blocks, followed, strict=True)
            ]
            """The blocks that need nothing of the forward pass, which spares running a costly stem again."""
            for module in {call.module for call in blocks}:
                # Outside the module's hooks, so that a hook or a profiler sees only the blocks that run.
                vars(module)["_call_impl"] = partial(self._visit, module._call_impl)
            if not _same(own, lambda: self.finish(example, self.states(example)[-1])):
                raise InputError(
                    f"The output of {self.label} does not follow from its last block's state alone."
                )
            if not (resumes := _same(own, lambda: self._walk(example))):
                self._direct = [False] * len(blocks)  # something may change the state in place between blocks
            self.resumes = resumes or _same(own, lambda: self._walk(example))
            """Whether a block needs only the state before it. If not, only `states` and `finish` hold."""

    def __len__(self) -> int:
        return len(self._calls)

    @property
    def names(self) -> list[str]:
        """The blocks' dotted names."""
        names = {module: name for name, module in self.network.named_modules()}
        return [names[call.module] for call in self._calls]

    def plain(self, inputs: Inputs) -> Tensor:
        """The network's own logits."""
        if isinstance(inputs, Tensor):
            output = self.network(inputs, **self._options)
        else:
            output = self.network(**inputs, **self._options)
        logits = output.get("logits") if isinstance(output, Mapping) else _first(output)
        if not isinstance(logits, Tensor):
            raise InputError(f"{self.label} returns no logits.")
        return logits

    def advance(self, inputs: Inputs, state: Tensor | None, n: int) -> Tensor:
        """State `n`, from the one before. Block 1 needs none."""
        if state is not None and self._direct[n - 1]:
            module, args, kwargs, _ = self._calls[n - 1]
            args, kwargs = _with_state(args, kwargs, state.clone())  # a block may work in place
            advanced: Tensor = _first(module(*args, **kwargs))
            return advanced
        return self._enter(inputs, _Pass(range(n - 1, n), state))[-1]

    def states(self, inputs: Inputs) -> list[Tensor]:
        """Every state, in one pass."""
        return self._enter(inputs, _Pass(range(len(self))))[1:]

    def finish(self, inputs: Inputs, state: Tensor) -> Tensor:
        """The network's logits, had its last block returned `state`."""
        return self._enter(inputs, _Pass(range(len(self), len(self)), state, to_end=True))[-1]

    @torch.no_grad()
    def operations(self, inputs: Inputs) -> tuple[float, float]:
        """The floating-point operations up to the end of the last block, and after it."""
        with OperationCounter() as blocks:
            self.states(inputs)
        with OperationCounter() as whole:
            self.plain(inputs)
        return blocks.get_total_flops(), whole.get_total_flops() - blocks.get_total_flops()

    def _walk(self, inputs: Inputs) -> Tensor:
        state = self.advance(inputs, None, 1)
        for n in range(2, len(self) + 1):
            state = self.advance(inputs, state, n)
        return self.finish(inputs, state)

    def _enter(self, inputs: Inputs, plan: _Pass) -> list[Tensor]:
        token = _pass.set(plan)
        try:
            logits = self.plain(inputs)
        except _Left:
            return plan.states
        finally:
            _pass.reset(token)
        if not plan.to_end or plan.calls != len(self):
            raise InputError(f"{self.label} does not run the same blocks for every input.")
        return [logits]

    def _visit(self, forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Stands in for each call of a block."""
        plan = _pass.get(None)
        if plan is None:
            return forward(*args, **kwargs)
        index, state = plan.calls, args[0] if args else next(iter(kwargs.values()))
        plan.calls += 1
        if index < plan.run.start:
            return self._skipped(index, state, plan.state if plan.calls == len(self) else None)
        if index == plan.run.start and plan.state is not None:
            state = plan.state
        plan.states.append(state)
        if index == plan.run.stop:
            raise _Left
        args, kwargs = _with_state(args, kwargs, state.clone())  # a block may work in place
        output = forward(*args, **kwargs)
        if plan.calls == len(self):
            plan.states.append(_first(output))
            raise _Left
        return output

    def _skipped(self, index: int, given: Tensor, state: Tensor | None) -> Any:
        """What a block that does not run returns: `state`, or else anything of the right shape."""
        call = self._calls[index]
        shape = _first(call.output).shape
        if state is not None:
            state = state.clone()  # the head may work in place
        else:
            state = given if call.state.shape == shape else given.new_zeros(len(given), *shape[1:])
        return state if isinstance(call.output, Tensor) else (state, *[None] * (len(call.output) - 1))

    def _watch(self, example: Inputs) -> tuple[Tensor, list[_Call]]:
        """The network's logits, and every module's calls in the order in which they end."""
        calls: list[_Call] = []
        with ExitStack() as hooks:
            for module in self.network.modules():
                hooks.enter_context(
                    module.register_forward_hook(lambda *call: calls.append(_Call(*call)), with_kwargs=True)
                )
            try:
                return self.plain(example), calls
            except InputError:
                raise
            except Exception as error:  # it is the network's own code
                cause = " ".join(str(error).split())[:200]
                raise InputError(
                    f"{self.label} fails on its input ({type(error).__name__}: {cause})."
                ) from error

    def _chosen(self, names: Sequence[str], calls: Sequence[_Call]) -> list[_Call]:
        modules = {self.network.get_submodule(name): name for name in names}
        if idle := modules.keys() - {call.module for call in calls}:
            raise InputError(f"{self.label} never calls its block {min(modules[module] for module in idle)}.")
        if any(inner in modules for module in modules for inner in list(module.modules())[1:]):
            raise InputError("One of the blocks lies inside another.")
        return [call for call in calls if call.module in modules]


def _frozen_copy(network: nn.Module) -> nn.Module:
    """New modules around the same numbers, in evaluation mode."""
    with torch.inference_mode(False):
        shared: dict[int, Any] = {id(buffer): buffer for buffer in network.buffers()}
        shared |= {
            id(weight): nn.Parameter(weight.detach(), requires_grad=False) for weight in network.parameters()
        }
        return copy.deepcopy(network, shared).eval()


def _names(network: nn.Module, named: Named) -> list[str]:
    known = {module: name for name, module in network.named_modules()}
    given = [named] if isinstance(named, str | nn.Module) else list(named)
    try:
        modules = [network.get_submodule(block) if isinstance(block, str) else block for block in given]
    except AttributeError as error:
        raise InputError(f"A block's name is wrong: {error}.") from error
    if len(modules) == 1 and isinstance(modules[0], nn.ModuleList | nn.Sequential):
        modules = list(modules[0])
    if not all(isinstance(module, nn.Module) and module in known for module in modules):
        raise InputError(f"The blocks must be modules of this {type(network).__name__}, or their names.")
    return [known[module] for module in modules]


def _repeated(calls: Sequence[_Call]) -> list[_Call]:
    """The calls of the list of modules that holds the most weights, or of the blocks within it if it lists stages."""
    rows = list(_rows(calls[-1].module, calls))
    blocks = max((row for row in rows if len(row) > 1), key=_weight, default=[])
    inner = [next((row for row in _rows(call.module, calls) if _fills(call, row)), None) for call in blocks]
    return blocks if None in inner else list(chain.from_iterable(filter(None, inner)))


def _rows(module: nn.Module, calls: Sequence[_Call]) -> Iterator[list[_Call]]:
    """For each list of modules within `module`, the calls of its members."""
    for container in module.modules():
        if isinstance(container, nn.ModuleList | nn.Sequential):
            members = set(container)
            if row := [call for call in calls if call.module in members]:
                yield row


def _weight(row: Sequence[_Call]) -> int:
    return sum(weight.numel() for call in row for weight in call.module.parameters())


def _fills(stage: _Call, row: Sequence[_Call]) -> bool:
    """Whether a stage ends in this row of like blocks, each of which has parts of its own."""
    alike = len({type(call.module) for call in row}) == 1 and any(True for _ in row[0].module.children())
    once = len({call.module for call in row}) == len(row)
    return alike and once and _first(row[-1].output) is _first(stage.output)


def _follows(first: _Call, second: _Call) -> bool:
    """Whether nothing happens between two blocks."""
    return second.state is _first(first.output)


def _is_plain(call: _Call) -> bool:
    """Whether a block takes nothing but its state that could differ between inputs."""
    return all(value is None or isinstance(value, bool) for value in [*call.args, *call.kwargs.values()][1:])


def _with_state(
    args: tuple[Any, ...], kwargs: dict[str, Any], state: Tensor
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return ((state, *args[1:]), kwargs) if args else (args, kwargs | {next(iter(kwargs)): state})


def _first(output: Any) -> Any:
    return output[0] if isinstance(output, tuple | list) and output else output


def _same(own: Tensor, walked: Callable[[], Tensor]) -> bool:
    try:
        return torch.allclose(
            walked(), own, rtol=1e-4, atol=1e-5 * own.nan_to_num(0, 0, 0).abs().max().item()
        )
    except Exception:  # a network's code may fail in any way on what a skipped block left out
        return False
