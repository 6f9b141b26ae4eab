"""Synthetic phone photos of writing on paper, for the tests and for benchmarks/digits.py.

They share no code with the paper that the ink network trains on, and `WAYS` shares no strokes with the readers'.
"""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from scipy.interpolate import make_interp_spline
from skimage.morphology import skeletonize

KINDS = {
    "plain": (),
    "ruled": ("ruled",),
    "squared": ("squared",),
    "shadow": ("shadow",),
    "margin and holes": ("ruled", "margin", "holes"),
    "desk": ("desk",),
    "box": ("box",),
    "all at once": ("squared", "margin", "holes", "desk", "shadow"),
}
INKS = [(25, 25, 30), (25, 45, 150), (60, 80, 190), (170, 35, 40), (105, 105, 110)]  # the last is pencil
RULINGS = [(150, 180, 225), (120, 150, 205), (175, 175, 180), (140, 190, 190), (120, 120, 130)]
DESKS = [(120, 80, 45), (185, 140, 90), (45, 45, 50), (130, 135, 140)]
PAGE = 1000
ON_THE_LINE = {"ballpoint, ruled": ("ruled", "on the line"), "ballpoint, squared": ("squared", "on the line")}
WAYS = {
    "1 with an upstroke": ["30,45 55,12", "55,12 52,88"],
    "1 with a long upstroke": ["18,66 42,42 64,8", "64,8 57,92"],
    "1 with a foot": ["36,24 52,10", "52,10 50,90", "28,90 74,89"],
    "4, closed": ["58,8 16,68", "16,68 80,70", "58,8 60,94"],
    "4, open": ["34,10 24,60", "24,60 76,58", "64,24 60,92"],
    "7 with a bar": ["18,16 74,10", "74,10 44,90", "38,50 76,52"],
    "7 with a hook": ["20,26 22,12", "22,12 78,14", "78,14 56,55 46,92"],
    "9 with a curl": ["70,16 46,8 28,26 44,46 70,32", "70,14 71,60 56,88 30,86"],
    "9, straight": ["68,18 44,10 30,30 46,46 68,28", "69,14 64,92"],
}
"""Strokes through points of a 100×100 page."""


def by_hand(rng, strokes):
    """One of `WAYS`, white on black, with every point a little off."""
    picture, moved = Image.new("L", (240, 240)), {}
    for stroke in strokes:
        points = [moved.setdefault(p, rng.normal(np.array(p.split(","), float), 2)) for p in stroke.split()]
        curve = make_interp_spline(range(len(points)), points, k=min(2, len(points) - 1))
        path = 2 * curve(np.linspace(0, len(points) - 1, 200)) + 20
        for point in path.tolist():
            ImageDraw.Draw(picture).circle(point, 6, 255)
    return picture


