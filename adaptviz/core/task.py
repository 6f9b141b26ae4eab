"""What a task tells the app and the commands about itself.

This loads without PyTorch, and so does a task's declaration: its functions import their code when called.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz.core.checkpoint import Card
    from adaptviz.core.model import Model
    from adaptviz.training.recipe import Recipe
    from adaptviz.training.study import StudyFolders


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
    questions: Callable[[Path], Mapping[str, str]] | None = None
    """That folder → the questions' texts, by the ids in the evaluations' `scene` column."""


class TourStop(NamedTuple):
    """One example of the app's tour."""

    title: str
    parameters: Mapping[str, str]
    """Of its view of the Ask page."""
    caption: str


class Command(NamedTuple):
    """`adaptviz NAME ...`. `flags` runs for every `--help`, so only `run` may import anything slow."""

    name: str
    summary: str
    flags: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], None]


class Lesson(NamedTuple):
    """Training that is quick enough to watch, on the Training page.

    The page runs `adaptviz COMMAND FOLDER --cost COST`. That writes FOLDER/COST/RULE.run for each of
    `rules` as it goes, and before them FOLDER/start.run, for any stage that all costs share.
    """

    about: str
    command: Command
    rules: Mapping[str, str]
    """Each one's name → its label."""
    costs: tuple[float, ...]
    first_cost: float


@dataclass(frozen=True, kw_only=True)
class Lab:
    """What trains and studies a task's models."""

    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    """For `adaptviz train`, by the model's name."""
    zoos: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Lists of those names, which train together."""
    studies: Mapping[str, Callable[[StudyFolders], None]] = field(default_factory=dict)
    """For `adaptviz study`: each writes stored results."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """One kind of model. `adaptviz.register` adds a task of your own to the shipped ones."""

    kind: str
    """The `kind` of its models."""
    title: str
    """What its models take, as a user would say it."""
    architectures: tuple[str, ...] = ()
    """Those of its checkpoints, as their cards name them."""
    build: Callable[[Card, dict[str, Tensor]], Model] | None = None
    """The model of such a checkpoint."""
    parts: tuple[str, ...] = ()
    """The architectures of its checkpoints that answer nothing on their own."""
    prefix: str = ""
    open: Callable[[str], Model] | None = None
    """The model of whatever follows `prefix` in a name."""
    first_choices: Mapping[str, str] = field(default_factory=dict)
    """The few models that a newcomer meets: a name → what it does, in plain words."""
    examples: tuple[str, ...] = ()
    """The models for the app to suggest, the first under `title`. Names with `prefix` are listed only here."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """A released model's name → its name now."""
    automatic: str = ""
    """The model to try on a picture when the user has chosen none."""
    page: str = "Ask"
    """The title of the app's page that shows its models."""
    show_page: Callable[[], None] | None = None
    """Draws that page with Streamlit, if it is the task's own."""
    tour: Callable[[], Sequence[TourStop]] | None = None
    comparisons: tuple[Comparison, ...] = ()
    commands: tuple[Command, ...] = ()
    lesson: Lesson | None = None
    lab: Callable[[], Lab] | None = None
