"""`adaptviz train`."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from importlib import import_module
from pathlib import Path

from adaptviz.cli.flags import data_flags, data_folder, within
from adaptviz.core.task import Command
from adaptviz.errors import InputError


def _flags(command: ArgumentParser) -> None:
    command.add_argument(
        "recipes",
        nargs="+",
        metavar="RECIPE",
        help="a model's name, or a zoo of them; any other name lists them",
    )
    data_flags(command)
    command.add_argument(
        "--out",
        type=Path,
        default=Path("runs/checkpoints"),
        metavar="DIR",
        help="for the checkpoints (default: %(default)s)",
    )
    command.add_argument(
        "--runs",
        type=Path,
        metavar="DIR",
        help="for curves, resume files and renders (default: beside --out)",
    )
    command.add_argument(
        "--scale", type=within(float, 1e-6), default=1.0, help="multiply the training length"
    )
    command.add_argument("--seed", type=within(int, 0, 10**6), default=0)
    command.add_argument("--accelerator", choices=("auto", "cpu", "gpu", "mps"), default="auto")
    command.add_argument("--devices", type=within(int, 1), default=1, help="processes, one a device")
    command.add_argument("--workers", type=within(int, 0), default=0, help="processes that prepare batches")
    command.add_argument("--width", type=within(int, 2), default=512, help="of the paper's MAC")
    command.add_argument("--cost", type=within(float, 0), help="the ponder cost of the paper's recipes")
    command.add_argument(
        "--backbone",
        metavar="NAME",
        help="another pretrained network to train on, on Hugging Face or in a folder",
    )
    command.add_argument(
        "--compile", action="store_true", help="use torch.compile, which needs a C++ compiler"
    )
    command.add_argument("--wandb", metavar="PROJECT", help="also log to Weights & Biases")
    command.add_argument(
        "--save-every",
        type=within(float, 0),
        default=30.0,
        metavar="SECONDS",
        help="how often to write the resume file",
    )


def _run(args: Namespace) -> None:
    from adaptviz.tasks import registry
    from adaptviz.training.hardware import check_hardware
    from adaptviz.training.options import Options
    from adaptviz.training.recipe import make

    recipes, zoos = registry.recipes()
    names = [name for recipe in args.recipes for name in zoos.get(recipe, [recipe])]
    if unknown := [name for name in names if name not in recipes]:
        known = ", ".join(name for name in (*zoos, *recipes) if "-seed" not in name)
        raise InputError(f"There is no recipe {unknown[0]!r}. There are: {known}.")
    if args.cost is not None and not any(recipes[name].takes_cost for name in names):
        raise InputError(f"--cost does not apply to {args.recipes[0]}, whose recipe fixes its own.")
    if args.wandb:
        import_module("wandb")
    # The record travels with the checkpoint, so it keeps no one's folders.
    args.command = shlex.join(["adaptviz", *(Path(word).name or word for word in args.argv)])
    args.runs = args.runs or args.out.parent
    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    check_hardware(options)
    data_folder(args)
    for name in names:
        make(name, recipes, options, exactly=name in args.recipes)


COMMAND = Command("train", "train a model, and whatever it starts from", _flags, _run)
