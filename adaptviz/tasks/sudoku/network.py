"""A looped network for Sudoku, which passes messages between the 729 candidates (a digit in a cell).

It is told which candidates share a row, column, box or cell, and learns what to do about it.
All digits and all cells share one set of weights. Inside, tensors are [features, 729 · batch] with the
batch varying fastest, so that sums over rows and columns run along long stretches of memory.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz import State, Step

MESSAGE = 8
GRID = (3, 3, 3, 3, 9, -1)
"""band, row in the band, stack, column in the stack, digit, puzzle"""
ROW, COLUMN, BOX, CELL = (2, 3), (0, 1), (1, 3), (4,)
"""The axes of `GRID` along which exactly one candidate is true."""
SHARPNESS = 4


def _apply(weight: Tensor, x: Tensor) -> Tensor:
    """A linear map of the first axis."""
    return (weight @ x.flatten(1)).view(-1, *x.shape[1:])


class SudokuNet(nn.Module):
    """A step is `rounds` rounds of messages, then logits for every cell and one gate for the whole board."""

    def __init__(self, width: int = 24, hidden: int = 48, rounds: int = 2, steps: int = 64) -> None:
        super().__init__()
        self.rounds, self.max_steps = rounds, steps
        self.sizes = [width + 3 + 8 + MESSAGE, *[MESSAGE] * 6]
        self.mix = nn.Linear(sum(self.sizes), hidden, bias=False)
        self.update = nn.Linear(hidden, width, bias=False)
        self.send = nn.Linear(width, 4 + MESSAGE, bias=False)
        self.first = nn.Parameter(torch.randn(width, 3))
        # A gate that reads the state can tell step 1 from the others. Under DACT it then lowers p there once
        # and never again, which is cheap in the loss and never stops. So it reads only the cells' doubt.
        self.gate = nn.Sequential(nn.Linear(2, 1), nn.Flatten(-2))

    def embed(self, clues: Tensor) -> Tensor:
        """[3, 729 · batch]: is the candidate in a blank cell, another digit than its cell's clue, or that clue?"""
        cells = clues.T[:, None]
        same = cells == torch.arange(1, 10, device=clues.device)[:, None]
        return F.one_hot((cells > 0).long() + same, 3).flatten(0, 2).T.contiguous().to(self.first)

    def exchange(self, state: Tensor, given: Tensor) -> Tensor:
        """One round of messages. `state` is [width, 729 · batch], and `given` is from `embed`."""
        scores, message = (self.send.weight @ state).split([4, MESSAGE])

        # A candidate's share of its row, column, box and cell, each by a score of its own.
        odds = (SHARPNESS * scores).clamp(-20, 20).exp().unflatten(1, GRID)
        units = zip(odds, (ROW, COLUMN, BOX, CELL), strict=True)
        shares = torch.stack([x / x.sum(axes, keepdim=True) for x, axes in units]).flatten(1)
        message = message * shares[3]

        # It hears from its row, column, box and cell, and from the three cells where a line meets its box.
        sent = message.unflatten(1, GRID)
        across, down = sent.sum(4, keepdim=True), sent.sum(2, keepdim=True)
        sums = [across, across.sum(3, keepdim=True), across.sum(2, keepdim=True)]
        sums += [down, down.sum(1, keepdim=True), sent.sum(5, keepdim=True)]
        own, *weights = self.mix.weight.split(self.sizes, 1)
        row_part, row, box, column_part, column, cell = map(_apply, weights, sums)
        hidden = (row_part + row + box) + (column_part + column)
        hidden += cell
        itself = torch.cat([state, given, (shares + 1e-6).log() / SHARPNESS, shares, message])
        hidden += (own @ itself).unflatten(1, GRID)

        state = torch.addmm(state, self.update.weight, hidden.relu_().flatten(1))
        return state * ((state * state).mean(0) + 1e-6).rsqrt()

    def logits(self, state: Tensor) -> Tensor:
        """[81, 9, batch]"""
        return (SHARPNESS * self.send.weight[3] @ state).view(81, 9, -1)

    def start(self, clues: Tensor) -> State:
        """`clues` is [batch, 81]: 1 to 9, or 0 for a blank."""
        given = self.embed(clues)
        return {"given": _batch_first(given), "state": _batch_first(self.first @ given)}

    def think(self, state: State) -> tuple[State, Tensor, Tensor]:
        """A step without its gate: the next state, logits [batch, 81, 9], and what the gate reads [batch, 2]."""
        x, given = (state[name].permute(1, 2, 0).flatten(1).contiguous() for name in ("state", "given"))
        for _ in range(self.rounds):
            x = self.exchange(x, given)
        logits = self.logits(x)
        doubt = (1 - logits.softmax(1).amax(1) + 1e-5).log() / SHARPNESS  # [81, batch]
        pooled = torch.stack([doubt.mean(0), doubt.amax(0)], 1)
        return state | {"state": _batch_first(x)}, logits.permute(2, 0, 1).contiguous(), pooled

    def step(self, state: State, n: int) -> tuple[State, Step]:
        """`logits` [batch, 81, 9] and `gate_logits` [batch]."""
        state, logits, pooled = self.think(state)
        return state, {"logits": logits, "gate_logits": self.gate(pooled)}


def _batch_first(x: Tensor) -> Tensor:
    return x.view(len(x), 729, -1).permute(2, 0, 1)
