"""What a task tells the registry about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A set of examples on which several models' evaluations ship, for the Compare page."""

    title: str
    """In the picker, and in links."""
    key: str
    """Its evaluations are checkpoints/results/KEY-*.parquet. Also names the link parameter for them."""
    first: tuple[str, ...]
    """The evaluations that it opens on."""
    data: str
    """One line on what the examples are."""
    families: range | None = None
    """Only the families of these numbers."""
    order: tuple[str, ...] = ()
    """The families in their own order, where that is not by name."""
    attention: str = ""
    """A stored study of where the models look."""
    attention_note: str = ""
    """What to bear in mind when reading that study."""
    folder: str = ""
    """Where the examples are not ours to ship: a sentence on which folder of the user's holds them."""
    questions: str = ""
    """A function from that folder to the questions' texts, by the ids in the evaluations' `scene` column."""


class TourStop(NamedTuple):
    """One example of the app's tour."""

    title: str
    parameters: Mapping[str, str]
    """Of its view of the Ask page."""
    caption: str


@dataclass(frozen=True, kw_only=True)
class Task:
    """Code is named as "module:name" within the task's folder, and loads only when it is used."""

    package: str
    """The folder's `__name__`."""
    kind: str
    """The `kind` of its models."""
    title: str
    """What its models take, as a user would say it."""
    builds: Mapping[str, str] = field(default_factory=dict)
    """A checkpoint's architecture → a function from its card and weights to a `Model`."""
    parts: tuple[str, ...] = ()
    """The architectures of its checkpoints that answer nothing on their own."""
    prefix: str = ""
    opens: str = ""
    """A function from what follows `prefix` in a model's name to the `Model`."""
    examples: tuple[str, ...] = ()
    """The models for the app to suggest, the first under `title`. Names with `prefix` are listed only here."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """A released model's name → its name now."""
    automatic: str = ""
    """The model to try on a picture when the user has chosen none."""
    page: str = "Ask"
    """The page of the app that shows its models."""
    recipes: str = ""
    """A module with `RECIPES`, each `Recipe` by name, and `ZOOS`, lists of those names by name."""
    studies: Mapping[str, str] = field(default_factory=dict)
    """A name for `adaptviz study` → a function of the `StudyFolders`."""
    comparisons: tuple[Comparison, ...] = ()
    offers: Mapping[str, str] = field(default_factory=dict)
    """Further code that a command or a page asks for by name, with `registry.offered`."""

    def code(self, name: str) -> Any:
        """The module or function that `name` stands for."""
        return resolve_name(f"{self.package}.{name}")
