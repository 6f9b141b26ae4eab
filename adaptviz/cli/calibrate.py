"""`adaptviz calibrate`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import adaptviz
from adaptviz.cli.flags import json_flag, named_evaluation
from adaptviz.core.task import Command
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz import Evaluation, Threshold


def _flags(command: ArgumentParser) -> None:
    command.add_argument("evaluation", help="a file from evaluate --save, or a shipped result's name")
    json_flag(command)
    command.add_argument(
        "--risk", type=float, default=0.05, help="the share that may lose (default: %(default)s)"
    )
    command.add_argument(
        "--confidence", type=float, default=0.9, help="of the promise (default: %(default)s)"
    )
    command.add_argument(
        "--rule",
        default="confidence",
        help="a threshold rule, or the name of a signal (default: %(default)s)",
    )
    command.add_argument(
        "--loss",
        choices=("answer", "accuracy", "positions"),
        default="answer",
        help="what counts: a changed answer (default), a right answer lost, or the share of positions changed",
    )
    command.add_argument(
        "--independent",
        action="store_true",
        help="count examples that share a picture or a text as independent",
    )
    command.add_argument("--together", action="store_true", help="stop all of an example's positions at once")


def _run(args: Namespace) -> None:
    from adaptviz.analysis.calibration import calibration

    result = named_evaluation(args.evaluation)
    rule = _named_rule(args.rule, result, args.together)
    clusters = range(len(result.table)) if args.independent else None
    found = calibration(result, rule, args.risk, args.confidence, args.loss, clusters)
    for warning in found.warnings:
        print("Warning:", warning, file=sys.stderr)
    if args.json:
        print(json.dumps(found.to_json()))
        return
    stopped, full = found.replayed, found.full_depth
    print(f"{found.code}\n{found.promise}\n{found.basis}\n")
    print(f"{result.model} on those examples, with 95% intervals:")
    print(f"Risk:       {found.observed.brief}")
    print(f"Mean steps: {adaptviz.estimate(stopped, 'steps').brief}, of {result.max_steps}")
    if stopped.accuracy is not None:
        print(
            f"Accuracy:   {adaptviz.estimate(stopped).brief}, against {adaptviz.estimate(full).brief} at full depth"
        )
    if stopped.mean_cost:
        print(adaptviz.savings(stopped))


def _named_rule(name: str, result: Evaluation, together: bool) -> Threshold:
    """A threshold rule by its name, or `Signal` by the name of the signal."""
    from adaptviz.halting import Signal, threshold_rules

    kinds = {kind.name: kind for kind in threshold_rules()}
    if name in result.named_signals:
        return Signal(signal=name, together=together)
    if name.lower() not in kinds:
        raise InputError(f"--rule is one of {', '.join([*kinds, *result.named_signals])} here, not {name!r}.")
    return kinds[name.lower()](threshold=1, together=together)


COMMAND = Command("calibrate", "find the cheapest threshold that keeps a risk", _flags, _run)
