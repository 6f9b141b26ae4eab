"""Counting floating-point operations with PyTorch's own counter.

It counts matrix products and convolutions, at two operations for each multiply-add. It has no
formula for the fused kernels that attention and LSTMs use on a CPU, nor for products with a vector,
and would count them as free. Those are added here.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode
from torch.utils.module_tracker import ModuleTracker

Shape = Sequence[int]


def _attention(query: Shape, key: Shape, value: Shape, *_: Any, **__: Any) -> int:
    """Each query meets every key, and then mixes the values."""
    return 2 * prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


def _lstm_layer(inputs: Shape, from_input: Shape, from_state: Shape, *_: Any, **__: Any) -> int:
    """One layer in one direction: two products at each time of each sequence."""
    return 2 * prod(inputs[:-1]) * (prod(from_input) + prod(from_state))


def _times_vector(left: Shape, *_: Any, **__: Any) -> int:
    return 2 * prod(left)


class _NoTracker(ModuleTracker):
    """Only totals are needed, and tracking modules fails without gradients where one is given a parameter."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


def counter() -> FlopCounterMode:
    """Enter it, run the code, and ask it for `get_total_flops()`."""
    aten = torch.ops.aten
    formulas = {
        aten._scaled_dot_product_flash_attention_for_cpu: _attention,
        aten.mkldnn_rnn_layer: _lstm_layer,
        aten.mv: _times_vector,
        aten.dot: _times_vector,
        aten.addmv: lambda _, matrix, *rest, **__: _times_vector(matrix),
    }
    counting = FlopCounterMode(display=False, custom_mapping=formulas)
    counting.mod_tracker = _NoTracker()
    return counting


class _Call(NamedTuple):
    inputs: list[Tensor]
    outputs: list[Tensor]
    operations: int


class Ledger(TorchFunctionMode):
    """Within `counter`, notes what each call costs, and which tensors it reads and writes.

    While it is active, PyTorch's Transformer layers leave their fused path, which is not counted.
    """

    def __init__(self, counting: FlopCounterMode) -> None:
        super().__init__()
        self._counting, self._calls = counting, list[_Call]()

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        before = self._counting.get_total_flops()
        result = func(*args, **(kwargs or {}))
        written = args[0] if func.__name__ == "__setitem__" else result
        spent = self._counting.get_total_flops() - before
        self._calls.append(_Call(list(_tensors((args, kwargs))), list(_tensors(written)), spent))
        return result

    def needed_for(self, wanted: Any, without: Any) -> int:
        """The operations that `wanted` depends on and `without` does not. Each is a nest of tensors."""
        return sum(self._calls[i].operations for i in self._leading_to(wanted) - self._leading_to(without))

    def _leading_to(self, nest: Any) -> set[int]:
        needed, calls = {_memory(tensor) for tensor in _tensors(nest)}, set()
        for i, call in reversed(list(enumerate(self._calls))):
            if any(_memory(tensor) in needed for tensor in call.outputs):
                needed |= {_memory(tensor) for tensor in call.inputs}
                calls.add(i)
        return calls


def _memory(tensor: Tensor) -> int:
    """The same for a tensor and its views. The ledger holds every tensor, so no address is used twice."""
    return (
        tensor.untyped_storage().data_ptr()
        if tensor.layout == torch.strided and tensor.numel()
        else id(tensor)
    )


def _tensors(nest: Any) -> Iterator[Tensor]:
    if isinstance(nest, Tensor):
        yield nest
    elif isinstance(nest, list | tuple | Mapping):
        for part in nest.values() if isinstance(nest, Mapping) else nest:
            yield from _tensors(part)
