"""How to make a model, and whatever it starts from."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from torch import nn

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.training.fit import first_process
from adaptviz.training.options import Options


@dataclass(frozen=True)
class Recipe:
    train: Callable[[str, Options], tuple[Card, nn.Module]]
    parent: str | None = None
    seed: int = 0
    """Added to the user's seed."""


def seeded(name: str, seed: int) -> str:
    """The recipe's name for a further seed."""
    return f"{name}-seed{seed}" if seed else name


def make(name: str, recipes: Mapping[str, Recipe], options: Options) -> None:
    """Train a model, and first any that it starts from. What is already in `options.out` is kept."""
    recipe, path = recipes[name], options.path(name)
    if path.exists():
        return
    if recipe.parent:
        make(recipe.parent, recipes, options)
    card, network = recipe.train(name, replace(options, seed=options.seed + recipe.seed))
    with first_process() as first:
        if first:
            options.out.mkdir(parents=True, exist_ok=True)
            checkpoint.save(path, card, network.state_dict())
            print(f"Wrote {path}", file=sys.stderr)
