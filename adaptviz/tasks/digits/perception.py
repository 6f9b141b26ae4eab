"""Seeing a digit. The trace's picture is exactly what the network is given."""

import numpy as np
import torch
from PIL import Image

from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import Picture
from adaptviz.tasks.digits.checker import is_one_digit
from adaptviz.tasks.digits.preparation import SIDE, add_noise, fit_digit, turn

_UNKNOWN = "This is not the kind of picture that the model knows, so do not trust its answer. It reads one digit on paper, and"
_WARNINGS = {
    "blank": f"{_UNKNOWN} this picture is blank.",
    "several": f"{_UNKNOWN} this is not one digit: it looks like several, or a word. Crop the picture to one.",
    "other": f"{_UNKNOWN} this is not one digit: it looks like letters, a drawing or a scene. For other pictures, use the Ask page.",
}


def see_digit(picture: Picture, degrees: float = 0.0, noise: float = 0.0) -> Perception:
    """The digit in a drawing or photo, turned anticlockwise by `degrees`, with noise of that spread."""
    from adaptviz.tasks.digits.marks import find_digit  # SciPy and scikit-image are slow to import

    strokes, doubt = find_digit(picture.image)
    digit = fit_digit(strokes)
    if doubt is None and not is_one_digit(digit):
        doubt = "other"
    digit = add_noise(turn(digit[None], torch.tensor([float(degrees)])), noise)[0]
    shown = Picture(Image.fromarray((255 * digit).round().byte().numpy()).convert("RGB"), (SIDE, SIDE))
    warnings = [_WARNINGS[doubt]] if doubt else []
    return Perception(picture=shown, features=digit_features(shown), warnings=warnings, familiar=not warnings)


def digit_features(shown: Picture) -> np.typing.NDArray[np.float32]:
    """[28, 28], from 0 to 1."""
    return np.asarray(shown.image.convert("L"), np.float32) / np.float32(255)
