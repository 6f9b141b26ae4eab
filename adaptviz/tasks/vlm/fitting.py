"""Fitting heads and gates to cached states. The frozen model's layers never run here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.halting import Rule
from adaptviz.tasks.vlm.backbone import Backbone
from adaptviz.tasks.vlm.exits import Gates, Heads, leading_two, low_rank
from adaptviz.tasks.vlm.vocabulary import merge_forms

BATCH = 128
RIDGE = 100.0
RIDGE_RANK, CORRECTION_RANK = 96, 32
RIVALS = 96
IMITATION = 0.1
"""The weight of the full model's own answer beside a known one."""


@dataclass(frozen=True)
class Rows:
    """Questions as the exits see them."""

    states: Tensor
    """[questions, steps, width]"""
    labels: Tensor
    """[questions]: the class that the answer begins with; the full model's own where none is known"""
    known: Tensor
    """[questions]: whether the label is a real answer"""
    whole: Tensor
    """[questions]: whether the answer is that one token"""
    picture: Tensor
    """[questions]: its picture's number"""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Tensor) -> "Rows":
        return replace(self, **{name: value[index] for name, value in vars(self).items()})


class Shortlist:
    """The classes that training's softmax runs over: the answers, and the full model's near misses."""

    def __init__(self, backbone: Backbone, classes: Tensor) -> None:
        self.backbone, self.classes = backbone, classes.unique()
        forms = backbone.vocabulary.forms[self.classes]
        self.tokens = forms[forms >= 0].unique()
        self.forms = torch.where(forms >= 0, torch.searchsorted(self.tokens, forms), -1)

    def logits(self, guesses: Tensor) -> Tensor:
        """[..., shortlist] from guesses at the last layer's state [..., width]."""
        return merge_forms(self.backbone.token_logits(guesses, self.tokens), self.forms)

    def index(self, labels: Tensor) -> Tensor:
        """Where these classes stand in the shortlist."""
        return torch.searchsorted(self.classes, labels)


def _answer_loss(guesses: Tensor, rows: Rows, shortlist: Shortlist) -> Tensor:
    """The mean cross-entropy of all exits' guesses [questions, steps, width]."""
    log_y = shortlist.logits(guesses).log_softmax(-1)
    target = shortlist.logits(rows.states[:, -1]).softmax(-1)
    answer = F.one_hot(shortlist.index(rows.labels), target.shape[1])
    target = torch.where(rows.known[:, None], answer + IMITATION * target, target)
    return -(log_y.mean(1) * target).sum(-1).mean()


def fit_heads(rows: Rows, shortlist: Shortlist, epochs: float) -> Heads:
    """A ridge map to the last layer's state, then a correction trained on the answer at every exit."""
    _, steps, width = rows.states.shape
    rank = min(RIDGE_RANK, width)
    heads = Heads(steps, width, rank + CORRECTION_RANK, len(shortlist.backbone.vocabulary))
    heads.requires_grad_(False)
    _fit_ridge(heads, rows.states, rank)
    down = (torch.randn(steps, width, CORRECTION_RANK) / width**0.5).requires_grad_()
    up = torch.zeros(steps, CORRECTION_RANK, width, requires_grad=True)

    def loss(index: Tensor, _: float) -> Tensor:
        batch = rows[index]
        correction = low_rank(F.dropout(heads.standardise(batch.states), 0.2), down, up)
        return _answer_loss(heads(batch.states) + correction, batch, shortlist)

    _descend([down, up], loss, len(rows), epochs, rate=1e-3)
    heads.down[..., rank:], heads.up[:, rank:] = down.detach(), up.detach()
    answered = rows[rows.known]
    begun, ended = (
        torch.bincount(labels, minlength=len(heads.whole))
        for labels in (answered.labels, answered.labels[answered.whole])
    )
    heads.whole[:] = (ended >= 2) & (ended >= 0.8 * begun)
    return heads


