"""A Llama decoder's layers, run a few at a time behind keys and values that are already known.

The weights and modules are Transformers' own. Its `forward` runs all layers at once, and copies a
picture's keys for each question, so the attention is spelled out here.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Memory(NamedTuple):
    """What earlier tokens left for later ones to attend to."""

    entries: Tensor
    """[batch or 1, layers, 2, key heads, tokens, head width]: keys, then values"""
    real: Tensor
    """[batch or 1, tokens]: false at padding"""


class Pass(NamedTuple):
    """New tokens after some layers."""

    hidden: Tensor
    """[batch, tokens, width]"""
    entries: Tensor
    """[batch, layers run, 2, key heads, tokens, head width]: their `Memory`"""
    attention: Tensor
    """[batch, layers run, tokens, remembered + new tokens]: the mean of the heads"""


def run_layers(text: Any, layers: range, hidden: Tensor, real: Tensor, past: Sequence[Memory] = ()) -> Pass:
    """Take `hidden` [batch, tokens, width] through these layers of the decoder `text`.

    Rows are padded on the left, where `real` [batch, tokens] is false. Padding costs almost nothing.
    """
    batch, count = real.shape
    visible = torch.cat([*(memory.real.expand(batch, -1) for memory in past), real], 1)
    turn = text.rotary_emb(hidden, visible.cumsum(1)[:, -count:] - 1)
    remembered = visible.shape[1] - count
    causal = real.new_ones(count, visible.shape[1]).tril(remembered)
    mask = torch.where(visible[:, None] & causal, 0.0, torch.finfo(hidden.dtype).min)
    tokens, entries, attention = hidden[real], [], []
    for index in layers:
        layer = text.layers[index]
        earlier = [memory.entries[:, index].expand(batch, -1, -1, -1, -1) for memory in past]
        read, own, weights = _attend(
            layer.self_attn, layer.input_layernorm(tokens), real, turn, mask, earlier
        )
        tokens = tokens + read
        tokens = tokens + layer.mlp(layer.post_attention_layernorm(tokens))
        entries.append(own)
        attention.append(weights)
    return Pass(_pad(tokens, real), torch.stack(entries, 1), torch.stack(attention, 1))


def _attend(
    module: Any,
    tokens: Tensor,
    real: Tensor,
    turn: tuple[Tensor, Tensor],
    mask: Tensor,
    earlier: list[Tensor],
) -> tuple[Tensor, Tensor, Tensor]:
    """What each real token reads, the new keys and values, and the mean of the heads' weights."""
    batch, count = real.shape
    width = module.head_dim
    query, key, value = (
        _pad(project(tokens), real).unflatten(-1, (-1, width)).transpose(1, 2)
        for project in (module.q_proj, module.k_proj, module.v_proj)
    )
    own = torch.stack([_rotate(key, *turn), value], 1)
    keys, values = torch.cat([*earlier, own], 3).unbind(1)
    # Several query heads share each key head, so they are laid end to end as if they were more tokens.
    queries = (_rotate(query, *turn) * module.scaling).reshape(batch, keys.shape[1], -1, width)
    scores = (queries @ keys.mT).view(batch, -1, count, keys.shape[2])
    weights = (scores + mask[:, None]).softmax(-1)
    read = (weights.view(batch, keys.shape[1], -1, keys.shape[2]) @ values).view(batch, -1, count, width)
    return module.o_proj(read.transpose(1, 2)[real].flatten(1)), own, weights.mean(1)


def _rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary positions (Su et al., 2021) on [batch, heads, tokens, head width]."""
    first, second = heads.chunk(2, -1)
    return heads * cos[:, None] + torch.cat([-second, first], -1) * sin[:, None]


def _pad(tokens: Tensor, real: Tensor) -> Tensor:
    padded = tokens.new_zeros(*real.shape, tokens.shape[-1])
    padded[real] = tokens
    return padded
