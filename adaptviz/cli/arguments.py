"""The command line as a whole. Each command is one file beside this one, with its own flags."""

from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from adaptviz.cli import ask, calibrate, compare, diagnose, evaluate, exits, export, models, study, train
from adaptviz.cli.serve import app_flags
from adaptviz.errors import InputError
from adaptviz.tasks.catalog import TASKS

COMMANDS = (
    models.COMMAND,
    ask.COMMAND,
    evaluate.COMMAND,
    compare.COMMAND,
    calibrate.COMMAND,
    diagnose.COMMAND,
    exits.ADD_EXITS,
    exits.SPEED,
    export.COMMAND,
    train.COMMAND,
    study.COMMAND,
)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(argv: Sequence[str]) -> Namespace:
    """The first word that is no flag is a command, or else the first of the app's files."""
    top = parser()
    commands = next(action.choices for action in top._actions if action.metavar == "COMMAND") or ()
    head, app = _Parser(prog="adaptviz", add_help=False), _Parser(prog="adaptviz", add_help=False)
    for one, count in ((head, REMAINDER), (app, "*")):
        app_flags(one)
        one.add_argument("app_files", nargs=count, type=Path)
    words = head.parse_known_args(argv)[0].app_files
    # "./ask" is a file, although a path forgets its "./".
    if words and argv[-len(words)] not in commands and not {"-h", "--help"} & set(argv):
        return app.parse_intermixed_args(argv)
    args = top.parse_args(argv)
    if words and args.app_models:
        raise InputError(f"Put --model after the command, as in: adaptviz {words[0]} --model ...")
    return args


def parser() -> ArgumentParser:
    top = _Parser(
        prog="adaptviz",
        usage="%(prog)s [--model MODEL] [FILE_OR_FOLDER ...]\n       %(prog)s COMMAND ...",
        description="A debugger for networks that decide how long to think. With no command, opens the app, with any traces, evaluations and checkpoints that are named, or that are in the folders named.",
    )
    top.add_argument("--version", action="version", version=version("adaptviz"))
    app_flags(top)
    top.set_defaults(app_files=[])
    commands = top.add_subparsers(metavar="COMMAND", prog="adaptviz")
    for command in (*COMMANDS, *(command for task in TASKS for command in task.commands)):
        made = commands.add_parser(command.name, help=command.summary, description=command.summary)
        made.set_defaults(run=command.run, command_name=command.name)
        command.flags(made)
    return top