def written(rng, strokes, height, ballpoint=False):
    """White-on-black strokes at this height: as they are (a marker), or thinned to a pen's line."""
    strokes = strokes.crop(strokes.point(lambda level: 255 * (level > 60)).getbbox())
    strokes = ImageOps.expand(
        strokes.resize((max(2, height * strokes.width // strokes.height), height), Image.Resampling.BICUBIC),
        6,
    )
    if not ballpoint and rng.random() < 0.4:
        return strokes
    line = Image.fromarray(255 * skeletonize(np.asarray(strokes) > 110).astype(np.uint8))
    return line.filter(ImageFilter.MaxFilter(3 if ballpoint else int(rng.choice([3, 5, 7]))))


def side_by_side(rng, pictures):
    """White-on-black pictures of one height in a row, close or touching."""
    pictures = [
        picture.crop((picture.getbbox()[0], 0, picture.getbbox()[2], picture.height)) for picture in pictures
    ]
    row, left = Image.new("L", (sum(p.width + p.height for p in pictures), pictures[0].height)), 0
    for picture in pictures:
        row.paste(255, (left, 0), picture)
        left += picture.width + int(rng.uniform(-0.04, 0.3) * picture.height)
    return row


def word(text):
    picture = Image.new("L", (80 * len(text), 120))
    ImageDraw.Draw(picture).text((5, 5), text, 255, ImageFont.load_default(80))
    return picture


def photo(rng, strokes, parts=()):
    """A JPEG of `strokes` (white on black, or None) on a page with these `parts`, from a tilted camera."""
    page = Image.new(
        "RGB", (PAGE, PAGE), tuple(int(v) for v in rng.integers(235, 250) - rng.integers(0, 14, 3))
    )
    draw, gap, ruling = ImageDraw.Draw(page), int(rng.uniform(24, 75)), RULINGS[rng.integers(len(RULINGS))]
    width, color = int(rng.integers(1, 4)), INKS[rng.integers(len(INKS))]
    lines = range(int(rng.integers(gap)), PAGE, gap)
    for at in lines:
        if "ruled" in parts or "squared" in parts:
            draw.line((0, at, PAGE, at), ruling, width)
        if "squared" in parts:
            draw.line((at, 0, at, PAGE), ruling, width)
    if "margin" in parts:
        draw.line((x := rng.uniform(300, 380), 0, x, PAGE), (215, 90, 100), int(rng.integers(2, 5)))
    desk = DESKS[rng.integers(len(DESKS))]
    if "holes" in parts:
        x, radius = rng.uniform(255, 290), rng.uniform(12, 24)
        for y in range(int(rng.integers(100, 300)), PAGE, int(rng.integers(180, 400))):
            draw.circle((x, y), radius, desk)
    if strokes is not None:
        height = int(rng.uniform(70, 260) * min(1, 1.3 * strokes.height / strokes.width))
        ink, (x, y) = written(rng, strokes, height, "on the line" in parts), rng.uniform(450, 570, 2)
        if "on the line" in parts:  # its base, or else its longest level stroke, lies along the ruling
            row = ink.getbbox()[3] - 2 if rng.random() < 0.5 else np.asarray(ink).sum(1).argmax()
            y = min(lines, key=lambda at: abs(at - (y - ink.height / 2 + row))) - row + ink.height / 2
        page.paste(color, (int(x - ink.width / 2), int(y - ink.height / 2)), ink)
        if "box" in parts:
            half = max(ink.size) * rng.uniform(0.55, 0.85)
            corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half + (x, y)
            corners += rng.normal(0, 0.03 * half, (4, 2)) * rng.integers(2)  # by hand, or printed
            draw.polygon(
                corners.ravel().tolist(),
                outline=color if rng.random() < 0.5 else (30, 30, 30),
                width=int(rng.integers(2, 7)),
            )
    if "desk" in parts:
        page = _on_desk(rng, page, desk)
    return _photographed(rng, page, "shadow" in parts)


def _on_desk(rng, page, color):
    grain = Image.fromarray(rng.normal(128, 14, (160, 12)).clip(0, 255).astype(np.uint8)).resize(
        page.size, Image.Resampling.BICUBIC
    )
    desk = Image.fromarray(
        (np.asarray(grain)[..., None] / np.float32(128) * color).clip(0, 255).astype(np.uint8)
    )
    insets = rng.uniform(215, 290, 4) * rng.permutation([1, *rng.integers(2, size=3)])
    sheet = (int(insets[0]), int(insets[1]), PAGE - int(insets[2]), PAGE - int(insets[3]))
    desk.paste(page.crop(sheet), sheet)
    return desk


def _photographed(rng, page, shadow):
    size, angle = [(600, 800), (800, 600)][rng.integers(2)], np.radians(rng.uniform(-10, 10))
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * size * rng.uniform(0.42, 0.5) + rng.normal(
        0, 10, (4, 2)
    )
    corners = corners @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] + PAGE / 2
    seen = page.transform(
        size,
        Image.Transform.QUAD,
        corners.ravel().tolist(),
        Image.Resampling.BILINEAR,
        fillcolor=page.getpixel((PAGE - 1, 500)),
    )
    light = Image.fromarray(rng.integers(175, 256, (2, 2)).astype(np.uint8)).resize(
        size, Image.Resampling.BILINEAR
    )
    light = np.asarray(light, np.float32) / 255
    if shadow:  # of a hand or a phone, from one side to about the middle
        shade, turn = Image.new("L", size), rng.uniform(0, 2 * np.pi)
        tip = np.array(size) * rng.uniform(0.35, 0.65, 2)
        ends = [*tip, *(tip + 1000 * np.array([np.cos(turn), np.sin(turn)]))]
        ImageDraw.Draw(shade).line(ends, 255, int(rng.uniform(100, 900)))
        shade = shade.filter(ImageFilter.GaussianBlur(rng.uniform(3, 30)))
        light = light * (1 - np.float32(rng.uniform(0.25, 0.55) / 255) * np.asarray(shade))
    levels = np.asarray(seen.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.2)))) * light[..., None]
    levels += np.float32(rng.uniform(1, 5)) * rng.standard_normal((*light.shape, 1), np.float32)
    Image.fromarray(levels.clip(0, 255).astype(np.uint8)).save(
        file := io.BytesIO(), "JPEG", quality=int(rng.integers(65, 95))
    )
    return file.getvalue()