def _fit_ridge(heads: Heads, states: Tensor, rank: int) -> None:
    heads.mean[:], heads.spread[:] = states.mean(0), states.std(0) + 1e-4
    heads.bias[:] = heads.mean[-1]
    target = states[:, -1] - heads.mean[-1]
    for n, standard in enumerate(heads.standardise(states).unbind(1)):
        # Each number's own slope comes first. It carries words that no training answer holds.
        heads.scale[n] = (standard * target).sum(0) / (len(target) - 1)
        gram = standard.T @ standard
        rest = standard.T @ (target - standard * heads.scale[n])
        weights = torch.linalg.solve(gram + RIDGE * torch.eye(len(gram)), rest)
        directions = torch.linalg.eigh(weights.T @ gram @ weights).eigenvectors[:, -rank:]
        heads.down[n, :, :rank], heads.up[n, :rank] = weights @ directions, directions.T


def unseen_guesses(rows: Rows, shortlist: Shortlist, epochs: float, folds: int = 3) -> Tensor:
    """Each question's guesses [questions, steps, width], by heads that never saw its picture.

    On their own training questions early exits look better than they are, and gates would stop too soon.
    """
    guesses, fold = torch.empty_like(rows.states), rows.picture.unique(return_inverse=True)[1] % folds
    for left_out in range(folds):
        heads = fit_heads(rows[fold != left_out], shortlist, epochs)
        guesses[fold == left_out] = heads(rows.states[fold == left_out])
    return guesses


def fit_mix(guesses: Tensor, rows: Rows, shortlist: Shortlist, epochs: float) -> Tensor:
    """[steps, steps]: the weight of each exit's own guess at that exit and later ones, from `unseen_guesses`."""
    mix = torch.eye(guesses.shape[1], requires_grad=True)

    def loss(index: Tensor, _: float) -> Tensor:
        return _answer_loss(mix.tril() @ guesses[index], rows[index], shortlist)

    _descend([mix], loss, len(rows), epochs, rate=3e-2)
    return mix.detach().tril()


class Contest(NamedTuple):
    """What the gates learn from: for each question, the few classes that have a chance at some exit."""

    logits: Tensor
    """[questions, steps, classes]: the right class, its strongest rivals, and all others as one"""
    leaders: Tensor
    """[questions, steps, 2]: `leading_two` of all classes"""


def contest(guesses: Tensor, labels: Tensor, shortlist: Shortlist) -> Contest:
    """From guesses [questions, steps, width] and each question's right class."""
    logits, leaders = [], []
    for part, right in zip(guesses.split(BATCH), shortlist.index(labels).split(BATCH), strict=True):
        log_y = shortlist.logits(part).log_softmax(-1)
        strength = log_y.amax(1).scatter(1, right[:, None], torch.inf)
        kept = (
            strength.topk(min(RIVALS, strength.shape[1] - 1)).indices[:, None].expand(-1, part.shape[1], -1)
        )
        others = log_y.scatter(2, kept, -torch.inf).logsumexp(-1, keepdim=True)
        logits.append(torch.cat([log_y.gather(2, kept), others], -1))
        leaders.append(leading_two(log_y))
    return Contest(torch.cat(logits), torch.cat(leaders))


def fit_gates(rule: Rule, standard: Tensor, classes: Contest, epochs: float) -> Gates:
    """Train on the rule's own loss, from standardised states [questions, steps, width]."""
    gates = Gates(standard.shape[1], standard.shape[2], rule.open_gate_bias)

    def loss(index: Tensor, progress: float) -> Tensor:
        gate_logits = gates(F.dropout(standard[index], 0.2), classes.leaders[index])
        logits, right = gates.sharpen(classes.logits[index]), torch.zeros_like(index)
        return rule.ramped(progress).loss(logits, gate_logits, right).mean()

    _descend(gates.parameters(), loss, len(standard), epochs, rate=3e-2)
    return gates.requires_grad_(False)


def _descend(
    parameters: Iterable[Tensor],
    loss: Callable[[Tensor, float], Tensor],
    rows: int,
    epochs: float,
    rate: float,
) -> None:
    """AdamW with a linear decay. `loss` gets a batch's row numbers and the share of training done."""
    updates = max(2, round(epochs * rows / BATCH))
    optimizer = torch.optim.AdamW(parameters, rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, updates)
    order = torch.cat([torch.randperm(rows) for _ in range(updates * BATCH // rows + 1)])
    for update, index in enumerate(order.split(BATCH)[:updates]):
        optimizer.zero_grad()
        loss(index, update / updates).backward()
        optimizer.step()
        schedule.step()
