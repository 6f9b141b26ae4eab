"""The picture, lit where the model looks."""

import torch
from PIL import Image, ImageDraw
from torch import Tensor

from adaptviz.core.trace import Trace
from adaptviz.figures.palette import method_color, rgb

DIM = 0.55
"""How much of an unlit part is veiled."""
VEIL = (12, 14, 20)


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


def overlays(trace: Trace, side: int = 480) -> list[Image.Image]:
    """One picture for each step, or none if the trace has nothing to show."""
    image, lit = backdrop(trace, 2 * side), light(trace)  # twice the size, to smooth the outlines
    if image is None or lit is None:
        return [image.reduce(2)] * len(trace.logits) if image else []
    dimmed = Image.blend(image, Image.new("RGB", image.size, VEIL), DIM)
    color, frames = rgb(method_color(trace.rule.name)), []
    for weights in lit:
        mask, edges = Image.new("L", image.size), Image.new("L", image.size)
        if lit.ndim == 3:
            mask = Image.fromarray((255 * weights).byte().numpy()).resize(
                image.size, Image.Resampling.BILINEAR
            )
            edges = mask.point(lambda level: int(0.4 * level))
        elif trace.picture:
            zoom, solid = image.width / trace.picture.size[0], is_solid(trace)
            for i in paint_order(trace) if solid else weights.argsort().tolist():
                points, level = (
                    [(x * zoom, y * zoom) for x, y in trace.objects[i].outline],
                    int(255 * weights[i]),
                )
                if len(points) > 2:
                    ImageDraw.Draw(mask).polygon(points, level)
                    ImageDraw.Draw(edges).polygon(points, 0 if solid else None)
                    ImageDraw.Draw(edges).line([*points, points[0]], level, max(2, side // 50), "curve")
        frame = Image.composite(
            Image.new("RGB", image.size, color), Image.composite(image, dimmed, mask), edges
        )
        frames.append(frame.reduce(2))
    return frames
