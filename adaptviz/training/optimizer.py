"""Muon for large matrices and AdamW for the rest, or one of the Adams for all."""

from typing import Any

import torch
from torch import Tensor, nn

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


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made orthogonal (Jordan et al. 2024)."""

    def __init__(self, matrices: list[Tensor], lr: float = 0.0) -> None:
        super().__init__(matrices, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            state, rate = self.state[weight], group["lr"]
            state["momentum"] = state.get("momentum", 0 * weight.grad).lerp(weight.grad, 1 - MOMENTUM)
            update = _orthogonalised(weight.grad.lerp(state["momentum"], MOMENTUM).flatten(1))
            size = 0.2 * max(update.shape) ** 0.5  # that of an AdamW update, so that one rate serves both
            weight.mul_(1 - rate * WEIGHT_DECAY).sub_(update.reshape(weight.shape), alpha=rate * size)


def optimizers_for(network: nn.Module, kind: str) -> list[torch.optim.Optimizer]:
    """For a `Plan`'s `optimizer`. Muon leaves embeddings and the halting gate, named `gate`, to AdamW."""
    named = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    if kind in ("adam", "adam-cosine"):
        return [torch.optim.Adam(named.values(), foreach=True)]
    large: list[Tensor] = []
    small: list[Tensor] = []
    gates: list[Tensor] = []
    for name, weight in named.items():
        is_large = weight.ndim in (2, 4) and min(weight.flatten(1).shape) >= 48 and "embedding" not in name
        if name.startswith("gate."):
            gates.append(weight)
        else:
            (large if is_large and kind == "muon" else small).append(weight)
    groups: list[dict[str, Any]] = [{"params": small}, {"params": gates, "rate_factor": GATE_RATE_FACTOR}]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)
    return [adam, Muon(large)] if large else [adam]
