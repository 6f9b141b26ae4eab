"""`adaptviz export`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import adaptviz
from adaptviz.cli.flags import within
from adaptviz.core.task import Command
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz import TrainingRun
    from adaptviz.figures.exports import Exportable


COMPARISONS = ("heatmaps", "difference", "accuracy", "distributions", "cost", "length", "curves", "replay")


def _flags(command: ArgumentParser) -> None:
    command.add_argument(
        "files", nargs="+", metavar="FILE", help="traces, or evaluations by file or model name"
    )
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help=".html, .gif, .csv, .png, .svg or .pdf",
    )
    command.add_argument("--in-cost", action="store_true", help="show cost in place of steps")
    command.add_argument(
        "--chart",
        help=f"of traces: strip, view, or a panel such as gate; of evaluations: {', '.join(COMPARISONS)}; "
        "of training runs: stops, gates, or a curve's title",
    )
    command.add_argument("--width", type=float, metavar="INCHES", help="of a figure; a column is about 3.3")
    command.add_argument("--font-size", type=float, metavar="POINTS", help="default: 9")
    command.add_argument("--no-captions", action="store_true", help="leave out the line under each title")
    command.add_argument("--models", nargs="+", metavar="NAME", help="show only these")
    command.add_argument("--steps", help="show only these, written like 1-4,8")
    command.add_argument("--step", type=within(int, 1), help="show the viewer at this step")
    command.add_argument("--position", type=within(int, 1), help="chart this token or cell, counted from 1")


def _run(args: Namespace) -> None:
    from adaptviz import Evaluation, Trace, TrainingRun
    from adaptviz.tasks.opening import open_file, shipped_evaluation

    opened = [shipped_evaluation(name) or open_file(name) for name in args.files]
    traces = [thing for thing in opened if isinstance(thing, Trace)]
    results = [thing for thing in opened if isinstance(thing, Evaluation)]
    runs = [thing for thing in opened if isinstance(thing, TrainingRun)]
    write = partial(
        adaptviz.export,
        path=args.output,
        width=args.width,
        font_size=args.font_size,
        models=args.models,
        steps=args.steps,
        step=args.step,
        position=None if args.position is None else args.position - 1,
        captions=not args.no_captions,
    )
    if len(traces) == len(opened):
        write(traces, chart=args.chart, cost=args.in_cost)
    elif len(runs) == len(opened):
        write(_of_training(runs, args))
    elif len(results) < len(opened):
        raise InputError("Give one or more traces, or one or more evaluations, or one or more training runs.")
    elif args.chart and args.chart not in COMPARISONS:
        raise InputError(f"There is no chart {args.chart!r} here. There are: {', '.join(COMPARISONS)}.")
    elif args.output.suffix.lower() == ".csv" and len(results) == 1 and not args.chart:
        write(results[0])
    else:
        write(_charts()[args.chart or "heatmaps"](results, cost=args.in_cost))


def _charts() -> dict[str, Callable[..., Exportable]]:
    from adaptviz import figures

    return {
        "heatmaps": figures.step_heatmaps,
        "difference": lambda results, cost: figures.step_heatmaps(results, difference=True, cost=cost),
        "accuracy": figures.accuracy_against_steps,
        "distributions": figures.halting_distributions,
        "cost": figures.steps_against_cost,
        "length": figures.steps_against_length,
        "curves": lambda results, cost: figures.learning_curves(results),
        "replay": lambda results, cost: figures.rule_replay(results[0], cost=cost),
    }


def _of_training(runs: list[TrainingRun], args: Namespace) -> Exportable:
    from adaptviz.figures.training_runs import training_figures, training_table

    if args.output.suffix.lower() == ".csv" and not args.chart:
        return training_table(runs)
    charts = {title.lower(): chart for title, chart in training_figures(runs).items()}
    if (name := (args.chart or "stops").lower()) not in charts:
        raise InputError(f"There is no chart {args.chart!r} here. There are: {', '.join(map(repr, charts))}.")
    return charts[name]


COMMAND = Command("export", "turn a saved trace or evaluations into a figure or table", _flags, _run)
