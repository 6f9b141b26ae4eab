"""The network that finds CLEVR's objects: it restores the picture's tone, finds centres, and reads each."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz.tasks.clevr.camera import RAYS
from adaptviz.tasks.clevr.scenes import COLUMNS, VALUES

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


STRIDE = 4
INPUT_WIDTH, INPUT_HEIGHT = 240, 160


class Maps(NamedTuple):
    heat: Tensor  # [batch, height / 4, width / 4]: the logit of a centre in each cell
    fine: Tensor  # [batch, width, height / 4, width / 4]
    coarse: Tensor  # [batch, 2·width, height / 8, width / 8]


class Reading(NamedTuple):
    """What lies at each point [batch, points, ...], in input pixels."""

    attributes: Tensor  # log-probabilities of VALUES, normalised within each attribute
    offset: Tensor  # from the point to the object's centre
    outline: Tensor  # log distance from the centre to the silhouette, along each ray
    framed: Tensor  # the logit that the object is neither stretched nor zoomed
    upright: Tensor  # the logit that it is neither on its side nor upside down
    tilt: Tensor  # degrees anticlockwise, if it is upright
    blur: Tensor  # the log of how many times coarser than the input the picture's detail is


def _conv(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Detector(nn.Module):
    """Pictures go through `tone` first, then `forward`, and the objects are `read` from its maps."""

    def __init__(self, *, width: int = 48) -> None:
        super().__init__()
        wide = 2 * width
        self.stem = nn.Sequential(_conv(4, 32, 2), _conv(32, width, 2))
        self.near = _conv(width, width)
        self.down = _conv(width, wide, 2)
        self.far = nn.ModuleList(_conv(wide, wide, dilation=d) for d in (1, 2, 1))
        self.up = nn.Conv2d(wide, width, 1)
        self.merge = _conv(width, width)
        self.heat = nn.Conv2d(width, 1, 3, padding=1)
        self.reader = nn.Sequential(
            nn.Linear(width + wide, 256), nn.SiLU(), nn.Linear(256, len(VALUES) + 2 + RAYS + 1)
        )
        self.condition = nn.Sequential(nn.Linear(width + wide + 2, 96), nn.SiLU(), nn.Linear(96, 3))
        self.tone = Tone()
        nn.init.constant_(self.heat.get_parameter("bias"), -4.0)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def freeze(self) -> Self:
        """For use alone: each batch norm is folded into its convolution."""
        for block in list(self.eval().modules()):
            match list(block.children()):
                case [nn.Conv2d() as conv, nn.BatchNorm2d() as norm, _]:
                    block.add_module("0", nn.utils.fuse_conv_bn_eval(conv, norm))
                    block.add_module("1", nn.Identity())
        return self.requires_grad_(False)

    def forward(self, pixels: Tensor, top: Tensor | float = 0.0) -> Maps:
        """`pixels` is [batch, 3, height, width] in [0, 1], its first row at `top` in the picture.

        The network is told each row's height because apparent size means nothing without it.
        """
        rows = (torch.arange(pixels.shape[2], device=pixels.device)[:, None] + top) / 80 - 1
        x = torch.cat([(pixels - 0.45) * 5, rows.expand_as(pixels[:, :1])], 1)
        fine = self.stem(x.contiguous(memory_format=torch.channels_last))
        fine = fine + self.near(fine)
        coarse = self.down(fine)
        for layer in self.far:
            coarse = coarse + layer(coarse)
        fine = self.merge(fine + F.interpolate(self.up(coarse), scale_factor=2))
        return Maps(self.heat(fine)[:, 0].float(), fine, coarse)

    def read(self, maps: Maps, points: Tensor, origin: Tensor | float = 0.0) -> Reading:
        """`points` is [batch, points, 2], x then y, in maps whose corner is at `origin` in the picture."""
        extent = points.new_tensor(maps.heat.shape[:0:-1]) * STRIDE
        grid = (2 * points / extent - 1)[:, :, None]
        found = [F.grid_sample(m.float(), grid, padding_mode="border", align_corners=False) for m in maps[1:]]
        features = torch.cat(found, 1)[..., 0].mT
        out = self.reader(features).float()
        logits, offset, outline, framed = out.split([len(VALUES), 2, RAYS, 1], -1)
        attributes = torch.cat([logits[..., c].log_softmax(-1) for c in COLUMNS.values()], -1)
        # Perspective makes an object at the side lean, so a tilt is told only by knowing its place.
        place = (points + origin - points.new_tensor([INPUT_WIDTH, INPUT_HEIGHT]) / 2) / 20
        upright, tilt, blur = self.condition(torch.cat([features, place], -1)).float().unbind(-1)
        return Reading(attributes, 2 * offset, 2.5 + 0.25 * outline, framed[..., 0], upright, 10 * tilt, blur)
