"""What mattered at each step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise, product
from typing import Any, Literal

import torch
from captum.attr import FeatureAblation
from torch import Tensor

from adaptviz.analysis.integrated_gradients import Score, integrate
from adaptviz.core.capabilities import Differentiable, Probe
from adaptviz.core.model import Input, Model
from adaptviz.core.pictures import Box, cover
from adaptviz.core.trace import Trace
from adaptviz.core.wrap import require_model
from adaptviz.errors import InputError
from adaptviz.halting.arrays import finite
from adaptviz.halting.loop import Step, StepModel, record

Target = Literal["answer", "contrast", "halting"]
Method = Literal["gradients", "ablation"]
Progress = Callable[[float], object]


@dataclass(frozen=True, kw_only=True)
class Attribution:
    """Signed credit at each of the N steps, in log-odds."""

    title: str
    poles: tuple[str, str]
    """What negative and positive credit speak for."""
    method: Method
    change: Tensor
    """[N]: the target at the input, less the target at the baseline. Without a baseline, the sum of all credit."""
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
    network: StepModel, probe: Probe, score: Score, method: Method, progress: Progress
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
    model: Model, trace: Trace, target: Target, against: str | None = None
) -> tuple[Score, str, tuple[str, str]]:
    """The number to explain, its title, and what its two signs mean."""
    if target == "halting":
        if trace.gate_logits is None:
            raise InputError(f"{trace.model} makes no decision to stop: it has no halting gate.")
        sign = 1 if trace.gate_meaning == "continue" else -1
        return lambda out: sign * out["gate_logits"], "Why it goes on or stops", ("stop", "go on")
    best, rival, chances = model.answer_class(trace, trace.answer), None, trace.probabilities
    title, other = f"Why “{trace.answer}”", "another answer"
    if target == "contrast":
        against = against or sorted(chances, key=lambda answer: -chances[answer])[1]
        if against not in chances or against == trace.answer:
            raise InputError(
                f"To contrast with “{trace.answer}”, name another of the model's answers, not “{against}”."
            )
        rival, title, other = (
            model.answer_class(trace, against),
            f"{title} and not “{against}”",
            f"“{against}”",
        )

    def log_odds(out: Step) -> Tensor:
        logits = out["logits"]
        if rival is not None:
            return logits[..., best] - logits[..., rival]
        return logits[..., best] - logits.index_fill(-1, torch.tensor(best), -torch.inf).logsumexp(-1)

    return log_odds, title, (other, f"“{trace.answer}”")


def methods(model: Model, trace: Trace) -> dict[str, tuple[Method, ...]]:
    """What credit can go to, `words` (with any objects) or `pixels`, and by which methods."""
    if trace.logits.ndim > 2:
        return {}
    probes = model.probes() if isinstance(model, Differentiable) else {}
    present = {
        "words": "question" in model.takes and bool(trace.words),
        "pixels": "picture" in model.takes and trace.picture is not None,
    }
    return {
        part: ("gradients", "ablation") if part in probes else ("ablation",)
        for part in present
        if present[part]
    }


def attribute(
    model: Model,
    trace: Trace,
    target: Target = "answer",
    *,
    method: Method | None = None,
    pixels: bool = False,
    against: str | None = None,
    progress: Progress = lambda _: None,
) -> Attribution:
    """Credit for every step of a trace that `model` made, over words and objects, or over pixels.

    `answer` explains the log-odds of the final answer in each step's own y_n; `contrast` those
    against the answer `against` (by default the runner-up); `halting` the gate's log-odds of going on.
    The method is Integrated Gradients where the model offers gradients, and otherwise ablation.
    """
    if target not in ("answer", "contrast", "halting") or method not in (None, "gradients", "ablation"):
        raise InputError("The target is answer, contrast or halting, and the method gradients or ablation.")
    offered = methods(require_model(model), trace)
    part = "pixels" if pixels or list(offered) == ["pixels"] else "words"
    if part not in offered:
        raise InputError(f"Attribution needs a trace with one answer, and with {part} that the model takes.")
    method = method or offered[part][0]
    if method not in offered[part]:
        raise InputError(f'{model.name} offers no gradients for {part}. Use the method "ablation".')
    score, title, poles = target_score(model, trace, target, against)
    result = partial(Attribution, title=title, poles=poles, method=method)
    if isinstance(model, Differentiable) and part in model.probes():
        probe = model.probes()[part](trace)
        credit, change, error = explain(model, probe, score, method, progress)
        return result(change=change, error=error, frame=probe.frame, **_by_part(credit, probe))
    if part == "words":
        words = _word_credit(model, trace, score, progress)
        return result(change=words.sum(1), error=None, words=words)
    regions = _region_credit(model, trace, score, progress)
    assert trace.picture
    return result(change=regions.sum((1, 2)), error=None, pixels=regions, frame=(0, 0, *trace.picture.size))


def _by_part(credit: dict[str, Tensor], probe: Probe) -> dict[str, Any]:
    """Summed over each word's embedding, each attribute's features and each pixel's channels."""
    if "pixels" in credit:
        return {"pixels": credit["pixels"].sum(1) if credit["pixels"].ndim == 4 else credit["pixels"]}
    attributes = {name: credit["objects"][..., columns].sum(-1) for name, columns in probe.attributes.items()}
    return {"words": credit["words"].sum(-1), "attributes": attributes}


# For a model that offers no probe: leave out one word, or cover one region, and run it again.


def _drops(
    model: Model, trace: Trace, altered: Iterator[Input], count: int, score: Score, progress: Progress
) -> Tensor:
    """[N, count]: how much the score falls from the trace's own input to each altered one."""
    whole = model.recall(trace), model.read(trace.question)
    scores: list[Tensor] = []
    for batch in model.batches(chain([whole, whole], altered)):
        scores.extend(finite(score(model.run(batch))))  # infinity less infinity would be NaN
        progress(len(scores) / (count + 2))
    first, again, *others = scores
    if not first.allclose(again, rtol=1e-2, atol=1e-2):
        raise InputError(
            f"{model.name} gave two results for one input, so differences would be noise. Call .eval() on its modules."
        )
    return (first - torch.stack(others)).T.clone()


def _word_credit(model: Model, trace: Trace, score: Score, progress: Progress) -> Tensor:
    """[N, words]"""
    if len(trace.words) < 2:
        raise InputError("Leaving out a word needs a question of at least two.")
    perception, words = model.recall(trace), trace.words
    shorter = ((perception, model.read(model.join(words[:i] + words[i + 1 :]))) for i in range(len(words)))
    return _drops(model, trace, shorter, len(words), score, progress)


def _region_credit(model: Model, trace: Trace, score: Score, progress: Progress) -> Tensor:
    """[N, rows, columns], over the whole picture."""
    if (picture := trace.picture) is None:
        raise InputError("This trace has no picture.")
    wording, side = model.read(trace.question), model.regions
    across, down = (list(pairwise(i * length / side for i in range(side + 1))) for length in picture.size)
    boxes: list[Box] = [(left, top, right, bottom) for (top, bottom), (left, right) in product(down, across)]
    covered = ((model.see(cover(picture, box)), wording) for box in boxes)
    return _drops(model, trace, covered, len(boxes), score, progress).reshape(-1, side, side)
