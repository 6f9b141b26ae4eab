"""The MAC of the DACT paper: width 512, over a grid of ResNet features or GQA's object features.

Shapes: B batch, L words, P places (196 cells or 100 objects), D width. Whatever does not change
between steps is computed once, in `start`: that halves the cost of a step.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz import State, Step

MASKED = -1e4
_AT_ONCE = 4
"""This many examples stay in the processor's cache from one layer to the next."""


def _convolve(conv: Any, grid: Tensor) -> Tensor:
    """On a processor, one matrix product of a small grid's patches is a quarter faster than `conv` itself."""
    if conv.training or not grid.is_cpu:
        return conv(grid)  # type: ignore[no-any-return]
    side, weight = conv.kernel_size[0], conv.weight.permute(0, 2, 3, 1).flatten(1)
    padded = F.pad(grid.permute(0, 2, 3, 1), (0, 0, *4 * [side // 2]))
    patches = padded.unfold(1, side, 1).unfold(2, side, 1).permute(0, 1, 2, 4, 5, 3)
    parts = [F.linear(part.flatten(3), weight, conv.bias) for part in patches.split(_AT_ONCE)]
    return torch.cat(parts).permute(0, 3, 1, 2)


class PaperMAC(nn.Module):
    """With `memory_gate`, the gate keeps the old memory. Otherwise it is the halting gate.

    `skip_empty` masks places whose features are all zero, as GQA's unused object slots are; the authors'
    loader cuts them off. By default it is on for a stem of 1×1 kernels, which is GQA's.
    """

    def __init__(
        self,
        *,
        words: int,
        answers: int,
        features: int = 1024,
        kernel: int = 3,
        width: int = 512,
        embedding: int = 300,
        max_steps: int = 12,
        memory_gate: bool = False,
        skip_empty: bool | None = None,
    ) -> None:
        super().__init__()
        d, self.max_steps, self.memory_gate = width, max_steps, memory_gate
        self.skip_empty = kernel == 1 if skip_empty is None else skip_empty
        self.stem = nn.ModuleList(nn.Conv2d(size, d, kernel, padding=kernel // 2) for size in (features, d))
        self.embedding = nn.Embedding(words, embedding)
        self.encoder = nn.LSTM(embedding, d // 2, batch_first=True, bidirectional=True)
        self.first_memory = nn.Parameter(torch.zeros(1, d))
        # Control
        self.shared_ask = nn.Linear(d, d)
        self.asks = nn.ModuleList(nn.Linear(d, d) for _ in range(max_steps))
        self.query = nn.Linear(2 * d, d)
        self.word_score = nn.Linear(d, 1)
        # Read
        self.memory_key, self.place_key = nn.Linear(d, d), nn.Linear(d, d)
        self.interact, self.refine = nn.Linear(2 * d, d), nn.Linear(d, d)
        self.place_score = nn.Linear(d, 1)
        # Write, and outputs
        self.write = nn.Linear(2 * d, d)
        self.restate = nn.Linear(d, d)
        self.hidden, self.answer = nn.Linear(2 * d, d), nn.Linear(d, answers)
        self.gate = nn.Linear(d, 1)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Conv2d | nn.Embedding):
                nn.init.xavier_uniform_(module.weight)
            if isinstance(module, nn.Linear | nn.Conv2d):
                nn.init.zeros_(module.get_parameter("bias"))
        nn.init.constant_(self.gate.bias, float(memory_gate))
        self.stem.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _drop(self, x: Tensor, rate: float = 0.15) -> Tensor:
        return F.dropout(x, rate, self.training)

    def see(self, features: Tensor) -> dict[str, Tensor]:
        """What depends on the picture alone, from features [B, channels, rows, columns]."""
        empty = (
            ~features.flatten(2).any(1) if self.skip_empty else torch.zeros_like(features[:, 0].flatten(1))
        )
        for conv in self.stem:
            features = F.elu(_convolve(conv, self._drop(features, 0.18)), inplace=True)
        places = features.flatten(2).mT  # [B, P, D]
        keys = self.place_key(self._drop(places))
        constant = F.linear(keys, self.interact.weight.chunk(2, 1)[1], self.interact.bias)
        return {"places": places, "place_mask": empty * MASKED, "keys": keys, "constant": constant}

    def start(self, words: Tensor, features: Tensor) -> State:
        """Word ids [B, L] padded with 0, and features [B, channels, rows, columns]."""
        return self.see(features) | self.read(words)

    def read(self, words: Tensor) -> dict[str, Tensor]:
        """What depends on the question alone, from word ids [B, L] padded with 0."""
        packed = nn.utils.rnn.pack_padded_sequence(
            self.embedding(words), (words != 0).sum(1).cpu(), True, False
        )
        context, (ends, _) = self.encoder(packed)
        question = self._drop(torch.cat([ends[0], ends[1]], -1), 0.08)
        memory = self.first_memory.expand_as(question)
        return {
            "context": nn.utils.rnn.pad_packed_sequence(context, True, total_length=words.shape[1])[0],
            "word_mask": (words == 0) * MASKED,
            "asked": self.shared_ask(question).tanh(),
            "restated": self.restate(question),
            "control": question,
            "memory": memory,
            "memory_mask": self._drop(torch.ones_like(memory)),  # one dropout mask for all steps
        }

    def step(self, state: State, n: int) -> tuple[State, Step]:
        query = self.query(torch.cat([state["control"], self.asks[n - 1](state["asked"])], 1))
        word_scores = state["context"] @ (query * self.word_score.weight)[..., None]
        word_attention = (word_scores[..., 0] + state["word_mask"]).softmax(1)  # [B, L]
        control = (word_attention[:, None] @ state["context"])[:, 0]

        recalled = self.memory_key(state["memory"] * state["memory_mask"])
        rows = len(control) if self.training or control.is_cuda else _AT_ONCE
        parts = zip(
            *(t.split(rows) for t in (state["keys"], state["constant"], recalled, control)), strict=True
        )
        attention = (torch.cat([self._score(*part) for part in parts]) + state["place_mask"]).softmax(
            1
        )  # [B, P]
        read = (attention[:, None] @ state["places"])[:, 0]

        memory, gate = self.write(torch.cat([read, state["memory"]], 1)), self.gate(control)
        if self.memory_gate:
            memory = memory + gate.sigmoid() * (state["memory"] - memory)
        hidden = F.elu(self.hidden(self._drop(torch.cat([memory, state["restated"]], 1))))
        return state | {"control": control, "memory": memory}, {
            "logits": self.answer(self._drop(hidden)).float(),
            "gate_logits": gate[:, 0].float(),
            "word_attention": word_attention,
            "image_attention": attention,
        }

    def _score(self, keys: Tensor, constant: Tensor, recalled: Tensor, control: Tensor) -> Tensor:
        x = F.linear(keys * recalled[:, None], self.interact.weight.chunk(2, 1)[0]).add_(constant)
        x = self.refine(F.elu(x, inplace=True)) * control[:, None]
        return self._drop(F.elu(x, inplace=True)) @ self.place_score.weight[0]
