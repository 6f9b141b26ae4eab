"""What is trained on top of the frozen model: after each step, a head that answers and a gate."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

ALL = slice(None)


class Heads(nn.Module):
    """Each exit's guess at the last layer's state, which the frozen vocabulary head then reads.

    An exit's own guess is its state, rescaled, plus a linear map of low rank. It gives a weighted sum of
    that and the earlier exits' guesses, whose errors partly cancel. All rules share one set.
    """

    mean: Tensor
    spread: Tensor
    whole: Tensor
    """[classes]: whether this first token is a whole answer, which no later layer need finish"""

    def __init__(self, steps: int, width: int, rank: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(steps, width))
        self.register_buffer("spread", torch.ones(steps, width))
        self.register_buffer("whole", torch.zeros(classes, dtype=torch.bool))
        self.scale = nn.Parameter(torch.ones(steps, width))
        self.bias = nn.Parameter(torch.zeros(steps, width))
        self.down = nn.Parameter(torch.zeros(steps, width, rank))
        self.up = nn.Parameter(torch.zeros(steps, rank, width))
        self.mix = nn.Parameter(torch.eye(steps))

    def standardise(self, states: Tensor) -> Tensor:
        """The first n exits' states [batch, n, width], with mean 0 and variance 1 on the training questions."""
        n = states.shape[1]
        return (states - self.mean[:n]) / self.spread[:n]

    def forward(self, states: Tensor) -> Tensor:
        """Guesses [batch, n, width], from the first n exits' states."""
        n, standard = states.shape[1], self.standardise(states)
        own = standard * self.scale[:n] + self.bias[:n] + low_rank(standard, self.down[:n], self.up[:n])
        return self.mix[:n, :n].tril() @ own


class Gates(nn.Module):
    """What one rule's loss trains: each exit's gate, and the temperature of its head."""

    def __init__(self, steps: int, width: int, bias: float = 0.0) -> None:
        super().__init__()
        self.from_state = nn.Parameter(torch.zeros(steps, width))
        self.from_leaders = nn.Parameter(torch.zeros(steps, 2))
        self.bias = nn.Parameter(torch.full((steps,), bias))
        self.log_sharpness = nn.Parameter(torch.zeros(steps))

    def forward(self, standard: Tensor, leaders: Tensor, exits: slice = ALL) -> Tensor:
        """Gate logits [batch, exits], from standardised states and `leading_two` of the heads' logits."""
        # Scaled so that one learning rate suits hundreds of inputs and two.
        from_state = (standard * self.from_state[exits]).sum(-1) / math.sqrt(standard.shape[-1])
        return from_state + (leaders * self.from_leaders[exits]).sum(-1) + self.bias[exits]

    def sharpen(self, logits: Tensor, exits: slice = ALL) -> Tensor:
        """The heads' logits [batch, exits, classes] at this rule's temperatures."""
        return logits * self.log_sharpness[exits, None].exp()


class Exits(nn.Module):
    """All that a checkpoint holds."""

    def __init__(self, steps: int, width: int, rank: int, classes: int) -> None:
        super().__init__()
        self.heads, self.gates = Heads(steps, width, rank, classes), Gates(steps, width)

    def gated(self, states: Tensor, logits: Tensor, exits: slice = ALL) -> tuple[Tensor, Tensor]:
        """This rule's logits [batch, exits, classes] and gate logits [batch, exits], from the heads' logits.

        `states` are those of all the exits so far.
        """
        gate_logits = self.gates(self.heads.standardise(states)[:, exits], leading_two(logits), exits)
        return self.gates.sharpen(logits, exits), gate_logits


def leading_two(logits: Tensor) -> Tensor:
    """How sure a head is, [..., 2]: its two highest probabilities, spread over −2 to 2."""
    return 4 * F.softmax(logits, -1).topk(2).values - 2


def low_rank(states: Tensor, down: Tensor, up: Tensor) -> Tensor:
    """States [batch, exits, width] through each exit's own [width, rank] and [rank, width]."""
    return (states.transpose(0, 1) @ down @ up).transpose(0, 1)
