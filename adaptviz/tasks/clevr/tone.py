"""A small network that undoes a picture's exposure, contrast and tint before the detector reads it."""

import torch
from torch import Tensor, nn

_RANKS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.995, 0.999)
SPACING = 5
"""The network is shown one pixel in so many, across and down."""


def sample(pixels: Tensor) -> Tensor:
    """Pictures [..., 3, height, width] as a list of some of their pixels, [..., 3, samples]."""
    return pixels[..., ::SPACING, ::SPACING].flatten(-2)


class Tone(nn.Module):
    """It knows how light and colour are spread in CLEVR's studio, and sees only that spread."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(4 * len(_RANKS) + 4, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, 6),
        )
        nn.init.zeros_(self.layers[-1].get_parameter("weight"))
        nn.init.zeros_(self.layers[-1].get_parameter("bias"))

    def forward(self, pixels: Tensor, samples: Tensor) -> Tensor:
        """Restore `pixels` [batch, 3, ...] in [0, 1], given `samples` [batch, 3, n] of the whole pictures."""
        floor = samples.median(2).values.clamp(min=0.02)  # most of a picture is floor
        relative = samples / floor[..., None]
        low, high = relative.amin(1), relative.amax(1)
        ranks = [int(rank * samples.shape[2]) for rank in _RANKS]
        spread = torch.stack([low - 1, high - 1, relative.mean(1) - 1, high - low], 1).sort().values
        level = floor.log()
        facts = [(2 * spread[..., ranks].flatten(1)).asinh(), 4 * level.diff(), level[:, 1:2], floor[:, 1:2]]
        settings = self.layers(torch.cat(facts, 1)).float()[..., None]
        gain, contrast, bend, saturation = settings.split([3, 1, 1, 1], 1)

        light = pixels.flatten(2) / floor[..., None] - 1
        light = (light * contrast.exp()).addcmul(light.abs(), 0.3 * bend)
        # Saturation and gain are one colour matrix, so the pixels are gone through once for both.
        mixing = torch.lerp(light.new_full((3, 3), 1 / 3), torch.eye(3).to(light), saturation.exp())
        gain = 0.46 * (0.2 * gain).exp()
        return torch.baddbmm(gain, gain * mixing, light).clamp(0, 1).view_as(pixels)
