"""How to make a model, and whatever it starts from."""

import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.training.hardware import first_process
from adaptviz.training.options import Options


@dataclass(frozen=True)
class Recipe:
    """`train` takes the model's name and the options. `parent` is trained first, into `options.out`."""

    train: Callable[[str, Options], tuple[Card, nn.Module]]
    parent: str | None = None
    seed: int = 0
    """Added to the user's seed."""
    takes_cost: bool = False
    """Whether `train` reads `options.cost`."""


def seeded(name: str, seed: int) -> str:
    """The recipe's name for a further seed."""
    return f"{name}-seed{seed}" if seed else name


def make(name: str, recipes: Mapping[str, Recipe], options: Options, *, exactly: bool = False) -> None:
    """Train a model, and first any that it starts from.

    What is already in `options.out` is kept. With `exactly`, one that had other settings is trained again.
    """
    recipe, path = recipes[name], options.path(name)
    own = replace(options, seed=options.seed + recipe.seed, cost=options.cost if recipe.takes_cost else None)
    if path.exists():
        others = _other_settings(path, own)
        if not (others and exactly):
            note = f", which was trained with {others}" if others else ""
            print(f"Keeping {path}{note}. Delete it to train it again.", file=sys.stderr)
            return
        print(f"{path} was trained with {others}, so this is a new run.", file=sys.stderr)
    if recipe.parent:
        make(recipe.parent, recipes, options)
    card, network = recipe.train(name, own)
    with first_process() as first:
        if first:
            options.out.mkdir(parents=True, exist_ok=True)
            _set_aside(path, options.runs / "replaced")
            checkpoint.save(path, card, network.state_dict())
            print(f"Wrote {path}", file=sys.stderr)


def _other_settings(path: Path, options: Options) -> str:
    """The flags in which a checkpoint's record differs from `options`. Empty if it records none."""
    stages = checkpoint.read(path)[0].training
    then, now = stages[-1].get("settings", {}) if stages else {}, options.settings()
    changed = [flag for flag in then if flag != "devices" and then[flag] != now.get(flag)]
    return " ".join(f"no --{flag}" if then[flag] is None else f"--{flag} {then[flag]}" for flag in changed)


def _set_aside(path: Path, folder: Path) -> None:
    if path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        kept = folder / f"{path.stem}-{path.stat().st_mtime_ns}{path.suffix}"
        shutil.copy2(path, kept)
        print(f"The earlier {path.name} is now {kept}", file=sys.stderr)
