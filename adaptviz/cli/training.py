"""`adaptviz train` and `adaptviz study`."""

import shlex
from argparse import Namespace
from dataclasses import fields
from importlib import import_module
from pathlib import Path

from adaptviz.cli.evaluating import data_folder
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.training.study_folders import StudyFolders


def train(args: Namespace) -> None:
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


def study(args: Namespace) -> None:
    studies = [registry.study(name) for name in args.studies]
    folders = StudyFolders(args.models, args.out, registry.load, args.scale, data_folder(args))
    for write_results in studies:
        write_results(folders)
