"""Every task, and so every model by name. The app and the commands reach tasks only through here."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from torch import Tensor

from adaptviz.core import checkpoint, storage
from adaptviz.core.checkpoint import Card
from adaptviz.core.model import Model
from adaptviz.core.task import Comparison, Task, TourStop
from adaptviz.errors import InputError
from adaptviz.tasks.catalog import TASKS as TASKS

if TYPE_CHECKING:
    from adaptviz.training.recipe import Recipe

DEFAULT = TASKS[0].automatic


def task_of(card: Card) -> Task:
    """The task that can build this checkpoint. Tasks that share an architecture name their `world`."""
    for task in TASKS:
        if card.architecture in task.parts:
            raise InputError(f"{card.name} answers nothing on its own. `adaptviz models` lists the models.")
        if card.architecture in task.architectures and card.config.get("world", task.kind) == task.kind:
            return task
    raise InputError(
        f"This checkpoint's architecture, {card.architecture!r}, is unknown. Upgrade adaptviz to open it."
    )


def task_of_kind(kind: str) -> Task | None:
    """None for a user's own model."""
    return next((task for task in TASKS if task.kind == kind), None)


def build(card: Card, weights: dict[str, Tensor]) -> Model:
    """The model of a checkpoint's card and weights."""
    with storage.intact("checkpoint"):
        task = task_of(card)
        assert task.build, "a task that names architectures builds them"
        return task.build(card, weights)


@cache
def _shipped(name: str) -> Model:
    return build(*checkpoint.read(name))


def current_name(name: str) -> str:
    """The name under which a model that was released as `name` ships now."""
    return next((task.renamed[name] for task in TASKS if name in task.renamed), name)


def load(model: storage.Source = DEFAULT) -> Model:
    """A shipped model by name, a checkpoint file, or `hf:NAME` for a language model. Runs no one's code."""
    if isinstance(model, str):
        if current_name(model) in checkpoint.shipped_names():
            return _shipped(current_name(model))
        for task in TASKS:
            if task.open and model.startswith(task.prefix):
                return task.open(model.removeprefix(task.prefix))
    return build(*checkpoint.read(model))


@cache
def shipped_cards() -> dict[str, Card]:
    """The cards of the shipped models that answer, by name."""
    cards = map(checkpoint.shipped_card, checkpoint.shipped_names())
    return {
        card.name: card for card in cards if any(card.architecture in task.architectures for task in TASKS)
    }


def automatic_models() -> list[str]:
    """The models to try on a picture, in order, until one finds it familiar."""
    return [task.automatic for task in TASKS if task.automatic]


def comparisons() -> dict[str, Comparison]:
    """The sets of examples with stored evaluations, by title."""
    return {comparison.title: comparison for task in TASKS for comparison in task.comparisons}


def first_choices() -> dict[str, str]:
    """The few models that a newcomer meets: a name → what it does."""
    return {name: title for task in TASKS for name, title in task.first_choices.items()}


class ModelGroup(NamedTuple):
    """One task's models."""

    task: Task
    first: Mapping[str, str]
    """Its first choices: a name → what it does."""
    others: list[str]
    """Sweeps and older variants."""


def model_groups() -> list[ModelGroup]:
    """For each task that has any, as `adaptviz models` and the app list them."""
    groups = []
    for task in TASKS:
        names = [name for name, card in shipped_cards().items() if task_of(card) is task]
        others = [name for name in dict.fromkeys([*names, *task.examples]) if name not in task.first_choices]
        groups.append(ModelGroup(task, task.first_choices, others))
    return [group for group in groups if group.first or group.others]


def tour() -> list[TourStop]:
    return [stop for task in TASKS if task.tour for stop in task.tour()]


def recipes() -> tuple[dict[str, "Recipe"], dict[str, Sequence[str]]]:
    """Every recipe by name, and every zoo's recipe names. Needs the `train` extra."""
    labs = [task.lab() for task in TASKS if task.lab]
    return (
        {name: recipe for lab in labs for name, recipe in lab.recipes.items()},
        {name: names for lab in labs for name, names in lab.zoos.items()},
    )


def study(name: str) -> Callable[..., None]:
    """The function that writes this study's stored results."""
    studies = {name: write for task in TASKS if task.lab for name, write in task.lab().studies.items()}
    if name not in studies:
        raise InputError(f"There is no study {name!r}. There are: {', '.join(studies)}.")
    return studies[name]
