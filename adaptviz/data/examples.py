"""A data set, whatever form it came in, and its examples as a model takes them in."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.model import Input, Model
from adaptviz.errors import InputError

_MOST_WORDINGS = 10_000
"""A larger set's questions are read a second time, so that they need not all be kept."""
_MOST_SHAPES = 8


class Example(NamedTuple):
    question: str
    image: str
    """The name of its picture, or else where it stands in its file."""
    answer: str | None = None
    family: Any = None
    """A family's number, or a type's name."""
    family_name: str = ""
    group: str = ""
    program_length: int | None = None
    references: tuple[Any, ...] = ()
    """Where it has several labels: those of several people, or one for each position."""
    source: Any = None
    """Its picture or array itself, where `Dataset.look` does not find that by name."""


@dataclass(frozen=True, kw_only=True)
class DataFiles:
    """The files that a user gave to `evaluate`."""

    questions: Path | None = None
    scenes: Path | None = None
    images: Path | None = None
    data: Path | None = None
    """A data set's own folder or file."""
    degrees: float = 0.0


@dataclass(frozen=True)
class Dataset:
    """Examples that are all listed, and so can be checked at once and run in the best order."""

    name: str
    examples: Sequence[Example]
    look: Callable[[str], Perception] = lambda _: Perception()
    """An example's `image` → what the model makes of it."""
    light: bool = False
    """Whether the perceptions hold no picture and are small enough to keep them all."""
    warnings: Sequence[str] = ()
    """What to bear in mind about it."""
    loose: bool = False
    """Whether its pictures are in no layout that the model can find again, so that an evaluation must keep them."""


@dataclass(frozen=True)
class Stream:
    """Examples that bring their own `source`. They come once, and none is kept."""

    name: str
    examples: Iterable[Example]
    size: int | None = None


class Item(NamedTuple):
    """An example that is ready to run."""

    place: int
    """In its data set, from 0."""
    example: Example
    perception: Perception
    wording: Wording

    @property
    def input(self) -> Input:
        return self.perception, self.wording


class Inputs:
    """A data set's examples in the order that runs fastest, and what the user should know about them."""

    def __init__(self, model: Model, data: Dataset | Stream) -> None:
        self.model, self.data = model, data
        self._unknown, self._unfamiliar = Counter[str](), set[str]()
        self._doubted: dict[str, str] = {}  # a picture or scene → its first warning
        self._shapes: list[int] = []
        self._of_shape: dict[Hashable, Perception] = {}
        self.size = data.size if isinstance(data, Stream) else len(data.examples)
        self._items = self._streamed(data) if isinstance(data, Stream) else self._listed(data)

    def _listed(self, data: Dataset) -> Iterator[Item]:
        """Every question is read before any is run, so that a bad one is refused at once."""
        examples, kept, lengths = data.examples, [], []
        for place, example in enumerate(examples):
            wording = self._read(place, example)
            lengths.append(len(wording.ids or wording.words))
            if len(examples) <= _MOST_WORDINGS:
                kept.append(wording)
        # Questions of like length need little padding. But a picture that is too large to keep is
        # looked at once, with all its questions.
        by_length = data.light or "picture" not in self.model.takes
        keys: list[Any] = (
            lengths if by_length else [(e.image, n) for e, n in zip(examples, lengths, strict=True)]
        )
        order = sorted(range(len(keys)), key=keys.__getitem__)
        look = lru_cache(None if data.light else 1)(data.look)
        return (
            Item(
                i,
                examples[i],
                look(examples[i].image),
                kept[i] if kept else self.model.read(examples[i].question),
            )
            for i in order
        )

    def _streamed(self, data: Stream) -> Iterator[Item]:
        for place, example in enumerate(data.examples):
            try:
                perception = self.model.see(example.source)
            except InputError as error:
                raise InputError(f"Example {place + 1}: {error}") from error
            self._shapes.append(self._noted_shape(perception))
            yield Item(place, example._replace(source=None), perception, self._read(place, example))

    def _noted_shape(self, perception: Perception) -> int:
        shape = self.model.shape(perception)
        if len(self._of_shape) < _MOST_SHAPES:
            self._of_shape.setdefault(shape, perception)
        return list(self._of_shape).index(shape) if shape in self._of_shape else 0

    def _read(self, place: int, example: Example) -> Wording:
        try:
            wording = self.model.read(example.question)
        except InputError as error:
            what = "Question" if "picture" in self.model.takes else "Example"
            cause = f": {error}" if example.question.strip() else " has no text."
            raise InputError(f"{what} {place + 1}{cause}") from error
        if wording.unknown or wording.corrected:
            self._unknown.update([*wording.unknown, *wording.corrected])
        return wording

    def __iter__(self) -> Iterator[Item]:
        for item in self._items:
            name = item.example.image or f"example {item.place + 1}"
            if not item.perception.familiar:
                self._unfamiliar.add(name)
            elif item.perception.warnings:
                self._doubted[name] = item.perception.warnings[0]
            yield item

    def batches(self) -> Iterator[list[Item]]:
        """Cut as the model wants them."""
        waiting = deque[Item]()

        def inputs() -> Iterator[Input]:
            for item in self:
                waiting.append(item)
                yield item.input

        for batch in self.model.batches(inputs()):
            yield [waiting.popleft() for _ in batch]

    def alike(self, place: int) -> Perception:
        """An example's perception once more or, of a stream, one that has its shape and so its cost."""
        if isinstance(self.data, Stream):
            return list(self._of_shape.values())[self._shapes[place]]
        return self.data.look(self.data.examples[place].image)

    def warnings(self) -> list[str]:
        """Complete once the inputs have been gone through."""
        notes = [] if isinstance(self.data, Stream) else list(self.data.warnings)
        if self._unknown:
            names = ", ".join(f"{word} ({count})" for word, count in self._unknown.most_common(8))
            notes.append(f"The model never learned {len(self._unknown)} of the words, such as: {names}.")
        if self._unfamiliar:
            names = ", ".join(sorted(self._unfamiliar)[:3])
            notes.append(
                f"{len(self._unfamiliar)} pictures are not of the kind that the model knows, such as {names}."
            )
        if self._doubted:
            name, warning = min(self._doubted.items())
            notes.append(
                f"{len(self._doubted)} of the pictures came with a warning, such as {name}: {warning}"
            )
        return notes


def answer_text(result: object) -> str:
    """An answer as the models spell it, from a program's result or a file's value."""
    text = str(int(result) if isinstance(result, float) and result.is_integer() else result).strip().lower()
    return {"true": "yes", "false": "no"}.get(text, text)
