"""Exits: linear maps from a block's features to what the network will end up with, fitted in closed form."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz.training import Batch, train_recorded

Features = Sequence[Tensor]
"""For each exit, [examples, width]. The widths may differ."""
RIDGES = (3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4, 3e4)
"""The penalties among which leave-one-out chooses."""


class Exit(nn.Module):
    """Standardised features through a map of low rank.

    With `slope`, each of the first `outputs` features also goes straight to its own output. That suits a
    map into a later state of the same network: it carries what no fitted example held.
    """

    mean: Tensor
    spread: Tensor
    down: Tensor
    up: Tensor
    bias: Tensor
    scale: Tensor | None

    def __init__(self, width: int, outputs: int, rank: int, slope: bool = False) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.register_buffer("down", torch.zeros(width, rank))
        self.register_buffer("up", torch.zeros(rank, outputs))
        self.register_buffer("bias", torch.zeros(outputs))
        self.register_buffer("scale", torch.zeros(outputs) if slope else None)

    def standardise(self, features: Tensor) -> Tensor:
        """With mean 0 and variance 1 on the examples that it was fitted on."""
        return (features - self.mean) / self.spread

    def forward(self, features: Tensor) -> Tensor:
        """[batch, width] → [batch, outputs]"""
        standard = self.standardise(features)
        guess = torch.addmm(self.bias, standard @ self.down, self.up)
        return guess if self.scale is None else guess + standard[:, : len(self.scale)] * self.scale


class Exits(nn.Module):
    """An exit after every step but the last, which is the network's own."""

    temperature: Tensor
    """[steps]: what each step's logits are divided by"""

    def __init__(self, exits: Sequence[Exit]) -> None:
        super().__init__()
        self.each = nn.ModuleList(exits)
        self.register_buffer("temperature", torch.ones(len(exits) + 1))

    @classmethod
    def restored(cls, weights: Mapping[str, Tensor]) -> Self:
        """From their state dict."""
        shapes = [
            (weights[f"each.{n}.down"], weights[f"each.{n}.up"])
            for n in range(len(weights["temperature"]) - 1)
        ]
        exits = cls([Exit(len(down), up.shape[1], len(up), "each.0.scale" in weights) for down, up in shapes])
        exits.load_state_dict(weights)
        return exits

    def __len__(self) -> int:
        return len(self.each)

    def __getitem__(self, index: int) -> Exit:
        chosen = self.each[index]
        assert isinstance(chosen, Exit)
        return chosen

    def forward(self, features: Features) -> Tensor:
        """All exits' guesses, [examples, exits, outputs]."""
        return torch.stack([exit(own.float()) for exit, own in zip(self.each, features, strict=True)], 1)


def fit_exits(
    features: Features,
    target: Tensor,
    *,
    ridge: float | Sequence[float] | None = None,
    rank: int | Sequence[int] | None = None,
    slope: bool = False,
) -> Exits:
    """Ridge maps to `target` [examples, outputs]: the network's logits, or a state that its frozen head reads.

    `ridge` and `rank` are one number, or one for each exit. By default `best_ridges` chooses, and the rank is full.
    """
    ridge = best_ridges(features, target) if ridge is None else ridge
    ridges = ridge if isinstance(ridge, Sequence) else [ridge] * len(features)
    ranks = rank if isinstance(rank, Sequence) else [rank or target.shape[1]] * len(features)
    settings = zip(features, ridges, ranks, strict=True)
    return Exits(
        [_fit_exit(own.float(), target.float(), penalty, kept, slope) for own, penalty, kept in settings]
    )


def _fit_exit(features: Tensor, target: Tensor, ridge: float, rank: int, slope: bool) -> Exit:
    width, outputs = features.shape[1], target.shape[1]
    rank = min(rank, width, outputs, len(features))
    exit = Exit(width, outputs, rank, slope)
    exit.mean, exit.spread, exit.bias = features.mean(0), _spread(features), target.mean(0)
    standard, rest = exit.standardise(features), target - exit.bias
    if slope:
        exit.scale = (standard[:, :outputs] * rest).mean(0)
        rest = rest - standard[:, :outputs] * exit.scale
    if len(features) < width:  # the same solution, from the smaller of the two Gram matrices
        weights = standard.T @ torch.linalg.solve(standard @ standard.T + ridge * torch.eye(len(rest)), rest)
    else:
        weights = torch.linalg.solve(standard.T @ standard + ridge * torch.eye(width), standard.T @ rest)
    # Reduced-rank regression: keep the directions in which the fitted values vary most.
    directions = torch.linalg.svd(standard @ weights, full_matrices=False).Vh[:rank].T
    exit.down, exit.up = weights @ directions, directions.T.contiguous()
    return exit


