"""Seeing a digit. The trace's picture is exactly what the network is given."""

import numpy as np
import torch
from PIL import Image

from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import Picture
from adaptviz.tasks.digits.preparation import SIDE, add_noise, prepare, turn


def see_digit(picture: Picture, degrees: float = 0.0, noise: float = 0.0) -> Perception:
    digit = prepare(picture.image)
    busy = digit.mean() > 0.4 or not _is_ink_on_paper(picture.image)
    warnings = []
    if busy or not digit.any():
        seen = "this does not look like one" if busy else "this picture is blank"
        warnings = [
            f"This is not the kind of picture that the model knows, so do not trust its answer. It reads one digit on plain paper, and {seen}. For CLEVR pictures use clevr-dact, and for photos photo-dact."
        ]
    given = (
        (255 * add_noise(turn(digit[None], torch.tensor([float(degrees)])), noise)[0]).round().byte().numpy()
    )
    shown = Picture(Image.fromarray(given).convert("RGB"), (SIDE, SIDE))
    return Perception(picture=shown, features=digit_features(shown), warnings=warnings, familiar=not warnings)


def _is_ink_on_paper(image: Image.Image) -> bool:
    """Mostly smooth, and with its colours on one line from paper to ink."""
    pixels = np.asarray(image.resize((64, 64)), np.float32)
    rough = np.hypot(*np.gradient(pixels.mean(-1))) > 6
    return bool(rough.mean() < 0.45 and np.linalg.eigvalsh(np.cov(pixels.reshape(-1, 3).T))[1] < 7**2)


def digit_features(shown: Picture) -> np.typing.NDArray[np.float32]:
    return np.asarray(shown.image.convert("L"), np.float32) / np.float32(255)
