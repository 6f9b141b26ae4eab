"""A digit network as a model, and how it sees a picture."""

import base64
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from adaptviz import (
    Card,
    CheckpointModel,
    InputError,
    Perception,
    Picture,
    PictureSource,
    Remark,
    Sample,
    State,
    Step,
    Trace,
    Wording,
    capabilities,
    checkpoint,
    read_picture,
)
from adaptviz.data import DataFiles, Dataset, Example, read_mnist
from adaptviz.tasks.digits.checker import is_one_digit, unconfirmed
from adaptviz.tasks.digits.ink import find_writing
from adaptviz.tasks.digits.network import GlimpseNet, WholeViewNet
from adaptviz.tasks.digits.preparation import SIDE, add_noise, fit_digit, turn
from adaptviz.tasks.digits.samples import DIGITS, sample_digit

_UNKNOWN = "This is not the kind of picture that the model knows, so do not trust its answer. It reads one digit on paper, and"
_BLANK = f"{_UNKNOWN} this picture is blank, or has no writing that could be found. For other pictures, use the Ask page."
_SEVERAL = f"{_UNKNOWN} this is not one digit: it has writing in several places. Crop the picture to one."
_OTHER = f"{_UNKNOWN} this is not one digit: it looks like several, or letters, or a drawing."

_UNCONFIRMED = "This may not be “{answer}”: a second network, which sees the whole digit at once, is not sure that it is."


def see_digit(picture: Picture, degrees: float = 0.0, noise: float = 0.0) -> Perception:
    """The digit in a drawing or photo, turned anticlockwise by `degrees`, with noise of that spread.

    The perception's picture is exactly what the network is given.
    """
    strokes, several = find_writing(picture.image)
    digit = fit_digit(strokes)
    doubt = _BLANK if not digit.any() else _SEVERAL if several else None if is_one_digit(digit) else _OTHER
    digit = add_noise(turn(digit[None], torch.tensor([float(degrees)])), noise)[0]
    shown = Picture(Image.fromarray((255 * digit).round().byte().numpy()).convert("RGB"), (SIDE, SIDE))
    warnings = [doubt] if doubt else []
    return Perception(picture=shown, features=digit_features(shown), warnings=warnings, familiar=not warnings)


def digit_features(shown: Picture) -> np.typing.NDArray[np.float32]:
    """[28, 28], from 0 to 1."""
    return np.asarray(shown.image.convert("L"), np.float32) / np.float32(255)


class DigitModel(CheckpointModel[GlimpseNet | WholeViewNet]):
    """Its perceptions' features are the [28, 28] pixels that the network is given, from 0 to 1."""

    kind = "digits"
    takes = ("picture",)
    batch_size = 256

    def __init__(self, card: Card, weights: dict[str, Tensor]) -> None:
        if len(card.answers) != len(DIGITS):
            raise InputError(f"There are {len(card.answers)} answers, but the network has 10 outputs.")
        architecture: Any = GlimpseNet if card.architecture == "glimpse" else WholeViewNet
        super().__init__(card, checkpoint.restore(architecture, card, weights))

    def see(self, picture: PictureSource) -> Perception:
        return see_digit(read_picture(picture))

    def see_distorted(self, picture: Picture, degrees: float, noise: float) -> Perception:
        return see_digit(picture, degrees, noise)

    def samples(self) -> list[Sample]:
        return [Sample(digit, read_picture(sample_digit(digit))) for digit in DIGITS]

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        return self.network.start(torch.from_numpy(np.stack([p.features for p in perceptions])))

    def describe(self, perception: Perception, wording: Wording, outputs: Step) -> Trace:
        trace = super().describe(perception, wording, outputs)
        if not (perception.familiar and perception.picture):
            return trace
        doubted = unconfirmed(torch.from_numpy(perception.features))
        return trace.replace(
            warnings=[*trace.warnings, *(Remark(_UNCONFIRMED, answer=digit) for digit in doubted)]
        )

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        arrays = super().arrays(perception, wording, outputs)
        if "image_attention" in arrays:
            arrays["image_attention"] = arrays["image_attention"].unflatten(1, (SIDE, SIDE))
        return arrays

    def key(self, perception: Perception, wording: Wording) -> int:
        return zlib.crc32((255 * perception.features).round().astype(np.uint8).tobytes())

    def recall(self, trace: Trace) -> Perception:
        """A trace's picture is already what the network was given."""
        if trace.picture is None:
            raise InputError("This trace has no picture.")
        return Perception(picture=trace.picture, features=digit_features(trace.picture))

    def probes(self) -> Mapping[str, Callable[[Trace], capabilities.Probe]]:
        return {"pixels": self.pixels_probe}

    def pixels_probe(self, trace: Trace) -> capabilities.Probe:
        """Against an empty picture."""
        pixels, groups = (
            torch.from_numpy(self.recall(trace).features)[None],
            capabilities.patches(SIDE, SIDE, 2)[None],
        )
        frame = 0, 0, SIDE, SIDE
        return capabilities.Probe(
            self.network.start, {"pixels": pixels}, (torch.zeros_like(pixels),), (groups,), frame
        )

    def dataset(self, files: DataFiles) -> Dataset:
        if files.data is None:
            raise InputError(f"{self.name} is evaluated on --data, a folder with the MNIST files.")
        images, labels = read_mnist(files.data, "t10k")
        name = "MNIST's test set"
        if files.degrees:
            images = turn(images, torch.full([len(images)], float(files.degrees)))
            name += f", turned {files.degrees:g}°"
        examples = [Example("", str(i), str(d), d, f"digit {d}") for i, d in enumerate(labels.tolist())]

        def look(image: str) -> Perception:
            features = images[int(image)].numpy()
            pixels = (255 * features).round().astype(np.uint8).tobytes()
            return Perception(features=features, scene=base64.b64encode(zlib.compress(pixels)).decode())

        return Dataset(name, examples, look, True)

    def reopen(self, row: Mapping[str, Any], folder: Path | None = None) -> Perception:
        """A digit is small enough for an evaluation to keep whole."""
        try:
            pixels = zlib.decompressobj().decompress(base64.b64decode(row["scene"]), SIDE * SIDE)
            shown = read_picture(Image.frombytes("L", (SIDE, SIDE), pixels))
        except (ValueError, zlib.error) as error:
            raise InputError("This evaluation is damaged: an example's digit cannot be read.") from error
        return Perception(picture=shown, features=digit_features(shown))
