"""`adaptviz train` and `adaptviz study`."""

import shlex
import sys
from argparse import Namespace
from dataclasses import fields
from importlib import import_module
from pathlib import Path

from adaptviz.cli.evaluating import data_folder
from adaptviz.errors import InputError


def train(args: Namespace) -> None:
    from adaptviz.training.options import Options
    from adaptviz.training.recipe import RECIPES, ZOOS, make

    names = [name for recipe in args.recipes for name in ZOOS.get(recipe, [recipe])]
    if unknown := [name for name in names if name not in RECIPES]:
        known = ", ".join(name for name in (*ZOOS, *RECIPES) if "-seed" not in name)
        raise InputError(f"There is no recipe {unknown[0]!r}. There are: {known}.")
    if args.wandb:
        import_module("wandb")
    # The record travels with the checkpoint, so it keeps no one's folders.
    args.command = shlex.join(["adaptviz", *(Path(word).name or word for word in args.argv)])
    args.data, args.runs = data_folder(args), args.runs or args.out.parent
    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    for name in names:
        if options.path(name).exists():
            print(f"Keeping {options.path(name)}. Delete it to train it again.", file=sys.stderr)
        make(name, options)


def study(args: Namespace) -> None:
    from adaptviz.tasks.clevr import attention_study as attention
    from adaptviz.tasks.clevr import held_out as scenes
    from adaptviz.tasks.digits import study as digits
    from adaptviz.training import zoo_study as zoo
    from adaptviz.training.study_folders import StudyFolders

    folders = StudyFolders(args.models, args.out, args.scale)
    for name in args.studies:
        if name == "scenes":
            scenes.render_scenes(folders)
        elif name == "attention":
            attention.study_attention(folders)
        elif name != "digits":
            zoo.study_zoo(name, folders)
        elif folder := data_folder(args):
            digits.study_digits(folders, folder)
        else:
            raise InputError("The digits study needs --data, a folder with the MNIST files.")
