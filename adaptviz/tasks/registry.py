"""Every task, and so every model by name. The app and the commands reach tasks only through here."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import Tensor

from adaptviz.core import checkpoint, storage
from adaptviz.core.checkpoint import Card
from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.tasks.task import Comparison, Task

if TYPE_CHECKING:
    from adaptviz.training.recipe import Recipe

_FOLDERS = (
    "clevr",
    "vlm",
    "boxes",
    "digits",
    "paper_mac",
    "sudoku",
    "language",
)
TASKS: list[Task] = [import_module(f"adaptviz.tasks.{folder}").TASK for folder in _FOLDERS]
DEFAULT = TASKS[0].automatic


def task_of(card: Card) -> Task:
    """The task that can build this checkpoint. Tasks that share an architecture name their `world`."""
    for task in TASKS:
        if card.architecture in task.parts:
            raise InputError(f"{card.name} answers nothing on its own. `adaptviz models` lists the models.")
        if card.architecture in task.builds and card.config.get("world", task.kind) == task.kind:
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
        model: Model = task.code(task.builds[card.architecture])(card, weights)
    return model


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
            if task.prefix and model.startswith(task.prefix):
                opened: Model = task.code(task.opens)(model.removeprefix(task.prefix))
                return opened
    return build(*checkpoint.read(model))


@cache
def shipped_cards() -> dict[str, Card]:
    """The cards of the shipped models that answer, by name."""
    cards = map(checkpoint.shipped_card, checkpoint.shipped_names())
    return {card.name: card for card in cards if any(card.architecture in task.builds for task in TASKS)}


def automatic_models() -> list[str]:
    """The models to try on a picture, in order, until one finds it familiar."""
    return [task.automatic for task in TASKS if task.automatic]


def comparisons() -> dict[str, Comparison]:
    """The sets of examples with stored evaluations, by title."""
    return {comparison.title: comparison for task in TASKS for comparison in task.comparisons}


def question_texts(comparison: Comparison, folder: Path) -> Mapping[str, str]:
    """The questions that a comparison's evaluations hold only as ids, from the user's folder."""
    task = next(task for task in TASKS if comparison in task.comparisons)
    texts: Mapping[str, str] = task.code(comparison.questions)(folder)
    return texts


def recipes() -> tuple[dict[str, "Recipe"], dict[str, list[str]]]:
    """Every recipe by name, and every zoo's recipe names. Needs the `train` extra."""
    modules = [task.code(task.recipes) for task in TASKS if task.recipes]
    return (
        {name: recipe for module in modules for name, recipe in module.RECIPES.items()},
        {name: names for module in modules for name, names in module.ZOOS.items()},
    )


def study(name: str) -> Callable[..., None]:
    """The function that writes this study's stored results."""
    for task in TASKS:
        if name in task.studies:
            return task.code(task.studies[name])  # type: ignore[no-any-return]
    known = ", ".join(name for task in TASKS for name in task.studies)
    raise InputError(f"There is no study {name!r}. There are: {known}.")


def offered(name: str) -> Any:
    """What a task offers under this name."""
    task = next(task for task in TASKS if name in task.offers)
    return task.code(task.offers[name])
