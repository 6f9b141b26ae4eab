"""Counting floating-point operations with PyTorch's own counter.

It counts matrix products and convolutions, at two operations for each multiply-add. Any kernel that
it has no formula for would count as free. So the common ones get a formula here, and the rest are named.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode, shape_wrapper
from torch.utils.module_tracker import ModuleTracker

Shape = Sequence[int]


def _attention(query: Shape, key: Shape, value: Shape, *_: Any, **__: Any) -> int:
    """Each query meets every key, and then mixes the values."""
    return 2 * prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


def _lstm_layer(inputs: Shape, from_input: Shape, from_state: Shape, *_: Any, **__: Any) -> int:
    """One layer in one direction: two products at each time of each sequence."""
    return 2 * prod(inputs[:-1]) * (prod(from_input) + prod(from_state))


def _recurrent(inputs: Shape, weights: Sequence[Shape], *_: Any, **__: Any) -> int:
    """All layers and directions at once: every weight matrix is used at each time of each sequence."""
    return 2 * prod(inputs[:-1]) * sum(prod(weight) for weight in weights if len(weight) == 2)


def _times_vector(left: Shape, *_: Any, **__: Any) -> int:
    return 2 * prod(left)


def _linear(inputs: Shape, *_: Any, out_shape: Shape, **__: Any) -> int:
    """Each row meets one matrix, whether that is packed, quantised, or its own expert's."""
    return 2 * prod(inputs) * out_shape[-1]


def _bilinear(left: Shape, right: Shape, *_: Any, out_shape: Shape, **__: Any) -> int:
    """For each output, the left vector times a matrix, and that times the right vector."""
    return 2 * prod(out_shape) * right[-1] * (left[-1] + 1)


_FORMULAS: dict[str, Callable[..., int]] = {
    "aten._scaled_dot_product_flash_attention_for_cpu": _attention,
    "aten._scaled_dot_product_attention_math_for_mps": _attention,
    "aten.mkldnn_rnn_layer": _lstm_layer,
    "aten._cudnn_rnn": _recurrent,
    "aten.miopen_rnn": _recurrent,
    "aten._lstm_mps": lambda inputs, _, weights, *rest, **__: _recurrent(inputs, weights),
    "aten.mv": _times_vector,
    "aten.dot": _times_vector,
    "aten.vdot": _times_vector,
    "aten.addmv": lambda _, matrix, *rest, **__: _times_vector(matrix),
    "aten.addbmm": lambda _, left, *rest, **shapes: _linear(left, **shapes),
    "aten.addmm_": lambda _, left, *rest, **shapes: _linear(left, **shapes),
    "aten._trilinear": lambda left, _, right, *rest, **shapes: _bilinear(left, right, **shapes),
    "aten._cdist_forward": _linear,
    "aten._euclidean_dist": _linear,
    "aten._grouped_mm": _linear,
    "aten._int_mm": _linear,
    "aten._weight_int8pack_mm": _linear,
    "quantized.linear": _linear,
    "quantized.linear_relu": _linear,
    "quantized.linear_dynamic": _linear,
    "quantized.linear_dynamic_fp16": _linear,
    "transformers.grouped_mm_fallback": _linear,
}
"""By name, as not every build of PyTorch has them all."""
_HEAVY = re.compile(
    r"^(?!aten\.|prims?\.|profiler\.)|mm_?(_|$)|matmul|conv(?!ert)|(?<!bi)(?<!tri)(?<!upsample_)linear|attention|transformer|rnn|lstm|gru|fft|dist|linalg_(?!vector)"
)
"""Kernels that may do more than a little work for each number: a library's own, and PyTorch's products."""


class _NoTracker(ModuleTracker):
    """Only totals are needed, and tracking modules fails without gradients where one is given a parameter."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


class OperationCounter(FlopCounterMode):
    """Enter it, run the code, and ask it for `get_total_flops()`, and for what is `uncounted` in that."""

    def __init__(self) -> None:
        super().__init__(display=False)
        self.mod_tracker, self.uncounted = _NoTracker(), set[str]()

    def _count_flops(self, func_packet: Any, out: Any, args: Any, kwargs: Any) -> Any:
        if func_packet not in self.flop_registry:
            name = str(func_packet)
            if name in _FORMULAS:
                self.flop_registry[func_packet] = shape_wrapper(_FORMULAS[name])
            elif _HEAVY.search(name):
                self.uncounted.add(name.removeprefix("aten."))
        return super()._count_flops(func_packet, out, args, kwargs)  # type: ignore[no-untyped-call]


class _Call(NamedTuple):
    inputs: list[Tensor]
    outputs: list[Tensor]
    operations: int


class Ledger(TorchFunctionMode):
    """Within an `OperationCounter`, notes what each call costs, and which tensors it reads and writes.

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
