"""Whether attention points at what matters."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from adaptviz.analysis.attribution import target_score
from adaptviz.analysis.integrated_gradients import integrate
from adaptviz.core.capabilities import Differentiable, EditsObjects
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError

RANDOM_ORDERS = 8


class Deletion(NamedTuple):
    curves: dict[str, list[float]]
    """For each order, the answer's probability with its first 0, 1, 2 … objects removed."""
    agreement: float | None
    """The rank correlation of attention with the size of attribution, over the objects."""


def can_delete(model: Model, trace: Trace) -> bool:
    """Whether `deletion` applies."""
    return isinstance(model, EditsObjects) and isinstance(model, Differentiable) and bool(trace.objects)


def deletion(model: Model, trace: Trace) -> Deletion:
    """Remove objects by attention up to the stop, by attribution at the stop, and at random."""
    if not can_delete(model, trace):
        raise InputError("Deletion curves need a model that attends over objects, and at least one object.")
    assert (
        isinstance(model, Differentiable)
        and isinstance(model, EditsObjects)
        and trace.image_attention is not None
    )
    probe = model.probes()["words"](trace)
    _, credit = integrate(model, probe, target_score(model, trace, "answer")[0], [trace.steps])
    weights = {"attention": trace.image_attention[: trace.steps].sum(0), "attribution": credit[0].sum(-1)}
    count, rng = len(trace.objects), torch.Generator().manual_seed(0)
    orders = [w.argsort(descending=True, stable=True) for w in weights.values()]
    orders += [torch.randperm(count, generator=rng) for _ in range(RANDOM_ORDERS)]
    wording = model.read(trace.question)
    scenes = [
        model.perceive_objects([trace.objects[i] for i in order[k:]])
        for order in orders
        for k in range(count + 1)
    ]
    out = model.run([(scene, wording) for scene in scenes])
    verdict = trace.rule.replay(out["logits"], out["gate_logits"], torch.full([len(scenes)], trace.key))
    kept = verdict.probabilities[:, trace.answers.index(trace.answer)].view(len(orders), count + 1)
    ranks = pd.DataFrame({name: w.abs().numpy() for name, w in weights.items()}).rank()
    agreement = float(np.corrcoef(ranks.T)[0, 1]) if (ranks.nunique() > 1).all() else None
    return Deletion(
        {"attention": kept[0].tolist(), "attribution": kept[1].tolist(), "random": kept[2:].mean(0).tolist()},
        agreement,
    )
