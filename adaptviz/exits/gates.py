"""Gates on exits, which learn by a rule's own loss from one recording of the exits' logits."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from adaptviz.halting import Rule
from adaptviz.training import Batch, train_recorded

RIVALS = 32
_SIGNS = 3


def _signs(logits: Tensor) -> Tensor:
    """How sure a step is, [..., 3]: its two highest probabilities, and the log of their ratio."""
    leaders = logits.log_softmax(-1).topk(2).values
    lead = (leaders[..., :1] - leaders[..., 1:]).clamp(max=12)
    return torch.cat(
        [4 * leaders.exp() - 2, lead / 2 - 1], -1
    )  # all of about one size, for one learning rate


class Gates(nn.Module):
    """For each step, a linear function of how sure it is."""

    def __init__(self, steps: int, bias: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(steps, _SIGNS))
        self.bias = nn.Parameter(torch.full([steps], bias))

    def forward(self, logits: Tensor, n: int) -> Tensor:
        """Gate logits [batch], from step `n`'s logits [batch, classes]."""
        return _signs(logits) @ self.weight[n - 1] + self.bias[n - 1]

    def all_steps(self, logits: Tensor) -> Tensor:
        """Gate logits [batch, steps], from logits [batch, steps, classes]."""
        return self.from_signs(_signs(logits))

    def from_signs(self, signs: Tensor) -> Tensor:
        """`all_steps`, from a `Contest`'s signs."""
        return (signs * self.weight).sum(-1) + self.bias


class Contest(NamedTuple):
    """What gates learn from: for each example, the few classes that have a chance at some step."""

    logits: Tensor
    """[examples, steps, classes]: the right class first, then its strongest rivals, then all others as one"""
    signs: Tensor
    """[examples, steps, 3]: what a gate reads, of all classes"""

    @classmethod
    def of(cls, logits: Tensor, labels: Tensor, rivals: int = RIVALS) -> Self:
        """From logits [examples, steps, classes] of exits that did not see the example, and the right classes."""
        log_y = logits.log_softmax(-1)
        strength = log_y.amax(1).scatter(1, labels[:, None], torch.inf)
        kept = (
            strength.topk(min(rivals + 1, strength.shape[1])).indices[:, None].expand(-1, logits.shape[1], -1)
        )
        parts = [log_y.gather(2, kept)]
        if kept.shape[2] < logits.shape[2]:
            parts.append(log_y.scatter(2, kept, -torch.inf).logsumexp(-1, keepdim=True))
        return cls(torch.cat(parts, -1).clamp(min=-1e4), _signs(logits))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The examples of several, in order."""
        return cls(*map(torch.cat, zip(*parts, strict=True)))


def fit_gates(rule: Rule, seen: Contest, *, seed: int = 0, updates: int | None = None) -> Gates:
    """Gates for `rule` at its cost. It takes about a second, so every rule and cost can share one `Contest`."""
    updates = updates or min(300, 80 + len(seen.logits) // 10)
    with torch.inference_mode(False):
        gates = Gates(seen.logits.shape[1], rule.open_gate_bias)

        def loss(batch: Batch, progress: float) -> Tensor:
            right = torch.zeros(len(batch["logits"]), dtype=torch.long)
            return rule.ramped(progress).loss(batch["logits"], gates.from_signs(batch["signs"]), right).mean()

        train_recorded(
            gates.parameters(), seen._asdict(), loss, updates=updates, batch_size=256, rate=0.1, seed=seed
        )
    return gates.requires_grad_(False)
