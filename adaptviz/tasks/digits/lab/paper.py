"""Simulated photos of writing on paper, each with the ink that is truly on it. A batch is made at once."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from adaptviz.tasks.digits.ink import WINDOW
from adaptviz.tasks.digits.lab.handwriting import Writer

_INKS = torch.tensor(
    [(0.1, 0.1, 0.12), (0.1, 0.18, 0.6), (0.25, 0.32, 0.75), (0.7, 0.15, 0.15), (0.42, 0.42, 0.44)]
)
_RULINGS = torch.tensor(
    [(0.55, 0.68, 0.88), (0.45, 0.55, 0.8), (0.62, 0.62, 0.65), (0.85, 0.4, 0.45), (0.35, 0.35, 0.4)]
)
_X = torch.arange(WINDOW).view(1, 1, 1, -1) + 0.5
_Y = _X.mT


class Writing(NamedTuple):
    cover: Tensor
    """[count, 1, WINDOW, WINDOW], 0 to 255: how much of each pixel is under ink"""
    bounds: Tensor
    """[count, 4]: its centre's x and y, and half its width and height"""


def place_writing(writer: Writer, count: int) -> Writing:
    """Half is of the size at which the close look sees it. The rest has any size, or is absent."""
    rng, covers, bounds = writer.rng, [], []
    for _ in range(count):
        writing = writer.in_any_pen(writer.digit()[0] if rng.random() < 0.85 else writer.other())
        size = rng.uniform(0.45, 0.75) if rng.random() < 0.5 else np.exp(rng.uniform(np.log(0.11), 0.15))
        zoom = min(size, 1) * WINDOW / max(writing.size)
        width, height = (max(1, round(side * zoom)) for side in writing.size)
        left, top = (round((WINDOW - side) * rng.beta(2, 2)) for side in (width, height))
        page = Image.new("L", (WINDOW, WINDOW))
        if rng.random() < 0.9:
            page.paste(writing.resize((width, height), Image.Resampling.BILINEAR), (left, top))
        covers.append(np.asarray(page))
        bounds.append((left + width / 2, top + height / 2, width / 2, height / 2))
    return Writing(torch.from_numpy(np.stack(covers))[:, None], torch.tensor(bounds))


class _Dice:
    """Random values for each picture of a batch, shaped to combine with [batch, channels, rows, columns]."""

    def __init__(self, count: int, seed: int) -> None:
        self.count, self.generator = count, torch.Generator().manual_seed(seed)

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(self.count, channels, 1, 1, generator=self.generator)

    def scale(self, low: float, high: float) -> Tensor:
        """As likely to be doubled as halved."""
        return self.between(np.log(low), np.log(high)).exp()

    def chance(self, share: float) -> Tensor:
        return self.between(0, 1) < share

    def color(self, usual: Tensor) -> Tensor:
        picked = usual[torch.randint(len(usual), [self.count], generator=self.generator)][..., None, None]
        return (
            (picked + self.between(-0.1, 0.1, 3))
            .where(self.chance(0.88), self.between(0, 0.65, 3))
            .clamp(0, 1)
        )

    def field(self, rows: int, columns: int, channels: int = 1) -> Tensor:
        """Noise that varies so many times down and across the picture."""
        coarse = torch.randn(self.count, channels, rows, columns, generator=self.generator)
        return F.interpolate(coarse, WINDOW, mode="bilinear")

    def across(self, x: Tensor, y: Tensor, angle: Tensor) -> Tensor:
        """Each pixel's signed distance from a line through (x, y)."""
        return (_Y - y) * angle.cos() - (_X - x) * angle.sin()


