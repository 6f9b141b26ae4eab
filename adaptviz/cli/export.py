"""`adaptviz export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import adaptviz
from adaptviz.cli.flags import within
from adaptviz.core.task import Command


def _flags(command: ArgumentParser) -> None:
    command.add_argument(
        "files", nargs="+", metavar="FILE", help="traces, training runs, or evaluations by file or model name"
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
        help="of traces: strip, view, or a panel such as gate; of evaluations: heatmaps, frontier, settles, "
        "difference, accuracy, distributions, cost, length, curves or replay; "
        "of training runs: stops, gates, frontier, or a curve's title",
    )
    command.add_argument("--width", type=float, metavar="INCHES", help="of a figure; a column is about 3.3")
    command.add_argument("--font-size", type=float, metavar="POINTS", help="default: 9")
    command.add_argument("--no-captions", action="store_true", help="leave out the line under each title")
    command.add_argument("--models", nargs="+", metavar="NAME", help="show only these")
    command.add_argument("--steps", help="show only these, written like 1-4,8")
    command.add_argument("--step", type=within(int, 1), help="show the viewer at this step")
    command.add_argument("--position", type=within(int, 1), help="chart this token or cell, counted from 1")


def _run(args: Namespace) -> None:
    from adaptviz.tasks.opening import open_file, shipped_evaluation

    opened: list[Any] = [shipped_evaluation(name) or open_file(name) for name in args.files]
    adaptviz.export(
        opened,
        args.output,
        width=args.width,
        font_size=args.font_size,
        models=args.models,
        steps=args.steps,
        chart=args.chart,
        step=args.step,
        position=None if args.position is None else args.position - 1,
        cost=args.in_cost,
        captions=not args.no_captions,
    )


COMMAND = Command(
    "export", "turn traces, evaluations or training runs into a page, figure or table", _flags, _run
)
