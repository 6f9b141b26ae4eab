"""A picture, a question or an array, as a model takes them in."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from adaptviz.core.pictures import LEAST_SIDE, Picture, read_picture
from adaptviz.core.trace import SeenObject
from adaptviz.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Perception:
    """What a model makes of a picture, before any question."""

    picture: Picture | None = None
    features: Any = None
    """Whatever the model's `start` needs. For a model that takes arrays, the example's."""
    objects: list[SeenObject] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    familiar: bool = True
    """Whether this is the kind of picture that the model knows."""
    scene: str | None = None
    """Text from which the model can rebuild this, for an evaluation to keep."""
    question: str = ""
    """For a reopened example whose evaluation holds only an id: the question, from the user's data."""
    blocked: Sequence[tuple[int, int]] = ()
    """(object, step) pairs: that step may not look at that object."""


@dataclass(frozen=True)
class Wording:
    """A question as a model reads it."""

    text: str = ""
    words: list[str] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The typed words that the model never learned."""
    corrected: dict[str, str] = field(default_factory=dict)
    """A typo → the word that it was read as."""
    label: Any = None
    """In an evaluation, the classes that are right. Only `describe` reads it."""


class Sample(NamedTuple):
    """An input that a model offers, for a user who has none at hand."""

    name: str
    picture: Picture | None = None
    question: str = ""


def read_array(source: Any) -> Any:
    """One example's numbers as a tensor, or a dictionary of them. NumPy's doubles become float32."""
    if isinstance(source, Tensor):
        return source.detach()
    if isinstance(source, Mapping):
        return {name: read_array(part) for name, part in source.items()}
    try:
        numbers = np.array(source)
        return torch.from_numpy(numbers.astype(np.float32) if numbers.dtype == np.float64 else numbers)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"This {type(source).__name__} is not a rectangular array of numbers.") from error


def array_bytes(array: Any) -> bytes:
    """The same for the same numbers, whatever their type and device."""
    parts = [part for part in _parts(array) if not part.is_meta]
    return b"".join(repr([*part.shape]).encode() + part.cpu().double().numpy().tobytes() for part in parts)


def array_shape(array: Any) -> Hashable:
    """Equal for arrays that can be stacked."""
    return tuple((part.shape, part.dtype) for part in _parts(array))


def array_text(array: Any, most: int = 8) -> str:
    """Its first numbers, by which a user can know an example."""
    first = _parts(array)[0]
    numbers = [] if first.is_meta else first.flatten()[:most].tolist()
    shown = (f"{number:.3g}" if isinstance(number, float) else str(number) for number in numbers)
    return f"[{', '.join(shown)}{', …' if first.numel() > most else ''}]"


def array_picture(array: Any) -> Picture | None:
    """For show, an array that is laid out as PyTorch lays out a picture, over its own range of values."""
    if not isinstance(array, Tensor) or array.ndim != 3 or len(array) not in (1, 3) or array.is_meta:
        return None
    if min(array.shape[1:]) < LEAST_SIDE or not array.isfinite().all():
        return None
    low, high = array.float().aminmax()
    pixels = array.float() if 0 <= low <= high <= 1 else (array - low) / (high - low).clamp(min=1e-12)
    return read_picture(pixels.permute(1, 2, 0))


def _parts(array: Any) -> list[Tensor]:
    if isinstance(array, Mapping):
        return [part for value in array.values() for part in _parts(value)]
    return [array if isinstance(array, Tensor) else torch.tensor(array)]
