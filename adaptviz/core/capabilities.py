"""What a model may offer beyond its steps. Defining a class's methods switches on its tool, with no need to inherit."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, runtime_checkable

import torch
from torch import Tensor

from adaptviz.core.inputs import Perception, Sample, Wording
from adaptviz.core.pictures import Box, Picture
from adaptviz.core.trace import SeenObject, Trace
from adaptviz.halting.loop import State

if TYPE_CHECKING:
    from adaptviz.data.examples import DataFiles, Dataset


@runtime_checkable
class HasSamples(Protocol):
    def samples(self) -> list[Sample]:
        """Inputs to try."""


@runtime_checkable
class Suggests(Protocol):
    def suggest(self, perception: Perception) -> list[str]:
        """Questions that fit this picture, from easy to hard."""


@runtime_checkable
class EditsObjects(Protocol):
    """Reasons over objects, which can be removed, changed, or hidden from a step."""

    def choices(self) -> Mapping[str, Sequence[str]]:
        """The attributes that a user may change, with their values."""

    def perceive_objects(self, objects: Sequence[SeenObject]) -> Perception:
        """As if it had found these objects."""


@runtime_checkable
class Distorts(Protocol):
    def see_distorted(self, picture: Picture, degrees: float, noise: float) -> Perception:
        """`see`, with what the network is given turned and made noisy."""


class Probe(NamedTuple):
    """A model's first state as a differentiable function of one example's inputs.

    Each input is a batch of one: `words` [1, words, width], `objects` [1, objects, features], or
    `pixels` [1, (channels,) rows, columns]. Entries with the same group are removed together.
    """

    start: Callable[..., State]
    inputs: dict[str, Tensor]
    baselines: tuple[Tensor, ...]
    groups: tuple[Tensor, ...]
    frame: Box | None = None
    """Where the pixels lie in the trace's picture."""
    at_once: int = 256
    rounds: int = 9
    """How often Integrated Gradients may refine its path."""
    attributes: Mapping[str, slice] = {}
    """Where each attribute is among an object's features."""


def patches(height: int, width: int, side: int) -> Tensor:
    """[height, width]: a probe's groups for square patches of pixels."""
    return torch.arange(height)[:, None] // side * -(-width // side) + torch.arange(width) // side


@runtime_checkable
class Differentiable(Protocol):
    def probes(self) -> Mapping[str, Callable[[Trace], Probe]]:
        """How to make a probe of a trace: under `words` (with any objects), `pixels`, or both."""


@runtime_checkable
class Generates(Protocol):
    def generating(self, new_tokens: int) -> Self:
        """The same model, which writes so many tokens after a text and traces those too."""


class Costs(NamedTuple):
    """Floating-point operations for one example."""

    steps: list[float]
    """[N]: each step, its exit head included."""
    fixed: float
    """Before step 1: seeing the picture and encoding the question."""
    heads: list[float]
    """[N]: the part of each step that only serves its answer and gate, and that no later step needs."""


@runtime_checkable
class CountsCosts(Protocol):
    def costs(self, wording: Wording) -> Costs:
        """For a model whose `start` does work that belongs to its steps."""


@runtime_checkable
class ReadsData(Protocol):
    def dataset(self, files: "DataFiles") -> "Dataset":
        """The examples in a user's files, for a format of the model's own.

        Folders of pictures, and data that is already in memory, are read without it.
        """


@runtime_checkable
class Reopens(Protocol):
    def reopen(self, row: Mapping[str, Any], folder: Path | None = None) -> Perception:
        """What an evaluated example showed, from its table row and, if need be, the user's data folder."""


@runtime_checkable
class Downloads(Protocol):
    def download_size(self) -> int:
        """The bytes that it must still fetch before it can answer."""

    def download(self, progress: Callable[[float], object]) -> None:
        """Fetch them, and report the share that is done."""
