"""The picture, lit where the model looks."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import torch
from PIL import Image, ImageDraw, ImageFilter
from torch import Tensor

from adaptviz.core.trace import SeenObject, Trace
from adaptviz.figures.palette import AMBER, VIOLET, rgb

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution

DIM = 0.55
"""How much of an unlit part is veiled."""
VEIL = (12, 14, 20)
STRONG = 0.5
"""A grid's cells with this share of the step's peak are outlined."""
COARSE = 32
"""A map of at most so many columns is one of regions, whose edges are real."""


def light(trace: Trace) -> Tensor | None:
    """Attention scaled so that each step's largest is 1, and fainter if no object matches the step."""
    if trace.image_attention is None or not trace.image_attention.numel():
        return None
    flat = trace.image_attention.flatten(1).clamp(min=0)
    lit = flat / flat.amax(1, keepdim=True).clamp(min=1e-12)
    if trace.matches is not None:
        lit = lit * (0.55 + 0.45 * trace.matches.amax(1, keepdim=True))
    return lit.view_as(trace.image_attention)


def is_solid(trace: Trace) -> bool:
    """Silhouettes hide what is behind them. Boxes do not."""
    return all(len(o.outline) > 4 for o in trace.objects)


def paint_order(trace: Trace) -> list[int]:
    """Far to near for silhouettes, large to small for boxes."""

    def key(i: int) -> float:
        seen = trace.objects[i]
        if len(seen.place) == 2:
            return -seen.place[1]
        return -float(
            (torch.tensor(seen.outline or [seen.center]) - torch.tensor(seen.center)).abs().amax(0).prod()
        )

    return sorted(range(len(trace.objects)), key=key)


def backdrop(trace: Trace, side: int) -> Image.Image | None:
    """The picture with its longer side at `side`; a plain field for a grid that came without one."""
    if trace.picture:
        image = trace.picture.image
    elif trace.image_attention is not None and trace.image_attention.ndim == 3:
        rows, columns = trace.image_attention.shape[1:]
        image = Image.new("RGB", (columns, max(rows, columns // 6)), (70, 74, 84))
    else:
        return None
    zoom = side / max(image.size)
    size = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
    return image.resize(size, Image.Resampling.NEAREST if zoom > 4 else Image.Resampling.BICUBIC)


def overlays(trace: Trace, side: int = 480, steps: Iterable[int] | None = None) -> list[Image.Image]:
    """A picture for each of the steps (from 1; by default all), or none if there is nothing to show."""
    image, lit = backdrop(trace, 2 * side), light(trace)  # twice the size, to smooth the outlines
    if image is None:
        return []
    frames = []
    for step in steps or range(1, trace.max_steps + 1):
        frame = image.copy() if lit is None else _lit(trace, image, lit[step - 1])
        _cross_out(trace, frame)
        frames.append(frame.reduce(2))
    return frames


def _outline(trace: Trace, image: Image.Image, thing: SeenObject) -> list[tuple[float, float]]:
    zoom = image.width / trace.picture.size[0] if trace.picture else 1
    return [(x * zoom, y * zoom) for x, y in thing.outline]


def _lit(trace: Trace, image: Image.Image, weights: Tensor) -> Image.Image:
    """`weights` is [objects] or [rows, columns]."""
    mask, edges, solid = Image.new("L", image.size), Image.new("L", image.size), is_solid(trace)
    if weights.ndim == 2:
        mask = Image.fromarray((255 * weights).byte().numpy()).resize(image.size, Image.Resampling.BILINEAR)
        edges = mask.point(lambda level: int(0.4 * level))
    else:
        for i in paint_order(trace) if solid else weights.argsort().tolist():
            points, level = _outline(trace, image, trace.objects[i]), int(255 * weights[i])
            if len(points) > 2:
                ImageDraw.Draw(mask).polygon(points, level)
                ImageDraw.Draw(edges).polygon(points, 0 if solid else None)
                ImageDraw.Draw(edges).line([*points, points[0]], level, max(image.size) // 140, "curve")
    dimmed = Image.blend(image, Image.new("RGB", image.size, VEIL), DIM)
    color = Image.new("RGB", image.size, trace.rule.color)
    frame = Image.composite(color, Image.composite(image, dimmed, mask), edges)
    if weights.ndim == 2:
        frame.paste("white", mask=_border(weights >= STRONG, image.size))
    return frame


def _border(cells: Tensor, size: tuple[int, int]) -> Image.Image:
    """A line around these cells of a grid. A tint alone is lost on a photo of the same colour."""
    inside = Image.fromarray(255 * cells.byte().numpy()).resize(size, Image.Resampling.NEAREST)
    wide = 1 + 2 * max(1, max(size) // 520)
    return inside.filter(ImageFilter.FIND_EDGES).filter(ImageFilter.MaxFilter(wide))


def _cross_out(trace: Trace, image: Image.Image) -> None:
    """The pixels still show an object that a what-if took away."""
    pen, width = ImageDraw.Draw(image, "RGBA"), max(image.size) // 190
    for thing in trace.removed:
        if len(points := _outline(trace, image, thing)) > 2:
            xs, ys = zip(*points, strict=True)
            pen.polygon(points, (*VEIL, 150), "white", width)
            pen.line([(min(xs), min(ys)), (max(xs), max(ys))], "white", width)
            pen.line([(min(xs), max(ys)), (max(xs), min(ys))], "white", width)


def credit_map(heat: Tensor) -> Image.Image:
    """Credit [rows, columns] in colour: amber for, violet against, and clear where there is none."""
    share = heat / heat.abs().flatten().quantile(0.995).clamp(min=1e-9)
    colors = torch.where(share[..., None] > 0, torch.tensor(rgb(AMBER)), torch.tensor(rgb(VIOLET)))
    opacity = 235 if max(heat.shape) > COARSE else 170  # the picture must show through a whole region
    return Image.fromarray(
        torch.cat([colors, opacity * share.abs().clamp(max=1)[..., None]], -1).byte().numpy()
    )


def credit_overlay(trace: Trace, attribution: "Attribution", side: int, step: int) -> Image.Image | None:
    """The picture in grey, coloured by the credit of one step (from 1). None if only words have any."""
    image = backdrop(trace, 2 * side)
    if image is None or not trace.picture or (attribution.pixels is None and attribution.objects is None):
        return None
    grey = Image.blend(image, Image.new("RGB", image.size, VEIL), 0.4).convert("L").convert("RGBA")
    layer = Image.new("RGBA", image.size)
    if attribution.pixels is not None:
        zoom, colored = image.width / trace.picture.size[0], credit_map(attribution.pixels[step - 1])
        left, top, right, bottom = (round(zoom * x) for x in attribution.frame or (0, 0, *trace.picture.size))
        smoothing = Image.Resampling.BILINEAR if colored.width > COARSE else Image.Resampling.NEAREST
        layer.paste(colored.resize((right - left, bottom - top), smoothing), (left, top))
    elif attribution.objects is not None:
        credit = attribution.objects[step - 1]
        for i in paint_order(trace):
            share = float(credit[i].abs() / credit.abs().max().clamp(min=1e-9))
            color, opacity = rgb(AMBER if credit[i] > 0 else VIOLET), 217 if is_solid(trace) else 115
            if len(points := _outline(trace, image, trace.objects[i])) > 2:
                fill, edge = (*color, int(opacity * share)), (*color, int(255 * share))
                ImageDraw.Draw(layer).polygon(points, fill, edge, max(image.size) // 190)
    return Image.alpha_composite(grey, layer).convert("RGB").reduce(2)
