"""Examples to evaluate on, from whichever data set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from adaptviz.core.inputs import Perception


class Example(NamedTuple):
    question: str
    image: str
    answer: str | None = None
    family: Any = None
    """A family's number, or a type's name."""
    family_name: str = ""
    group: str = ""
    program_length: int | None = None


@dataclass(frozen=True, kw_only=True)
class DataFiles:
    """What a user gave to `evaluate`."""

    questions: Path | None = None
    scenes: Path | None = None
    images: Path | None = None
    data: Path | None = None
    """A data set's own folder or file."""
    degrees: float = 0.0


@dataclass(frozen=True)
class Dataset:
    name: str
    examples: Sequence[Example]
    look: Callable[[str], Perception] = lambda _: Perception()
    """An example's `image` → what the model makes of it."""
    light: bool = False
    """Whether the perceptions hold no picture and are small enough to keep them all."""


def answer_text(result: object) -> str:
    """An answer as the models spell it, from a program's result or a file's value."""
    text = str(int(result) if isinstance(result, float) and result.is_integer() else result).strip().lower()
    return {"true": "yes", "false": "no"}.get(text, text)
