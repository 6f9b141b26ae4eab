"""Finding the digit among the marks on a page, and saying when there is not just one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.morphology import convex_hull_image

from adaptviz.tasks.digits.ink import FAINTEST, Levels, Page, read_page, without_ruling

Mask = NDArray[np.bool_]
Doubt = Literal["blank", "several", "other"]


class Found(NamedTuple):
    strokes: Levels
    """[rows, columns] from 0 to 1, cut to the digit's bounds. Empty if there is none."""
    doubt: Doubt | None


@dataclass(frozen=True, eq=False)
class _Mark:
    """Connected ink."""

    rows: slice
    columns: slice
    mask: Mask
    darkness: float
    weight: float
    """How likely it is to be what was photographed: much ink, near the middle, clear of the edges."""

    @property
    def size(self) -> int:
        return int(max(self.mask.shape))

    @cached_property
    def radius(self) -> float:
        """Half its greatest thickness."""
        return float(ndimage.distance_transform_edt(np.pad(self.mask, 1)).max())

    @property
    def is_blob(self) -> bool:
        """A punched hole, a dot or a solid thing: hardly longer than it is thick."""
        return bool(self.mask.sum() < 2 * np.pi * self.radius**2 and self.size < 4.5 * self.radius)


def find_digit(image: Image.Image) -> Found:
    """The likeliest digit's strokes, and any doubt that the picture shows one digit."""
    page = read_page(image)
    page = Page(without_ruling(page.ink), page.light)
    nearby = ndimage.maximum_filter(page.ink, max(page.ink.shape) // 12)
    inked = page.ink > np.maximum(0.4 * nearby, FAINTEST)
    marks = _marks(page, inked)
    for mark in marks[:2]:
        if (frame := _frame(mark, inked)) is not None:
            inked[mark.rows, mark.columns] &= ~frame
            marks = _marks(page, inked)
            break
    written = [mark for mark in marks if not mark.is_blob and mark.size > 0.03 * max(inked.shape)]
    if not written:
        return Found(
            np.zeros((0, 0), np.float32),
            "other" if marks and marks[0].size > 0.1 * max(inked.shape) else "blank",
        )
    digit, others = _gather(written[0], [m for m in marks if m.darkness > 0.5 * written[0].darkness])
    rows, columns = _bounds(digit)
    mask = np.zeros_like(inked)
    for mark in digit:
        mask[mark.rows, mark.columns] |= mark.mask
    strokes = (page.ink * mask / written[0].darkness * 2 - 0.5).clip(0, 1)[rows, columns]
    return Found(strokes, _doubt(page, digit, others, mask))


def _marks(page: Page, inked: Mask) -> list[_Mark]:
    """The likeliest first."""
    labels, (height, width) = ndimage.label(inked, np.ones((3, 3)))[0], inked.shape
    marks = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        mask = labels[rows, columns] == label
        if max(mask.shape) < 4:
            continue
        ink, light = page.ink[rows, columns][mask], page.light[rows, columns][mask]
        off_center = np.hypot(
            (rows.start + rows.stop) / height - 1, (columns.start + columns.stop) / width - 1
        )
        darkness = float(np.percentile(ink, 90))
        weight = darkness**2 * light.mean() * np.sqrt(mask.sum() * max(mask.shape)) * np.exp(-(off_center**2))
        if rows.start == 0 or columns.start == 0 or rows.stop == height or columns.stop == width:
            weight /= 8
        marks.append(_Mark(rows, columns, mask, darkness, float(weight)))
    return sorted(marks, key=lambda mark: -mark.weight)[:100]


def _frame(mark: _Mark, inked: Mask) -> Mask | None:
    """The band along a mark's outline, if the mark is a box or a ring around something else."""
    if min(mark.mask.shape) < 30:
        return None
    hull = convex_hull_image(mark.mask)
    depth = ndimage.distance_transform_edt(np.pad(hull, 1))[1:-1, 1:-1]
    slack = 2 + 0.025 * mark.size
    if (ndimage.distance_transform_edt(~mark.mask)[depth == 1] < slack).mean() < 0.85:
        return None
    # The band ends where rings parallel to the outline stop being mostly ink.
    rings = depth.round().astype(int)
    share = np.bincount(rings.ravel(), mark.mask.ravel()) / np.bincount(rings.ravel()).clip(1)
    band = (
        depth
        <= next((n for n in range(int(share.argmax()) + 1, len(share)) if share[n] < 0.2), len(share)) + 1
    )
    within = inked[mark.rows, mark.columns] & ~band
    # A 0 holds nothing, and an 8 only its waist.
    if within.any(1).mean() < 0.2 or (
        within.any(1).mean() < 0.5 and (within & mark.mask).sum() > within.sum() / 2
    ):
        return None
    frame: Mask = band & mark.mask
    return frame


def _bounds(marks: list[_Mark]) -> tuple[slice, slice]:
    rows = slice(min(m.rows.start for m in marks), max(m.rows.stop for m in marks))
    return rows, slice(min(m.columns.start for m in marks), max(m.columns.stop for m in marks))


def _gap(first: slice, second: slice) -> int:
    """Negative where they overlap."""
    return int(max(first.start, second.start) - min(first.stop, second.stop))


def _gather(main: _Mark, marks: list[_Mark]) -> tuple[list[_Mark], list[_Mark]]:
    """The digit's pieces, such as the bar of a 5, and the other marks."""
    digit, others = [main], [mark for mark in marks if mark is not main]
    while piece := next((mark for mark in others if _belongs(mark, digit)), None):
        digit.append(piece)
        others.remove(piece)
    return digit, others


def _belongs(mark: _Mark, digit: list[_Mark]) -> bool:
    rows, columns = _bounds(digit)
    height, width = rows.stop - rows.start, columns.stop - columns.start
    size, beside = max(height, width), _gap(mark.columns, columns)
    if (
        mark.size > 2 * size
        or (mark.is_blob and mark.radius > 1.5 * digit[0].radius)
        or mark.size < 0.12 * size
    ):
        return False
    is_neighbor = -_gap(mark.rows, rows) > 0.6 * height and -beside < 0.4 * min(width, mark.mask.shape[1])
    return not is_neighbor and max(beside, _gap(mark.rows, rows)) < 0.15 * size


def _doubt(page: Page, digit: list[_Mark], others: list[_Mark], mask: Mask) -> Doubt | None:
    rows, columns = _bounds(digit)
    height, width = rows.stop - rows.start, columns.stop - columns.start
    margin = max(height, width) // 3
    near = np.s_[
        max(0, rows.start - margin) : rows.stop + margin,
        max(0, columns.start - margin) : columns.stop + margin,
    ]
    paper = page.ink[near][~ndimage.binary_dilation(mask[near], iterations=3)]
    is_cluttered = len(others) > 40 or (paper.size and np.percentile(paper, 70) > 0.25 * digit[0].darkness)
    is_solid = mask.sum() < 3.4 * np.pi * max(mark.radius for mark in digit) ** 2
    if is_cluttered or is_solid:
        return "other"
    for mark in others:
        in_line = (
            -_gap(mark.rows, rows) > 0.6 * max(height, len(mark.mask))
            and _gap(mark.columns, columns) < height
        )
        if not mark.is_blob and (in_line or mark.weight > 0.25 * digit[0].weight):
            return "several"
    return None
