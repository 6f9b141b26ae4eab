"""A large vocabulary, cut down to each step's leading classes and to exact figures of the whole."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting import Rule
from adaptviz.halting.stepping import Carry, Stepper, stacked_curves
from adaptviz.halting.thresholds import LEAST_PROBABILITY

MOST_CLASSES = 1000
"""A trace with positions and more classes than this keeps only the leading ones."""
KEEP = 8
_ROWS = 8
"""Positions worked on at a time: few enough for their probabilities to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Leading:
    """What a trace knows of a vocabulary of `size` classes, beside the leading log-probabilities."""

    size: int
    classes: Tensor
    """[steps, (positions), keep]: each leading class, as an index into the trace's answers"""
    rest: Tensor
    """[steps, (positions)]: the probability of all the other classes"""
    entropy: Tensor
    """[steps, (positions)]: as the `Entropy` rule defines it, over all classes"""
    kl: Tensor
    """[steps, (positions)]: as the `KL` rule defines it, over all classes"""

    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if name != "size"}

    def measures(self, log_probabilities: Tensor) -> dict[str, Tensor]:
        """What `halting.measures` would give of the whole logits."""
        y, guess = log_probabilities.exp(), self.classes[..., 0].long()
        patience = torch.ones_like(self.rest)
        for n in range(1, len(guess)):
            patience[n] += patience[n - 1] * (guess[n] == guess[n - 1])
        return {
            "guess": guess,
            "confidence": y[..., 0],
            "entropy": self.entropy,
            "margin": y[..., 0] - y[..., 1],
            "kl": self.kl,
            "patience": patience,
        }


class Condensed(NamedTuple):
    """Its `classes`, in the vocabulary and in the curves, are still numbered as in the whole logits."""

    log_probabilities: Tensor
    vocabulary: Leading
    curves: list[Carry]
    """For each of the rules that were run."""


def condense(
    steps: Iterable[Tensor], keep: int, steppers: Sequence[Stepper], outputs: Mapping[str, Tensor]
) -> Condensed:
    """Go once through each step's logits [(positions), classes], holding no more than two steps.

    The `steppers` are rules that need all classes, and so must run now or never. `outputs` are
    the gates and signals [steps, (positions)] that they read.
    """
    figures, before = [], None
    carries: list[Carry] = [{} for _ in steppers]
    histories: list[list[Carry]] = [[] for _ in steppers]
    for n, logits in enumerate(steps, 1):
        if before is None:
            before = torch.empty_like(logits)
        if logits.shape != before.shape:
            raise InputError(
                f"logits has shape {list(logits.shape)} at step {n}, and {list(before.shape)} before."
            )
        keep = min(keep, logits.shape[-1])
        figures.append(_figures(logits, before, keep, first=n == 1))
        for name, values in outputs.items():
            if len(values) < n:
                raise InputError(f"{name} has {len(values)} steps, and logits has more.")
        step = {name: values[None, n - 1] for name, values in outputs.items()} | {"logits": logits[None]}
        for i, stepper in enumerate(steppers):
            carries[i] = stepper.advance(carries[i], step, n)
            histories[i].append(_leading_part(carries[i], keep))
    if before is None:
        raise InputError("logits has no steps.")
    whole, curves = stacked_curves(figures, 0), [stacked_curves(history, 0) for history in histories]
    return Condensed(whole.pop("leading"), Leading(before.shape[-1], **whole), curves)


def _figures(logits: Tensor, before: Tensor, keep: int, *, first: bool) -> Carry:
    """One step's figures. `before` holds the last step's log-probabilities, and is given this step's."""
    size, parts = logits.shape[-1], []
    for rows, earlier in zip(
        logits.reshape(-1, size).split(_ROWS), before.view(-1, size).split(_ROWS), strict=True
    ):
        log_y = rows.log_softmax(-1)
        leading, classes = log_y.topk(keep)
        y = log_y.clamp_(min=math.log(LEAST_PROBABILITY)).exp()
        entropy = -(y * log_y).sum(-1) / math.log(size)
        if first:
            kl = torch.full_like(entropy, math.inf)
        else:
            kl = (earlier - log_y).mul_(earlier.exp_()).sum(-1).clamp(min=0)
        earlier.copy_(log_y)
        rest = y.scatter_(-1, classes, 0).sum(-1)
        parts.append({"leading": leading, "classes": classes, "rest": rest, "entropy": entropy, "kl": kl})
    joined = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
    return {name: value.view(logits.shape[:-1] + value.shape[1:]) for name, value in joined.items()}


def _leading_part(carry: Carry, keep: int) -> Carry:
    """Of the carry of a batch of one: its plain numbers, and its answer's leading classes."""
    answer, classes = carry["answer"][0].topk(keep)
    numbers = {
        name: value[0]
        for name, value in carry.items()
        if getattr(value, "shape", None) == carry["stop"].shape
    }
    return numbers | {"answer": answer, "classes": classes}


def renumbered(
    vocabulary: Leading, curves: Mapping[Any, Carry], more: Sequence[int] = ()
) -> tuple[Tensor, Leading, dict[Any, Carry]]:
    """The classes that occur, with `more`, in order; and the vocabulary and curves as indices into those."""
    occurring = [vocabulary.classes, *(rule["classes"] for rule in curves.values()), torch.tensor(more)]
    used = torch.cat([classes.flatten().long() for classes in occurring]).unique()

    def index(classes: Tensor) -> Tensor:
        return torch.searchsorted(used, classes.long().contiguous()).int()

    return (
        used,
        replace(vocabulary, classes=index(vocabulary.classes)),
        {name: rule | {"classes": index(rule["classes"])} for name, rule in curves.items()},
    )


def rules_to_run(rule: Rule) -> list[Rule]:
    """Of a rule and its variants, those that the leading classes could not replay."""
    return [one for one in (rule, *rule.variants().values()) if one.needs_all_classes]
