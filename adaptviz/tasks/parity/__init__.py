"""Parity, the task of the ACT and PonderNet papers: small enough to train while you watch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from adaptviz import Command, InputError, Lesson, Task

FIRST_COST = 0.02


def _flags(command: ArgumentParser) -> None:
    command.add_argument("folder", type=Path, help="for the runs; `adaptviz FOLDER` shows them")
    command.add_argument("--cost", type=float, default=FIRST_COST, help="of a step (default: %(default)s)")


def _run(args: Namespace) -> None:
    from adaptviz.tasks.parity.lesson import learn_the_task, learn_to_stop

    if not 0 <= args.cost <= 100:
        raise InputError(f"--cost: {args.cost} is not from 0 to 100.")
    (runs := args.folder / f"{args.cost:g}").mkdir(parents=True, exist_ok=True)
    learn_to_stop(learn_the_task(args.folder), args.cost, runs)
    print(f"Wrote the runs in {runs}.")


_COMMAND = Command("parity", "train ACT, DACT and PonderNet on a small task, in half a minute", _flags, _run)
TASK = Task(
    kind="parity",
    title="a vector of bits",
    commands=(_COMMAND,),
    lesson=Lesson(
        about="Is the number of 1s among up to 12 bits odd? A small network sees all bits at once, and may take 6 steps.",
        command=_COMMAND,
        rules={"act": "ACT", "dact": "DACT", "pondernet": "PonderNet"},
        costs=(0, 0.005, 0.02, 0.05, 0.15, 0.5, 1, 3),
        first_cost=FIRST_COST,
    ),
)
