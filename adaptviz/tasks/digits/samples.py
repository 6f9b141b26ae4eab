"""Sample digits, drawn as pen strokes on a 100×100 page."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

STROKES = {
    "0": ["52,14 30,22 24,56 36,88 64,84 76,48 68,16 46,15"],
    "1": ["56,12 51,50 45,88"],
    "2": ["26,32 38,12 70,14 70,44 40,70 22,86", "22,86 50,80 80,84"],
    "3": ["28,22 52,10 74,24 62,44 44,48", "44,48 70,52 76,76 50,92 24,80"],
    "4": ["38,14 32,38 22,58", "22,58 50,56 78,52", "66,14 62,52 58,90"],
    "5": ["78,16 56,16 38,19", "38,19 34,34 31,48", "31,48 58,42 76,62 60,90 24,82"],
    "6": ["64,10 40,30 26,66 42,92 72,80 70,54 44,56 32,72"],
    "7": ["22,22 50,20 76,18", "76,18 58,52 44,90"],
    "8": ["68,22 52,8 28,22 44,46 70,64 62,92 30,88 32,62 60,42 70,22"],
    "9": ["68,24 50,10 26,26 32,52 58,46 69,24", "69,24 63,58 54,92"],
}
DIGITS = tuple(STROKES)


def control_points(stroke: str) -> NDArray[np.float64]:
    """[points, 2], from "x,y x,y ..."."""
    return np.array([point.split(",") for point in stroke.split()], float)


def smoothed(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """A curve from the first point to the last, by Chaikin's corner cutting."""
    for _ in range(5):
        cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], 1)
        points = np.concatenate([points[:1], cuts.reshape(-1, 2), points[-1:]])
    return points


def sample_digit(digit: str, side: int = 280) -> Image.Image:
    """Dark ink on white."""
    image = Image.new("L", (side, side), 255)
    for stroke in STROKES[digit]:
        points = smoothed(control_points(stroke)) * side / 100
        ImageDraw.Draw(image).line(points.ravel().tolist(), 20, side // 14, "curve")
        for end in points:
            ImageDraw.Draw(image).circle(end.tolist(), side / 28, 20)
    return image