def _spread(features: Tensor) -> Tensor:
    """A feature that hardly varied here, such as a dead channel, must not be blown up when it does."""
    spread = features.std(0, correction=0)
    return spread.clamp(min=max(0.05 * spread.mean().item(), 1e-4))


def best_ridges(features: Features, target: Tensor) -> list[float]:
    """For each exit, the penalty with the least squared error on an example that is left out."""
    rest, best = target.float() - target.float().mean(0), []
    for own in features:
        standard = (own.float() - own.float().mean(0)) / _spread(own.float())
        if len(standard) < standard.shape[1]:
            strengths, axes = torch.linalg.eigh(standard @ standard.T)
            turned = axes * strengths.clamp(min=0).sqrt()
        else:
            strengths, axes = torch.linalg.eigh(standard.T @ standard)
            turned = standard @ axes
        projected, errors = turned.T @ rest, []
        for ridge in RIDGES:
            shrunk = turned / (strengths + ridge)
            leverage = (shrunk * turned).sum(1, keepdim=True) + 1 / len(rest)
            errors.append(((rest - shrunk @ projected) / (1 - leverage)).square().mean())
        best.append(RIDGES[int(torch.stack(errors).nan_to_num(torch.inf).argmin())])
    return best


def correct_exits(
    exits: Exits,
    features: Features,
    loss: Callable[[Tensor, Tensor], Tensor],
    *,
    rank: int = 16,
    updates: int = 200,
    batch_size: int = 96,
    rate: float = 1e-3,
    dropout: float = 0.2,
    seed: int = 0,
) -> Exits:
    """`exits` with a further map of this rank each, trained on `loss(guesses [batch, exits, outputs], rows)`."""
    corrected = Exits.restored(exits.state_dict())
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        downs = [(torch.randn(own.shape[1], rank) / own.shape[1] ** 0.5).requires_grad_() for own in features]
        ups = torch.zeros(len(exits), rank, len(exits[0].bias), requires_grad=True)

        def batch_loss(batch: Batch, _: float) -> Tensor:
            chosen = [own[batch["rows"]].float() for own in features]
            dropped = [F.dropout(exits[n].standardise(own), dropout) for n, own in enumerate(chosen)]
            corrections = torch.stack([x @ downs[n] @ ups[n] for n, x in enumerate(dropped)], 1)
            return loss(exits(chosen) + corrections, batch["rows"])

        rows = {"rows": torch.arange(len(features[0]))}
        train_recorded(
            [*downs, ups], rows, batch_loss, updates=updates, batch_size=batch_size, rate=rate, seed=seed
        )
    for n, (down, up) in enumerate(zip(downs, ups, strict=True)):
        corrected[n].down = torch.cat([exits[n].down, down.detach()], 1)
        corrected[n].up = torch.cat([exits[n].up, up.detach()])
    return corrected


def folds_of(clusters: Tensor, folds: int = 4) -> Tensor:
    """Each example's fold, from 0. The examples of one cluster share theirs."""
    numbers: Tensor = clusters.unique(return_inverse=True)[1]
    return torch.randperm(int(numbers.max()) + 1, generator=torch.Generator().manual_seed(0))[numbers] % folds


def out_of_fold(
    fit: Callable[[Tensor], Exits], features: Features, clusters: Tensor | None = None, folds: int = 4
) -> Tensor:
    """Each example's guesses [examples, exits, outputs], by exits that `fit(rows)` made without its cluster.

    On their own examples exits look better than they are, and gates that learned there would stop too soon.
    """
    fold = folds_of(torch.arange(len(features[0])) if clusters is None else clusters, folds)
    parts = [fit((fold != k).nonzero()[:, 0])([own[fold == k] for own in features]) for k in fold.unique()]
    return torch.cat(parts)[fold.argsort(stable=True).argsort()]


def fit_temperatures(logits: Tensor, labels: Tensor) -> Tensor:
    """For each step of logits [examples, steps, classes], the temperature that makes `labels` likeliest.

    A label of -100 is none. One imagined miss keeps a step that was never wrong from claiming certainty.
    """
    known = labels >= 0
    logits, labels = logits[known], labels[known]
    low, high = torch.full([logits.shape[1]], -7.0), torch.full([logits.shape[1]], 7.0)
    for _ in range(20):  # the loss is convex in 1 / temperature, so bisect on its slope
        middle = (low + high) / 2
        for n, own in enumerate(logits.unbind(1)):
            aim = own.gather(1, labels[:, None])[:, 0].lerp(own.mean(1), 1 / (len(own) + 1))
            too_sure = (((own / middle[n].exp()).softmax(1) * own).sum(1) - aim).sum() > 0
            (low if too_sure else high)[n] = middle[n]
    return ((low + high) / 2).exp()
