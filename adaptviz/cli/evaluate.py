"""`adaptviz evaluate`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import adaptviz
from adaptviz.cli.flags import chosen_model, data_flags, data_folder, model_flags, within
from adaptviz.cli.outputs import save
from adaptviz.core.task import Command

if TYPE_CHECKING:
    pass


def _flags(command: ArgumentParser) -> None:
    model_flags(command)
    command.add_argument("--questions", type=Path, metavar="FILE", help="JSON, JSON Lines or CSV")
    command.add_argument("--scenes", type=Path, metavar="FILE", help="use these true objects")
    command.add_argument("--images", type=Path, metavar="DIR", help="look at these pictures or features")
    data_flags(command)
    command.add_argument("--batch-size", type=within(int, 1), metavar="N", help="default: the model's own")
    command.add_argument(
        "--turn", type=within(float, -360, 360), default=0.0, metavar="DEGREES", help="turn the digits"
    )
    command.add_argument(
        "--save",
        type=Path,
        metavar="FILE",
        help="write a .parquet result that Compare opens, or a .csv table",
    )


def _run(args: Namespace) -> None:
    model = chosen_model(args)
    to_compare = bool(args.save) and args.save.suffix.lower() != ".csv"  # a table holds only the stops
    # Ordinary data may have no labels, and then only the last step can say how good the stops are.
    replayable = to_compare or bool(args.data and not isinstance(model, adaptviz.capabilities.ReadsData))
    result = adaptviz.evaluate(
        model,
        args.questions,
        scenes=args.scenes,
        images=args.images,
        data=data_folder(args),
        batch_size=args.batch_size,
        degrees=args.turn,
        replayable=replayable,
        progress=True,
    )
    if args.save:
        save(result, args.save)
    for warning in result.details["warnings"]:
        print("Warning:", warning, file=sys.stderr)
    for note in result.details.get("notes", []):
        print("Note:", note, file=sys.stderr)
    if args.json:
        print(json.dumps(result.to_json()))
        return
    families = result.families()
    if len(families) > 1:
        print(
            families.drop(columns=["group", "program_length"])
            .rename(columns={"questions": "examples"})
            .round(3)
            .to_string(index=False),
            end="\n\n",
        )
    things = "questions" if len(model.takes) > 1 else "examples"
    print(f"{result.model} on {result.data}: {len(result.table):,} {things}")
    if result.accuracy is not None:
        whole = "" if result.positions is None else " of the examples are right at every position"
        print(f"Accuracy:   {result.accuracy:.2%}{whole}, {result.scoring}")
    elif result.position_accuracy is None:
        print("Accuracy:   unknown, as the data has no labels")
    if result.agreement is not None:
        print(f"Agreement:  {result.agreement:.2%} of the answers are the last step's own")
    print(f"Mean steps: {result.mean_steps:.2f} of {result.max_steps}")
    if result.positions is not None:
        summary = f"Positions:  {result.positions['steps'].mean():.2f} steps on average"
        if result.position_accuracy is not None:
            summary += (
                f"; {result.position_accuracy:.2%} right, of {result.positions['answer'].count():,} positions"
            )
        print(summary)
    how = "running all steps" if replayable else "with early exit"
    print(f"Time:       {result.details['seconds']:.2f} s of reasoning, {how}")
    if result.mean_cost:
        print(adaptviz.savings(result))


COMMAND = Command("evaluate", "measure accuracy and steps on a data set", _flags, _run)
