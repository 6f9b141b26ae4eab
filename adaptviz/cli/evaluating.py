"""`adaptviz evaluate`."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from adaptviz.analysis.costs import savings
from adaptviz.cli.asking import chosen_model
from adaptviz.cli.outputs import save
from adaptviz.data.mnist import download_mnist
from adaptviz.errors import InputError
from adaptviz.tasks.evaluating import evaluate as run


def data_folder(args: Namespace) -> Path | None:
    folder: Path | None = args.data
    if args.download:
        if folder is None:
            raise InputError("--download needs --data, the folder to fill.")
        download_mnist(folder)
    return folder


def evaluate(args: Namespace) -> None:
    replayable = bool(args.save) and args.save.suffix.lower() != ".csv"  # a table holds only the stops
    result = run(
        chosen_model(args),
        args.questions,
        scenes=args.scenes,
        images=args.images,
        mnist=data_folder(args),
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
        print(families.drop(columns=["group", "program_length"]).round(3).to_string(index=False), end="\n\n")
    print(f"{result.model} on {result.data}: {len(result.table):,} questions")
    if result.accuracy is not None:
        whole = "" if result.positions is None else " of the examples are right at every position"
        print(f"Accuracy:   {result.accuracy:.2%}{whole}")
    elif result.position_accuracy is None:
        print("Accuracy:   unknown, as the file has no answers")
    print(f"Mean steps: {result.mean_steps:.2f} of {result.max_steps}")
    if result.positions is not None:
        summary = f"Positions:  {result.positions['steps'].mean():.2f} steps on average"
        if result.position_accuracy is not None:
            summary += (
                f"; {result.position_accuracy:.2%} right, of {result.positions['answer'].count():,} positions"
            )
        print(summary)
    if replayable:
        how = "running all steps to save them"
    else:
        how = "with early exit" if result.positions is None else "running all steps"
    print(f"Time:       {result.details['seconds']:.2f} s of reasoning, {how}")
    if result.mean_cost:
        print(savings(result))
