"""Figures on the photos held out of training, from which costs and thresholds are chosen."""

from typing import NamedTuple

import torch
from torch import Tensor

from adaptviz.halting import Rule
from adaptviz.tasks.vlm.exits import Exits
from adaptviz.tasks.vlm.training_data import TrainingData


class Outcome(NamedTuple):
    """Each [questions]. Right means that the answer's first token is."""

    steps: Tensor
    confidence: Tensor
    right: Tensor

    @property
    def accuracy(self) -> float:
        return float(self.right.float().mean())


class HeldOut:
    """The exits' outputs on the held-out questions, over training's shortlist of classes."""

    @torch.no_grad()
    def __init__(self, data: TrainingData, exits: Exits) -> None:
        self.labels, self.classes = data.held_out.labels, data.shortlist.classes
        states = data.held_out.states
        self.logits, self.gates = exits.gated(states, data.shortlist.logits(exits.heads(states)))

    def under(self, rule: Rule) -> Outcome:
        """Where this rule stops, and what it says there."""
        verdict = rule.replay(self.logits, self.gates)
        confidence, best = verdict.probabilities.max(-1)
        return Outcome(verdict.steps, confidence, self.classes[best] == self.labels)


def doubt_threshold(confidence: Tensor, right: Tensor) -> float:
    """The confidence that best parts wrong answers from right ones: below it, most are wrong.

    It is where a logistic fit of being right crosses one half, which is steadier than a count.
    """
    inputs = torch.stack([confidence, torch.ones_like(confidence)], 1).double()
    weights = inputs.new_zeros(2)
    for _ in range(20):  # Newton's method, with a little ridge for tiny sets
        p = (inputs @ weights).sigmoid()
        curvature = inputs.T * (p * (1 - p)) @ inputs + 0.01 * torch.eye(2)
        weights -= torch.linalg.solve(curvature, inputs.T @ (p - right.double()) + 0.01 * weights)
    slope, offset = weights.tolist()
    return round(min(1.0, max(0.0, -offset / slope)), 2) if slope > 0 else 1.0
