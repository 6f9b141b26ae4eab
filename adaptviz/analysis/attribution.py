"""What mattered at each step, by Captum."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import torch
from captum.attr import FeatureAblation
from torch import Tensor

from adaptviz.analysis import probes
from adaptviz.analysis.integration import Score, integrate
from adaptviz.analysis.probes import Probe
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting.loop import StepModel, record
from adaptviz.networks.object_model import WORLDS
from adaptviz.tasks.clevr.framing import Box

Target = Literal["answer", "contrast", "halting"]
Method = Literal["gradients", "ablation"]


@dataclass(frozen=True, kw_only=True)
class Attribution:
    """Signed credit at each of the N steps, in log-odds."""

    title: str
    poles: tuple[str, str]
    """What negative and positive credit speak for."""
    method: Method
    change: Tensor
    """[N]: the target at the input, less the target at the baseline"""
    error: Tensor | None
    """[N]: the sum of all credit, less `change`. Only Integrated Gradients promises it is small."""
    words: Tensor | None = None  # [N, words]
    attributes: dict[str, Tensor] = field(default_factory=dict)  # each [N, objects]
    pixels: Tensor | None = None  # [N, rows, columns]
    frame: Box | None = None

    @property
    def objects(self) -> Tensor | None:
        """[N, objects]: the sum over each object's attributes"""
        return torch.stack(list(self.attributes.values())).sum(0) if self.attributes else None


def explain(
    network: StepModel, probe: Probe, score: Score, method: Method, progress: Callable[[float], object]
) -> tuple[dict[str, Tensor], Tensor, Tensor | None]:
    """Credit [N, ...] for each of the probe's inputs, the change [N], and the error [N] if known."""
    inputs, last = tuple(probe.inputs.values()), network.max_steps
    count, done = int(max(g.max() for g in probe.groups)) + 4, 0

    @torch.no_grad()
    def every_step(*inputs: Tensor) -> Tensor:
        nonlocal done
        done += len(inputs[0])
        if method == "ablation":
            progress(min(1.0, done / count))
        return score(record(network, probe.start(*inputs)))

    change = (every_step(*inputs) - every_step(*probe.baselines))[0]
    if method == "ablation":
        drops = FeatureAblation(every_step).attribute(
            inputs, probe.baselines, feature_mask=probe.groups, perturbations_per_eval=probe.at_once
        )
        # Captum gives a group's drop to each of its entries. Shared out, they sum to it.
        credit = [drop / g.flatten().bincount()[g] for drop, g in zip(drops, probe.groups, strict=True)]
        return dict(zip(probe.inputs, credit, strict=True)), change, None
    credit = integrate(network, probe, score, range(1, last + 1), progress)
    return (
        dict(zip(probe.inputs, credit, strict=True)),
        change,
        sum(c.flatten(1).sum(1) for c in credit) - change,
    )


def target_score(
    trace: Trace, target: Target, against: str | None = None
) -> tuple[Score, str, tuple[str, str]]:
    """The number to explain, its title, and what its two signs mean."""
    if target == "halting":
        if not trace.rule.needs_gates:
            raise InputError(f"{trace.model} makes no decision to stop: it has no halting gate.")
        sign = 1 if trace.rule.name == "dact" else -1
        return lambda out: sign * out["gate_logits"], "Why it goes on or stops", ("stop", "go on")
    best, chances = trace.answers.index(trace.answer), trace.probabilities
    rivals = [i for i in range(len(trace.answers)) if i != best]
    title, other = f"Why “{trace.answer}”", "another answer"
    if target == "contrast":
        against = against or sorted(chances, key=lambda answer: -chances[answer])[1]
        if against not in chances or against == trace.answer:
            raise InputError(
                f"To contrast with “{trace.answer}”, name another of the model's answers, not “{against}”."
            )
        rivals, title, other = [trace.answers.index(against)], f"{title} and not “{against}”", f"“{against}”"
    return (
        lambda out: out["logits"][..., best] - out["logits"][..., rivals].logsumexp(-1),
        title,
        (other, f"“{trace.answer}”"),
    )


def attribute(
    model: Model,
    trace: Trace,
    target: Target = "answer",
    *,
    method: Method = "gradients",
    pixels: bool = False,
    against: str | None = None,
    progress: Callable[[float], object] = lambda _: None,
) -> Attribution:
    """Credit for every step of a trace that `model` made, over words and objects, or over pixels.

    `answer` explains the log-odds of the final answer in each step's own y_n; `contrast` those
    against the answer `against` (by default the runner-up); `halting` the gate's log-odds of going on.
    """
    if target not in ("answer", "contrast", "halting") or method not in ("gradients", "ablation"):
        raise InputError("The target is answer, contrast or halting, and the method gradients or ablation.")
    if model.kind == "grid" or (pixels and model.kind == "photo"):
        raise InputError(
            "Attribution covers words and objects for CLEVR and photo models, and pixels for CLEVR and digit models."
        )
    make = (
        probes.digit_pixels
        if model.kind == "digits"
        else probes.clevr_pixels
        if pixels
        else probes.words_and_objects
    )
    probe, (score, title, poles) = make(model, trace), target_score(trace, target, against)
    credit, change, error = explain(model.network, probe, score, method, progress)
    result = Attribution(title=title, poles=poles, method=method, change=change, error=error)
    if "pixels" in credit:
        heat = credit["pixels"].sum(1) if credit["pixels"].ndim == 4 else credit["pixels"]
        return replace(result, pixels=heat, frame=probe.frame)
    world = WORLDS[model.kind]
    columns = {**world.columns, "position": slice(-world.domain.geometry, None)}
    attributes = {name: credit["objects"][..., part].sum(-1) for name, part in columns.items()}
    return replace(result, words=credit["words"].sum(-1), attributes=attributes)
