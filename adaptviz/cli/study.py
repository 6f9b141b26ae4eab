"""`adaptviz study`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adaptviz.cli.flags import data_flags, data_folder, within
from adaptviz.core.task import Command


def _flags(command: ArgumentParser) -> None:
    command.add_argument(
        "studies", nargs="+", metavar="STUDY", help="the name of a study; any other name lists them"
    )
    data_flags(command)
    command.add_argument(
        "--models", type=Path, default=Path("runs/checkpoints"), metavar="DIR", help="default: %(default)s"
    )
    command.add_argument(
        "--out", type=Path, default=Path("checkpoints"), metavar="DIR", help="default: %(default)s"
    )
    command.add_argument(
        "--scale", type=within(float, 1e-6, 1), default=1.0, help="use this share of the data"
    )


def _run(args: Namespace) -> None:
    from adaptviz.tasks import registry
    from adaptviz.training import StudyFolders

    studies = [registry.study(name) for name in args.studies]
    folders = StudyFolders(args.models, args.out, registry.load, args.scale, data_folder(args))
    for write_results in studies:
        write_results(folders)


COMMAND = Command("study", "write the stored results from trained models", _flags, _run)
