"""Telling ink from paper: under uneven light and shadows, and across printed lines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import reconstruction
from skimage.transform import hough_line, hough_line_peaks

Levels = NDArray[np.float32]
FAINTEST = 0.1
"""The least share of the paper's light that ink takes away."""
_SIDES = 200, 640
"""A picture's long side is brought within these."""
_WIDEST_LINE = 7
_DEEPEST_SHADOW = 0.42
"""The least share of the light that a shadow leaves."""
_ANGLES = np.radians(np.arange(-45, 135, 0.25))


class Page(NamedTuple):
    """Both are [rows, columns], from 0 to 1."""

    ink: Levels
    """The share of the light that is taken away."""
    light: Levels
    """The paper as it would look with nothing on it."""


def read_page(image: Image.Image) -> Page:
    """Light writing on a dark ground is read as its negative."""
    zoom = np.clip(max(image.size), *_SIDES) / max(image.size)
    width, height = (max(16, round(side * zoom)) for side in image.size)
    gray = image.convert("L").resize((width, height), Image.Resampling.BILINEAR)
    levels = np.asarray(gray, np.float32) / 255
    levels = 1 - levels if _is_light_on_dark(gray) else levels
    light = _bare_paper(ndimage.gaussian_filter(levels, 1))
    ink = 1 - ndimage.gaussian_filter(levels, 0.5) / np.maximum(light, 0.05)
    ink -= np.percentile(ink, 30)  # the brightest grain of the paper set the light
    return Page(np.where(light > 0.1, ink, 0).clip(0, 1).astype(np.float32), light)


def _is_light_on_dark(gray: Image.Image) -> bool:
    """Paper is wide and strokes are narrow, even where a dark desk fills most of the picture."""
    small = np.asarray(gray.resize((64, 64), Image.Resampling.BOX))
    bright = small > threshold_otsu(small)
    if not 0 < bright.mean() < 0.5 or ndimage.distance_transform_edt(bright).max() >= 9:
        return False
    # The gaps of a close ruling are narrow too, but hardly brighter than the rest.
    return bool(small[~bright].mean() < 0.7 * small[bright].mean())


def _bare_paper(levels: Levels) -> Levels:
    """A hand's shadow can be as narrow as a marker's stroke, but it is paler, and comes in from an edge."""
    paper = _without_strokes(levels, min(levels.shape) // 3)
    broad = _without_strokes(levels, max(1, min(levels.shape) // 20))
    edges = broad.copy()
    edges[1:-1, 1:-1] = paper[1:-1, 1:-1]
    shaded = reconstruction(np.maximum(edges, broad), broad, "erosion")
    patches = ndimage.find_objects(ndimage.label(shaded < 0.7 * paper)[0])
    if any(rows.stop - rows.start > 0.8 * len(levels) for rows, _ in patches):
        return paper  # the digit itself, cropped to its edges
    return np.where(shaded > _DEEPEST_SHADOW * paper, shaded, paper).astype(np.float32)


def _without_strokes(levels: Levels, widest: int) -> Levels:
    """Fills in whatever is dark and narrow. A desk or shadow at the edge is taken to go on beyond it."""
    closed: Levels = ndimage.grey_closing(np.pad(levels, widest, "edge"), widest | 1)
    return closed[widest:-widest, widest:-widest]


class _Line(NamedTuple):
    rows: NDArray[np.int_]  # [across, along]
    columns: NDArray[np.int_]
    darkness: Levels  # [across, along]
    runs_off: bool


def without_ruling(ink: Levels) -> Levels:
    """Takes away each printed line's own darkness, so that a stroke which crosses it stays whole."""
    thin = ndimage.white_tophat(ink, _WIDEST_LINE)
    ridges = (thin > FAINTEST / 2) & (thin > 0.7 * ndimage.maximum_filter(thin, 3))
    shortest = 0.4 * min(ink.shape)
    votes, angles, offsets = hough_line(ridges, _ANGLES)
    _, angles, offsets = hough_line_peaks(
        votes, angles, offsets, min_distance=4, min_angle=8, threshold=0.6 * shortest, num_peaks=200
    )
    lines = [
        line for pair in zip(angles, offsets, strict=True) if (line := _follow(ink, thin, *pair, shortest))
    ]
    ruling = np.zeros_like(ink)
    for line in lines:
        # A few long strokes may be the digit's own, unless they leave the picture.
        if line.runs_off or len(lines) >= 4:
            np.maximum.at(ruling, (line.rows, line.columns), line.darkness)
    ruling = ndimage.maximum_filter(ruling, 2)
    cleared: Levels = (1 - (1 - ink) / (1 - ruling.clip(0, 0.95))).clip(0, 1)
    return cleared


def _follow(ink: Levels, thin: Levels, angle: float, offset: float, shortest: float) -> _Line | None:
    """The longest unbroken stretch of a thin line, if it is long enough."""
    along, across = np.arange(-sum(ink.shape), sum(ink.shape), 0.7), offset + np.arange(-5, 5.1, 0.5)[:, None]
    rows = (across * np.sin(angle) + along * np.cos(angle)).round().astype(int)
    columns = (across * np.cos(angle) - along * np.sin(angle)).round().astype(int)
    inside = ((rows >= 0) & (rows < ink.shape[0]) & (columns >= 0) & (columns < ink.shape[1]))[10]
    rows, columns = rows[:, inside].clip(0, ink.shape[0] - 1), columns[:, inside].clip(0, ink.shape[1] - 1)
    dark = ndimage.maximum_filter1d(ink[rows[7:14], columns[7:14]].max(0) > FAINTEST / 2, 15)
    stretches = ndimage.find_objects(ndimage.label(dark)[0])
    span = max(
        (found[0] for found in stretches), key=lambda span: span.stop - span.start, default=slice(0, 0)
    )
    if 0.7 * (span.stop - span.start) < shortest:
        return None
    rows, columns = rows[:, span], columns[:, span]
    # A median over a stretch longer than a stroke follows a line that bends, and ignores the strokes.
    darkness = np.stack([ndimage.median_filter(row, int(shortest) | 1) for row in thin[rows, columns]])
    return _Line(rows, columns, darkness, span.start == 0 or span.stop == len(dark))
