"""Two networks that read a digit [batch, 28, 28] in steps."""

import math

import torch
from torch import Tensor, nn

from adaptviz import State, Step
from adaptviz.tasks.digits.preparation import SIDE


class WholeViewNet(nn.Module):
    """The PonderNet tutorial's design: embed the picture once, then update a state with an MLP."""

    def __init__(self, *, max_steps: int = 20, width: int = 64) -> None:
        super().__init__()
        self.max_steps = max_steps
        self.embed = nn.Sequential(
            *(nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(512, width), nn.ReLU()),
        )
        self.update = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.answer, self.gate = nn.Linear(width, 10), nn.Linear(width, 1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def start(self, pixels: Tensor) -> State:
        embedding = self.embed(3 * pixels[:, None] - 0.4)
        return {"embedding": embedding, "hidden": torch.zeros_like(embedding)}

    def step(self, state: State, n: int) -> tuple[State, Step]:
        hidden = self.update(torch.cat([state["embedding"], state["hidden"]], 1))
        return state | {"hidden": hidden}, {
            "logits": self.answer(hidden),
            "gate_logits": self.gate(hidden)[:, 0],
        }


class GlimpseNet(nn.Module):
    """Sees one small window a step, so another step buys more of the digit.

    The window tours the picture from its centre, and the network may shift it by up to `reach`
    pixels. Left wholly free, it stops moving after two steps.
    """

    tour: Tensor

    def __init__(
        self, *, max_steps: int = 12, width: int = 128, window: int = 10, reach: float = 3.0
    ) -> None:
        super().__init__()
        self.max_steps, self.window, self.reach = max_steps, window, reach
        golden = math.pi * (3 - math.sqrt(5))  # each stop is far from the earlier ones
        stops = [(6 * math.sin(n * golden), -6.5 * math.cos(n * golden)) for n in range(max_steps - 1)]
        self.register_buffer("tour", torch.tensor([(0.0, 0.0), *stops]), persistent=False)
        self.shift = nn.Linear(width, 2)
        self.see = nn.Linear(window**2, width)
        self.where = nn.Linear(2, width)
        self.mix = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.update = nn.GRUCell(width, width)
        self.answer = nn.Linear(width, 10)
        self.gate = nn.Sequential(nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, 1))

    def start(self, pixels: Tensor) -> State:
        return {"pixels": pixels, "hidden": pixels.new_zeros(len(pixels), self.answer.in_features)}

    def step(self, state: State, n: int) -> tuple[State, Step]:
        center = self.tour[n - 1] + self.reach * self.shift(state["hidden"]).tanh()  # [B, 2]
        pixel, tap = (torch.arange(k, device=center.device) - (k - 1) / 2 for k in (SIDE, self.window))
        distance = (center[..., None] + tap)[..., None] - pixel
        columns, rows = ((-2 * distance**2).clamp(min=-20).exp() * 0.8).unbind(1)  # [B, window, 28]
        glimpse = (rows @ state["pixels"] @ columns.mT).flatten(1)
        hidden = self.update(self.mix(self.see(3 * glimpse - 0.8) + self.where(center / 4)), state["hidden"])
        step = {"logits": self.answer(hidden), "gate_logits": self.gate(hidden)[:, 0]}
        if not self.training:
            seen = (rows.sum(1)[:, :, None] * columns.sum(1)[:, None, :]).flatten(1)
            step["image_attention"] = seen / seen.sum(1, keepdim=True)
        return state | {"hidden": hidden}, step
