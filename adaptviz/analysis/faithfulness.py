"""Whether attention points at what matters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from adaptviz.analysis.attribution import target_score
from adaptviz.analysis.integration import integrate
from adaptviz.analysis.probes import words_and_objects
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.halting.loop import record
from adaptviz.networks.programs import members

RANDOM_ORDERS = 8


class Deletion(NamedTuple):
    curves: dict[str, list[float]]
    """For each order, the answer's probability with its first 0, 1, 2 … objects removed."""
    agreement: float | None
    """The rank correlation of attention with the size of attribution, over the objects."""


def deletion(model: Model, trace: Trace) -> Deletion:
    """Remove objects by attention up to the stop, by attribution at the stop, and at random."""
    probe = words_and_objects(model, trace)
    assert trace.image_attention is not None
    _, credit = integrate(model.network, probe, target_score(trace, "answer")[0], [trace.steps])
    weights = {"attention": trace.image_attention[: trace.steps].sum(0), "attribution": credit[0].sum(-1)}
    count, rng = len(trace.objects), torch.Generator().manual_seed(0)
    orders = [w.argsort(descending=True, stable=True) for w in weights.values()]
    orders += [torch.randperm(count, generator=rng) for _ in range(RANDOM_ORDERS)]
    features, ids = probe.inputs["objects"][0].numpy(), model.vocabulary.encode(trace.words)
    scenes = [features[order[k:].numpy()] for order in orders for k in range(count + 1)]
    with torch.no_grad():
        out = record(model.network, model.start(scenes, [ids] * len(scenes)))
    verdict = trace.rule.replay(out["logits"], out["gate_logits"], torch.full([len(scenes)], trace.key))
    kept = verdict.probabilities[:, trace.answers.index(trace.answer)].view(len(orders), count + 1)
    ranks = pd.DataFrame({name: w.abs().numpy() for name, w in weights.items()}).rank()
    agreement = float(np.corrcoef(ranks.T)[0, 1]) if (ranks.nunique() > 1).all() else None
    return Deletion(
        {"attention": kept[0].tolist(), "attribution": kept[1].tolist(), "random": kept[2:].mean(0).tolist()},
        agreement,
    )


def program_match(trace: Trace, sets: Sequence[int]) -> Tensor:
    """[steps taken, sets]: the overlap of each step's attention with each non-empty program set.

    A set counts as even attention over its members. Overlap is the mass that two maps share, 0 to 1.
    """
    assert trace.image_attention is not None
    ideal = torch.zeros(len(sets), len(trace.objects))
    for row, mask in zip(ideal, sets, strict=True):
        row[members(mask)] = 1 / mask.bit_count()
    return torch.minimum(trace.image_attention[: trace.steps, None], ideal).sum(-1)
