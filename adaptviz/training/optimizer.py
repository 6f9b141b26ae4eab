"""Muon for large matrices and AdamW for the rest, as one optimiser."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

GATE_RATE_FACTOR = 10
"""A halting gate starts from nothing on a trained network, so it learns this much faster."""
MOMENTUM = 0.95
WEIGHT_DECAY = 0.05


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Muon's Newton-Schulz iteration.

    `torch.optim.Muon` does this in bfloat16, which triples an update's time on a processor without it.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    x: Tensor = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(4):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class MuonAdamW(torch.optim.Optimizer):
    """Takes `named_parameters()`. Embeddings and the halting gate, named `gate`, go to AdamW."""

    def __init__(self, named: Iterable[tuple[str, Tensor]], *, lr: float) -> None:
        self.large: list[Tensor] = []
        small: list[Tensor] = []
        gates: list[Tensor] = []
        for name, weight in named:
            is_large = weight.ndim in (2, 4) and min(weight.flatten(1).shape) >= 48
            if name.startswith("gate."):
                gates.append(weight)
            else:
                (self.large if is_large and "embedding" not in name else small).append(weight)
        super().__init__(self.large + small + gates, {"lr": lr})
        groups: list[dict[str, Any]] = [{"params": small}, {"params": gates, "rate_factor": GATE_RATE_FACTOR}]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)

    @torch.no_grad()
    def _muon(self, weight: Tensor, gradient: Tensor, rate: float) -> None:
        state = self.state[weight]
        state["momentum"] = state.get("momentum", 0 * gradient).lerp(gradient, 1 - MOMENTUM)
        update = _orthogonalised(gradient.lerp(state["momentum"], MOMENTUM).flatten(1))
        size = 0.2 * max(update.shape) ** 0.5  # that of an AdamW update, so that one rate serves both
        weight.mul_(1 - rate * WEIGHT_DECAY).sub_(update.reshape(weight.shape), alpha=rate * size)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss, rate = closure() if closure else None, self.param_groups[0]["lr"]
        for weight in self.large:
            if weight.grad is not None:
                self._muon(weight, weight.grad, rate)
        for group in self.adam.param_groups:
            group["lr"] = rate * group.get("rate_factor", 1)
        self.adam.step()
        return loss

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "adam": self.adam.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self.adam.load_state_dict(state_dict["adam"])
