"""Attention as transformers give it, reduced to one map a step. Each reduction is told in a note."""

import math

from torch import Tensor

from adaptviz.core.trace_arrays import Array, as_tensor
from adaptviz.errors import InputError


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
