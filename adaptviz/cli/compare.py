"""`adaptviz compare`."""

from __future__ import annotations

import json
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import adaptviz
from adaptviz.cli.flags import json_flag, named_evaluation
from adaptviz.core.task import Command
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz import Evaluation


def _flags(command: ArgumentParser) -> None:
    command.add_argument(
        "evaluations",
        nargs="+",
        metavar="EVALUATION",
        help="the seeds of two methods: files from evaluate --save, folders of them, or shipped results' names",
    )
    command.add_argument(
        "--against",
        nargs="+",
        metavar="EVALUATION",
        help="the second method's seeds, where their names and rules do not tell them from the first's",
    )
    command.add_argument(
        "--by",
        choices=("family", "group", "answer"),
        default="family",
        help="the kinds of example to test for a difference (default: %(default)s)",
    )
    json_flag(command)


def _run(args: Namespace) -> None:
    verdict = adaptviz.compare(*_sides(args.evaluations, args.against), by=args.by)
    if args.json:
        print(json.dumps(verdict.to_json()))
        return
    print(textwrap.fill(str(verdict), 100))
    for sentence in filter(None, (verdict.cost_finding, verdict.tally)):
        print(f"\n{textwrap.fill(sentence, 100)}")
    for family in verdict.families:
        if family.clear:
            print(f"  {family.family}: {family}, on {family.steps.first.examples:,}")


def _sides(names: list[str], against: list[str] | None) -> list[list[Evaluation]]:
    from adaptviz.analysis.series import distinct_names, series

    given = [_seeds(name) for name in names]
    if against:
        return [[run for runs in side for run in runs] for side in (given, map(_seeds, against))]
    sides = given if len(given) == 2 else series([run for runs in given for run in runs])
    if len(sides) != 2:
        raise InputError(
            f"compare takes two methods, and these are {len(sides)}: {', '.join(distinct_names(sides)[:6])}. "
            "Give the first's seeds, then --against and the second's."
        )
    return sides


def _seeds(name: str) -> list[Evaluation]:
    """A folder's evaluations, a shipped result with its other seeds, or one file."""
    from adaptviz.analysis import stored

    if name in stored.set_ups():
        return [stored.evaluation(seed) for seed in stored.set_ups()[name]]
    if not Path(name).is_dir():
        return [named_evaluation(name)]
    if files := sorted(Path(name).glob("*.parquet")):
        return [adaptviz.Evaluation.load(file) for file in files]
    raise InputError(f"{name} holds no .parquet evaluation.")


COMMAND = Command("compare", "say whether two methods differ, and on which families", _flags, _run)