def photograph(writing: Writing, seed: int) -> tuple[Tensor, Tensor]:
    """Pictures [batch, 3, WINDOW, WINDOW] and their ink [batch, 1, WINDOW, WINDOW], both from 0 to 1."""
    dice, cover = _Dice(len(writing.cover), seed), writing.cover / 255
    x, y, half_width, half_height = writing.bounds.T[..., None, None, None]
    size, strongest = 2 * half_width.maximum(half_height), cover.amax((2, 3), keepdim=True)
    on_paper, ink = dice.chance(0.88), dice.color(_INKS)  # the rest is drawn on a screen
    page = (dice.between(0.85, 1) - dice.between(0, 0.12, 3)).where(on_paper, 1).expand(-1, 3, WINDOW, WINDOW)

    def paint(color: Tensor, where: Tensor, share: float) -> Tensor:
        return page.lerp(color, where * (dice.chance(share) & on_paper))

    tilt, color, ruled = dice.between(-1, 1) ** 3 * 0.3, dice.color(_RULINGS), dice.chance(0.7)
    color = color.where(dice.chance(0.9), (ink + 0.15).clamp(max=0.8))
    gap, thickness = (
        (size * dice.scale(0.15, 2)).clamp(min=3),
        (size * dice.scale(0.005, 0.05)).clamp(min=0.12),
    )
    # People write on the line, so one often runs along the writing's base or its longest level stroke.
    row = (cover.sum(3, keepdim=True).argmax(2, keepdim=True) + 0.5).where(
        dice.chance(0.5), y + half_height - 1
    )
    row = (row + dice.between(-1, 1)).where(dice.chance(0.55), dice.between(0, WINDOW))
    column = (cover.sum(2, keepdim=True).argmax(3, keepdim=True) + 0.5).where(
        dice.chance(0.25), dice.between(0, WINDOW)
    )
    bow = dice.between(-1, 1) * 4e-4 * (_X - x) ** 2
    rows, columns = dice.across(x, row, tilt) + bow, dice.across(column, y, tilt + torch.pi / 2)
    lines = _line(_repeated(rows, gap), thickness).maximum(
        _line(_repeated(columns, gap), thickness) * dice.chance(0.4)
    )
    page = paint(color, lines * ruled, 1)
    margin = dice.across(dice.between(0, WINDOW), y, tilt + torch.pi / 2)
    page = paint(dice.color(_RULINGS[3:]), _line(margin, 1.5 * thickness), 0.2)

    desk = dice.between(0.1, 0.8) * (1 - dice.between(0, 0.5, 3))
    for radius, share in (
        (size * dice.scale(0.04, 0.35), 0.25),
        (size * dice.scale(0.04, 0.35), 0.1),
        (dice.scale(0.4, 1.5), 0.3),
    ):
        distance = (_X - dice.between(0, WINDOW)).hypot(_Y - dice.between(0, WINDOW))
        page = paint(desk * 0.8, (radius + 0.5 - distance).clamp(0, 1), share)  # punched holes and specks
    right, down = dice.across(x, y, tilt + torch.pi / 2).abs(), dice.across(x, y, tilt).abs()
    outline = right.maximum(down * dice.between(0.9, 1.1)).where(dice.chance(0.8), 0.85 * right.hypot(down))
    box = _line(
        outline - size * dice.between(0.56, 1) + 0.015 * size * dice.field(3, 3),
        size * dice.scale(0.012, 0.08),
    )
    page = paint(ink.where(dice.chance(0.5), 0.12), box * (strongest > 0), 0.17)

    sheet = torch.ones_like(cover)
    for side in range(4):
        edge = (
            dice.across(x, y, tilt + side * torch.pi / 2)
            - (half_height, half_width)[side % 2]
            - size * dice.scale(0.1, 2.5)
        )
        sheet = sheet * (0.5 - edge).clamp(0, 1).where(dice.chance(0.6), 1)
    grain = (
        dice.field(40, 3)
        .where(dice.chance(0.5), dice.field(3, 40))
        .where(dice.chance(0.7), dice.field(14, 14))
    )
    page = paint(desk * (1 + dice.between(0, 0.25) * grain), 1 - sheet, 0.3)
    scene = 0.5 + dice.between(0, 0.3) * dice.field(6, 6, 3) + dice.between(0, 0.25) * grain
    page = paint(scene, (strongest == 0).float(), 0.3)

    pressure = (dice.between(0.7, 1.1) + dice.between(0, 0.18) * dice.field(12, 12)).clamp(0.35, 1)
    page = page.lerp(ink.where(on_paper, ink * dice.chance(0.3)), cover * pressure.where(on_paper, 1))
    page = page.where(dice.chance(0.87) & (on_paper | dice.chance(0.6)), 1 - page)  # chalk
    seen = _through_a_camera(dice, page * _light(dice).where(on_paper, 1), size, on_paper)
    return seen, (1.4 * cover / strongest.clamp(min=0.05)).clamp(max=1)


def _repeated(distance: Tensor, gap: Tensor) -> Tensor:
    return distance - gap * (distance / gap).round()


def _line(distance: Tensor, thickness: Tensor) -> Tensor:
    return (thickness / 2 + 0.6 - distance.abs()).clamp(0, 1).minimum(thickness)


def _light(dice: _Dice) -> Tensor:
    """Uneven and tinted, with the shadow of a hand or a phone coming in from one side."""
    x, y, angle = dice.between(0, WINDOW), dice.between(0, WINDOW), dice.between(0, 2 * torch.pi)
    distance = dice.across(x, y, angle).hypot(dice.across(x, y, angle + torch.pi / 2).clamp(min=0))
    shadow = ((dice.scale(4, 70) - distance) / dice.scale(0.4, 7)).sigmoid() * dice.between(0.15, 0.6)
    even = dice.between(0.5, 1) * (1 - dice.between(0, 0.15, 3)) * (1 + 0.1 * dice.field(2, 2))
    return even * (1 - shadow * dice.chance(0.35))


def _through_a_camera(dice: _Dice, page: Tensor, size: Tensor, noisy: Tensor) -> Tensor:
    """Blurred, with colour more so, as in a JPEG, and with a sensor's noise. Some pictures are grey."""

    def blurred(levels: Tensor) -> Tensor:
        levels = F.pad(levels, (1, 1, 1, 1), "replicate")
        levels = levels[..., :-2] + levels[..., 1:-1] + levels[..., 2:]
        return (levels[..., :-2, :] + levels[..., 1:-1, :] + levels[..., 2:, :]) / 9

    gray, soft = page.mean(1, keepdim=True), blurred(page)
    soft_gray = soft.mean(1, keepdim=True)
    tint = (
        (page - gray).lerp(soft - soft_gray, dice.between(0, 1)) * dice.between(0.5, 1.1) * dice.chance(0.8)
    )
    gray = gray.lerp(soft_gray, dice.between(0, 1) * (size / 40).clamp(max=1))
    gray = gray.where(dice.chance(0.88) | (size < 35), blurred(soft_gray))
    return (gray + tint + noisy * dice.scale(0.002, 0.025) * dice.field(WINDOW, WINDOW)).clamp(0, 1)
