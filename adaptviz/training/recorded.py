"""The small loop: exits and gates learn from steps that were recorded once, while the rest stays as it is.

An update takes a hundredth of the time of a full one. So a run takes seconds, and has nothing to resume.
"""

import time
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import trange

from adaptviz.halting import Rule
from adaptviz.training.loader import Batch, shuffled_rows
from adaptviz.training.loop import Point, curve_point, is_curve_point

HELD_OUT = 0.05
CURVE_POINTS = 10


@torch.enable_grad()
def train_recorded(
    weights: Iterable[Tensor],
    recorded: Batch,
    loss: Callable[[Batch, float], Tensor],
    *,
    updates: int,
    batch_size: int,
    rate: float,
    seed: int = 0,
    weight_decay: float = 0.0,
    check: Callable[[Batch], Point] | None = None,
    name: str = "",
) -> dict[str, Any]:
    """Train `weights` in place, by AdamW with a decay over the second half. Returns the run's record.

    recorded  tensors with the examples first. They may be kept in half precision: a batch is float32
    loss      (a batch of their rows, progress from 0 to 1) → one number
    check     figures for the record's curve. With it, the last twentieth of the rows is held out for it
    name      with one, a progress bar is shown
    """

    def rows(numbers: Tensor) -> Batch:
        chosen = {key: value.index_select(0, numbers.to(value.device)) for key, value in recorded.items()}
        return {key: value.float() if value.is_floating_point() else value for key, value in chosen.items()}

    began, count, curve = time.monotonic(), len(next(iter(recorded.values()))), []
    trained = count - max(1, round(HELD_OUT * count)) if check else count
    held_out, batch_size = rows(torch.arange(trained, count)), min(batch_size, trained)
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
    for update in trange(updates, desc=name, mininterval=1, disable=not name):
        progress = update / updates
        optimizer.param_groups[0]["lr"] = rate * min(1, 2 * (1 - progress))
        optimizer.zero_grad()
        loss(rows(shuffled_rows(trained, seed, update, batch_size)), progress).backward()
        optimizer.step()
        if check and is_curve_point(update + 1, updates, CURVE_POINTS):
            with torch.no_grad():
                figures = {"loss": loss(held_out, 1.0).item()} | check(held_out)
            curve.append(curve_point((update + 1) * batch_size, figures))
    return {
        "stage": name,
        "updates": updates,
        "batch_size": batch_size,
        "rate": rate,
        "seed": seed,
        "examples": updates * batch_size,
        "seconds": round(time.monotonic() - began),
        "curve": curve,
    }


@torch.no_grad()
def open_gate(layer: nn.Module, rule: Rule) -> None:
    """Start a halting gate's last layer at "go on"."""
    layer.get_parameter("weight").mul_(0.1)
    layer.get_parameter("bias").fill_(rule.open_gate_bias)
