"""Logits, gates and attention as people have them, turned into float32 tensors of a trace's shapes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.arrays import LARGEST_LOGIT

Array = Tensor | ArrayLike
Grid = tuple[int, int]
MOST_STEPS = 256


def as_tensor(name: str, values: Array, limit: float = torch.finfo(torch.float32).max) -> Tensor:
    """A float32 copy of any array, or list of per-step arrays, with `limit` in place of infinity."""
    try:
        tensor = _converted(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not a rectangular array of numbers.") from error
    if tensor.isnan().any():
        raise InputError(f"{name} has values that are not numbers (NaN).")
    return tensor.clamp(-limit, limit)


def _converted(values: Any) -> Tensor:
    if isinstance(values, Iterator):
        values = list(values)
    if isinstance(values, Tensor):
        return values.detach().to_dense().cpu().float()
    if isinstance(values, list | tuple) and values and isinstance(values[0], Tensor | list | tuple):
        return torch.stack([_converted(part) for part in values])
    return torch.from_numpy(np.array(values, np.float32))


def read_logits(values: Array, grid: Grid | None, positions: int) -> Tensor:
    """[steps, classes] or [steps, positions, classes]."""
    logits = as_tensor("logits", values, LARGEST_LOGIT)
    if logits.ndim > 3 and logits.shape[-3:-1] == grid:
        logits = logits.flatten(-3, -2)
    if logits.ndim > 2 and logits.shape[1] == 1 and (logits.ndim == 4 or not positions):
        logits = logits[:, 0]  # a batch of one
    if logits.ndim not in (2, 3) or not logits.numel():
        raise InputError(
            f"logits has shape {list(logits.shape)}, and needs 2 axes [steps, classes] or 3 "
            "[steps, positions, classes], none empty."
        )
    if len(logits) > MOST_STEPS:
        raise InputError(f"A trace has at most {MOST_STEPS} steps, and logits has {len(logits)}.")
    if logits.shape[-1] < 2:
        raise InputError(
            "A trace needs at least 2 classes. For one logit z under a sigmoid, give the two logits (0, z)."
        )
    check_decided(logits)
    return logits


def check_decided(logits: Tensor) -> None:
    """Refuse logits [..., classes] whose softmax is undefined. An argmax would answer class 0 in silence."""
    best = logits.amax(-1)
    if (best.abs() < LARGEST_LOGIT).all():
        return
    if best.isnan().any():
        raise InputError("logits has values that are not numbers (NaN).")
    if (best <= -LARGEST_LOGIT).any() or ((logits >= LARGEST_LOGIT).sum(-1) > 1).any():
        raise InputError(
            "At some step every logit is −inf, or several are +inf, so no answer leads. "
            "Look for an overflow, or a mask that hides every class."
        )


def per_step(
    name: str, values: Array, positions: int, limit: float = torch.finfo(torch.float32).max
) -> Tensor:
    """A gate or a signal: [steps], or [steps, positions] if there are positions."""
    tensor = as_tensor(name, values, limit)
    if tensor.ndim:
        width = math.prod(tensor.shape[1:])
        if width == 1:
            return tensor.flatten()
        if width == positions:
            return tensor.flatten(1)
    wanted = f"[steps] or [steps, {positions} positions]" if positions else "[steps]"
    raise InputError(f"{name} has shape {list(tensor.shape)}, and needs {wanted}.")


def read_grid(grid: Sequence[int] | None) -> Grid | None:
    """(rows, columns)."""
    if grid is None:
        return None
    sides = as_tensor("grid", grid)
    if sides.shape != (2,) or (sides < 1).any() or (sides % 1).any():
        raise InputError(f"grid is (rows, columns), as in (9, 9), not {grid!r}.")
    return int(sides[0]), int(sides[1])


def whole(name: str, value: Any) -> int:
    """A whole number of any numeric type."""
    try:
        if int(value) == value:
            return int(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        pass
    raise InputError(f"{name} must be a whole number, not {value!r}.")


def look_like_probabilities(logits: Tensor) -> bool:
    """Whether every row [..., classes] is a distribution, in shares or per cent, as logits all but never are."""
    if logits.min() < 0 or not (logits % 1).any():
        return False
    return any(bool(((logits.sum(-1) / total - 1).abs() < 0.02).all()) for total in (1, 100))


def look_squashed(values: Tensor, least: int) -> bool:
    """Whether logits could as well have been through a sigmoid. Fewer than `least` may do so by chance."""
    return values.numel() >= least and bool(0 <= values.min() < values.max() <= 1)


def read_word_attention(values: Array) -> tuple[Tensor, list[str]]:
    """[steps, words], and notes on how it was made so."""
    attention = as_tensor("word_attention", values)
    if attention.ndim == 2:
        return attention, []
    if attention.ndim == 3 and not attention.shape[1] == attention.shape[2] > 1:
        return attention.mean(1), _heads_note("Word", attention)
    raise InputError(
        f"word_attention has shape {list(attention.shape)}, and needs [steps, words]. From [steps, heads, words, "
        "words], take the row of the token that answers and the mean of the heads: attention[:, :, -1].mean(1)."
    )


def read_image_attention(values: Array, objects: int, aspect: float | None) -> tuple[Tensor, list[str]]:
    """[steps, objects] or [steps, rows, columns], and notes on how it was made so.

    `aspect` is the picture's width over its height, which tells a wide grid from heads by tokens.
    """
    attention = as_tensor("image_attention", values)
    shape, notes = list(attention.shape), []
    if attention.ndim > 3 and attention.shape[1] == 1:
        attention = attention[:, 0]  # a batch of one, or one head
    if attention.ndim in (3, 4) and _is_self_attention(attention):
        if not _has_class_token(attention.shape[-1]):
            raise _misfit(shape, objects)
        attention = attention[..., 0, :]
        notes.append("Picture attention is that of the first token, taken to be the class token.")
        has_heads = attention.ndim == 3
    else:
        has_heads = attention.ndim == 4 or (attention.ndim == 3 and _is_heads_by_tokens(attention, aspect))
    if has_heads:
        notes += _heads_note("Picture", attention)
        attention = attention.mean(1)
    if attention.ndim == 3 and attention.numel():
        rows, columns = attention.shape[1:]
        by_rows = columns > 8 * rows or bool(((attention.sum(-1) - 1).abs() < 0.02).all())
        if rows > 1 and by_rows and not _fits(rows, columns, aspect):
            notes.append(
                f"Picture attention is drawn as a grid of {rows}×{columns}. If its rows are heads or tokens, "
                "take their mean, drop any class or register tokens, and reshape the rest to the patches' grid."
            )
        return attention, notes
    if attention.ndim != 2:
        raise _misfit(shape, objects)
    tokens = attention.shape[1]
    if objects or not tokens:
        return attention, notes
    side = math.isqrt(tokens)
    if side < 2 or tokens - side**2 > 1:
        raise _misfit(shape, objects)
    dropped = ", after a class token" if tokens > side**2 else ""
    notes.append(f"Picture attention's {tokens} tokens were read as {side}×{side} patches{dropped}.")
    return attention[:, -(side**2) :].unflatten(1, (side, side)), notes


def _has_class_token(tokens: int) -> bool:
    return tokens >= 5 and math.isqrt(tokens - 1) ** 2 == tokens - 1


def _is_self_attention(attention: Tensor) -> bool:
    """Square, with each row a distribution. A map over the picture sums to 1 as a whole."""
    if not attention.shape[-1] == attention.shape[-2] > 1:
        return False
    if attention.ndim == 4 and attention.shape[-1] > 32 and _has_class_token(attention.shape[-1]):
        return True
    sums_to_one = bool(((attention.sum(-1) - 1).abs() < 0.02).all())
    return sums_to_one and (attention.ndim == 4 or _has_class_token(attention.shape[-1]))


def _is_heads_by_tokens(attention: Tensor, aspect: float | None) -> bool:
    heads, tokens = attention.shape[1:]
    if _fits(heads, tokens, aspect):
        return False
    if _has_class_token(tokens):
        return tokens > max(2 * heads, 16)
    return heads > 1 and math.isqrt(tokens) ** 2 == tokens and tokens > max(4 * heads, 36)


def _fits(rows: int, columns: int, aspect: float | None) -> bool:
    """Whether a grid has about the picture's shape."""
    return aspect is not None and 2 / 3 < columns / rows / aspect < 3 / 2


def _heads_note(what: str, attention: Tensor) -> list[str]:
    heads = attention.shape[1]
    return [f"{what} attention is the mean of {heads} heads."] if heads > 1 else []


def _misfit(shape: list[int], objects: int) -> InputError:
    return InputError(
        f"image_attention has shape {shape}, and needs [steps, rows, columns], or [steps, objects] for its "
        f"{objects} objects. From a transformer's, take the mean of the heads and one token's row, drop the "
        "class tokens and reshape: attention.mean(1)[:, 0, 1:].reshape(steps, rows, columns)."
    )
