"""An output of the reasoner that says when a phrase such as "the red cube" fits no object, or several.

Shapes: B batch, N steps, O objects, D width.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SOUND, ABSENT, AMBIGUOUS = range(3)
LEADERS = 4
LOWEST_SCORE = -30.0


class ReferenceCheck(nn.Module):
    """A step's control says whether it looks for one object, and its scores how many it found."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.role = nn.Linear(width, 32)
        self.verdict = nn.Sequential(nn.Linear(32 + 2 * LEADERS, 48), nn.SiLU(), nn.Linear(48, 3))
        with torch.no_grad():
            self.verdict[-1].get_parameter("bias")[SOUND] = 3.0

    def forward(self, control: Tensor, scores: Tensor) -> Tensor:
        """Log-probabilities [B, N, 3], from controls [B, N, D] and object scores [B, N, O].

        Column SOUND is that no step up to this one has found a fault. The other two are that this
        step is the first to find one, of that kind.
        """
        best = leading_scores(scores)
        facts = torch.cat([F.silu(self.role(control)), (best / 2).tanh(), best / 10], -1)
        here = self.verdict(facts).float().log_softmax(-1)
        sound_before = here[..., SOUND].cumsum(1) - here[..., SOUND]
        chances: Tensor = here + sound_before[..., None]
        return chances


def leading_scores(scores: Tensor) -> Tensor:
    """The highest few of [..., O], the same however many padded objects there are."""
    return F.pad(scores, (0, LEADERS), value=LOWEST_SCORE).topk(LEADERS).values.clamp(min=LOWEST_SCORE)


def verdicts(by_step: Tensor, late_penalty: float = 0.0) -> Tensor:
    """Log-probabilities [B, 3] for whole questions, from the check's [B, N, 3].

    In training, `late_penalty` is taken off for each step, so that a fault is named where it first shows.
    """
    lateness = late_penalty * torch.arange(by_step.shape[1], device=by_step.device)[:, None]
    return torch.cat([by_step[:, -1, :1], (by_step[..., 1:] - lateness).logsumexp(1)], -1)
