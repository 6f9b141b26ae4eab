"""What the rules' losses share: labels as people have them, and positions."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting.arrays import all_logits, each_step, finite, tensor_of

Loss = TypeVar("Loss", bound=Callable[..., Tensor])
IGNORED = -100
"""The label of an example or a position that has none, as in PyTorch's cross-entropy."""


def label_log_probabilities(logits: Tensor, labels: Tensor) -> Tensor:
    """log y_n[label], [batch, N]."""
    return logits.log_softmax(-1).take_along_dim(labels[:, None, None], -1)[..., 0]


def step_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy at every step, [batch, N]."""
    return -label_log_probabilities(logits, labels)


def class_numbers(labels: Tensor, logits: Tensor) -> Tensor:
    """Labels [batch, (positions)] as int64, for logits [batch, N, (positions), classes].

    They may come as whole floats, as booleans, one-hot, or with a last axis of 1.
    """
    shape, classes = (len(logits), *logits.shape[2:-1]), logits.shape[-1]
    labels = tensor_of("labels", labels, logits.device)
    if labels.shape == (*shape, 1):
        labels = labels[..., 0]
    elif labels.shape == (*shape, classes):
        if not (((labels == 0) | (labels == 1)).all() and (labels.sum(-1) == 1).all()):
            raise InputError("Labels with a value for each class must be one-hot.")
        labels = labels.long().argmax(-1)
    if labels.shape != shape:
        raise InputError(f"The labels have shape {list(labels.shape)}, and the logits need {list(shape)}.")
    numbers = labels.long()
    wrong = (numbers != labels) | (numbers >= classes) | ((numbers < 0) & (numbers != IGNORED))
    if wrong.any():
        raise InputError(
            f"The label {labels[wrong][0].item():g} is not a class from 0 to {classes - 1}, or {IGNORED} for none."
        )
    return numbers


def per_position(loss: Loss) -> Loss:
    """Let a loss of logits [batch, N, classes] take [batch, N, positions, classes] too.

    The gates are then [batch, N] or [batch, N, positions], and the labels [batch, positions]. An
    example's loss is the mean over its labelled positions, and 0 if it has no label.
    """

    @wraps(loss)
    def of_examples(rule: Any, logits: Tensor, gates: Tensor | None, labels: Tensor) -> Tensor:
        if gates is None and rule.needs_gates:
            raise InputError(f"{rule.label} needs gate_logits.")
        logits = finite(all_logits(logits))
        labels = class_numbers(labels, logits)
        known = labels != IGNORED
        gates = (
            logits.new_zeros(logits.shape[:2])
            if gates is None
            else finite(each_step("gate_logits", gates, logits))
        )
        if gates.ndim < logits.ndim - 1:
            gates = gates[..., None].expand(logits.shape[:-1])
        # What has no label is often padding, whose outputs may be NaN.
        logits, gates = logits.where(known[:, None, ..., None], 0), gates.where(known[:, None], 0)
        if logits.ndim == 3:
            return loss(rule, logits, gates, labels.clamp(min=0)) * known
        rows = (values.transpose(1, 2).flatten(0, 1) for values in (logits, gates))
        losses = loss(rule, *rows, labels.clamp(min=0).flatten()).view_as(labels)
        return (losses * known).sum(1) / known.sum(1).clamp(min=1)

    return cast(Loss, of_examples)
