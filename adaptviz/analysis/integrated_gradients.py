"""Integrated Gradients (Sundararajan, Taly and Yan, 2017, arXiv 1703.01365) on a path with cliffs.

Between baseline and input a trained reasoner's attention jumps from object to object, and evenly
spaced points miss the jumps. So the path is cut into pieces, Captum integrates each, and the pieces
whose credit does not add up to their change in output are cut again.
"""

from collections.abc import Callable, Sequence

import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from adaptviz.core.capabilities import Probe
from adaptviz.halting.loop import Step, StepModel, record

Score = Callable[[Step], Tensor]
"""Recorded steps → the number to explain, [batch, steps]."""
POINTS = 2
"""Gauss–Legendre points on each piece."""
TOLERANCE = 0.02
"""A step is done when its pieces' errors add up to this share of its change, or of 1 if that is more."""


def integrate(
    network: StepModel,
    probe: Probe,
    score: Score,
    steps: Sequence[int],
    progress: Callable[[float], object] = lambda _: None,
) -> list[Tensor]:
    """Credit [len(steps), ...] for each of the probe's inputs."""

    def along(shares: Tensor) -> tuple[Tensor, ...]:
        ends = zip(probe.baselines, probe.inputs.values(), strict=True)
        return tuple(torch.lerp(base, x, shares.view(-1, *[1] * (x.ndim - 1))) for base, x in ends)

    def outputs(*inputs: Tensor, last: int = max(steps)) -> Tensor:
        return score(record(network, probe.start(*inputs), last))

    def measure(pieces: Tensor) -> list[Tensor]:
        """For rows of (step, from, to): the change in output, the error, and each input's credit."""
        targets, (shares, places) = pieces[:, 0].long() - 1, pieces[:, 1:].unique(return_inverse=True)
        last = int(targets.max()) + 1
        with torch.no_grad():
            change = outputs(*along(shares), last=last)[places, targets[:, None]].diff()[:, 0]
        explainer = IntegratedGradients(lambda *inputs: outputs(*inputs, last=last))
        found = explainer.attribute(along(pieces[:, 2]), along(pieces[:, 1]), targets, n_steps=POINTS)
        credit = [c.detach().float() for c in found]
        return [change, sum(c.flatten(1).sum(1) for c in credit) - change, *credit]

    fresh = _cut(torch.tensor([(n, 0.0, 1.0) for n in steps]), 6)
    table: list[Tensor] = []
    least, best = (
        torch.full([len(steps)], torch.inf),
        [x.new_zeros(len(steps), *x.shape[1:]) for x in probe.inputs.values()],
    )
    for done in range(1, probe.rounds + 1):
        # In order of step, since a batch of early steps need not run the late ones.
        parts = fresh[fresh[:, 0].argsort(stable=True)].split(probe.at_once // POINTS)
        rows = [table] * bool(table) + [[part, *measure(part)] for part in parts]
        table = [torch.cat(column) for column in zip(*rows, strict=True)]
        pieces, change, error, *credit = table
        progress(done / probe.rounds)
        owner = (pieces[:, 0] == torch.tensor(steps)[:, None]).float()  # [steps, pieces]
        allowed = TOLERANCE * (owner @ change).abs().clamp(min=1)
        missed = owner @ error.abs()
        for kept, found in zip(best, credit, strict=True):  # a new point may land on a spike and do worse
            kept[missed < least] = torch.tensordot(owner, found, 1)[missed < least]
        least, excess = least.minimum(missed), owner * error.abs() * (missed > allowed)[:, None]
        worst = (excess >= excess.topk(3).values[:, -1:]) & (excess > 0.2 * excess.amax(1, keepdim=True))
        if done == probe.rounds or not worst.any():
            break
        fresh, table = _cut(pieces[worst.any(0)], 3), [column[~worst.any(0)] for column in table]
    return best


def _cut(pieces: Tensor, parts: int) -> Tensor:
    edges = torch.lerp(pieces[:, 1:2], pieces[:, 2:], torch.linspace(0, 1, parts + 1))
    return torch.stack([pieces[:, :1].expand(-1, parts), edges[:, :-1], edges[:, 1:]], -1).flatten(0, 1)
