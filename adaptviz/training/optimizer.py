"""Muon for large matrices and AdamW for the rest, as one optimiser."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

GATE_RATE_FACTOR = 10
"""A halting gate starts from nothing on a trained network, so it learns this much faster."""


def _matrix(tensor: Tensor) -> Tensor:
    """A weight as the matrix that Muon needs. Kernels must be channels-last, so this is a view."""
    return tensor.permute(0, 2, 3, 1).flatten(1) if tensor.ndim == 4 else tensor


class MuonAdamW(torch.optim.Optimizer):
    """Takes `named_parameters()`. Embeddings and the halting gate, named `gate`, go to AdamW."""

    def __init__(self, named: Iterable[tuple[str, Tensor]], *, lr: float) -> None:
        self.large: list[Tensor] = []
        small: list[Tensor] = []
        gates: list[Tensor] = []
        for name, weight in named:
            is_large = weight.ndim in (2, 4) and min(_matrix(weight).shape) >= 48
            if name.startswith("gate."):
                gates.append(weight)
            else:
                (self.large if is_large and "embedding" not in name else small).append(weight)
        super().__init__(self.large + small + gates, {"lr": lr})
        self.views = [_matrix(weight.detach()) for weight in self.large]
        groups: list[dict[str, Any]] = [{"params": small}, {"params": gates, "rate_factor": GATE_RATE_FACTOR}]
        self.parts = [
            # As a group, which may be empty: a small network has no large matrix.
            torch.optim.Muon(
                [{"params": self.views}], weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(
                groups,
                betas=(0.9, 0.98),
                weight_decay=0.0,
                fused=True,
            ),
        ]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for view, weight in zip(self.views, self.large, strict=True):
            view.grad = None if weight.grad is None else _matrix(weight.grad)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = self.param_groups[0]["lr"] * group.get("rate_factor", 1)
            part.step()
        return loss

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "parts": [part.state_dict() for part in self.parts]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for part, state in zip(self.parts, state_dict["parts"], strict=True):
            part.load_state_dict(state)
