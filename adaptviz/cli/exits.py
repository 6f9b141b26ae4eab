"""`adaptviz add-exits` and `adaptviz speed`."""

from __future__ import annotations

import json
import sys
import warnings
from argparse import ArgumentParser, Namespace
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

import adaptviz
from adaptviz.cli.flags import chosen_model, json_flag, model_flags, within
from adaptviz.core.task import Command
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz import Rule

RISK, CONFIDENCE = 0.03, 0.9


def _add_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "network", help="a classifier of texts or pictures: hf:NAME, hf:NAME@REVISION or hf:FOLDER"
    )
    command.add_argument(
        "--data",
        type=Path,
        required=True,
        metavar="PATH",
        help="a file of texts, or a folder of pictures; labels are optional",
    )
    command.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="such as fast.safetensors"
    )
    command.add_argument(
        "--rule",
        default="confidence",
        metavar="NAME",
        help="dact, act, pondernet, or a threshold rule (default: %(default)s)",
    )
    command.add_argument("--cost", type=within(float, 0), help="of a block, for dact and act")
    command.add_argument("--prior", type=within(float, 0, 1), help="for pondernet: higher stops sooner")
    command.add_argument("--threshold", type=within(float, 0), help="for a threshold rule")
    command.add_argument(
        "--calibrate",
        type=Path,
        metavar="PATH",
        help="other examples, on which to find a threshold with a guarantee",
    )
    command.add_argument(
        "--risk",
        type=within(float, 0.0001, 0.9999),
        help=f"for --calibrate: the share of answers that may change (default: {RISK})",
    )
    json_flag(command)


def _rule(args: Namespace) -> Rule | None:
    """None leaves the confidence threshold to `add_exits`."""
    from adaptviz.halting import ACT, DACT, Confidence, PonderNet, Threshold, threshold_rules

    offered: list[type[Rule]] = [DACT, ACT, PonderNet, *threshold_rules()]
    kinds = {kind.name: kind for kind in offered}
    if (kind := kinds.get(args.rule.lower())) is None:
        raise InputError(f"--rule is one of {', '.join(kinds)}, not {args.rule!r}.")
    given = {
        name: value for name in ("cost", "prior", "threshold") if (value := getattr(args, name)) is not None
    }
    if unfit := given.keys() - {field.name for field in fields(kind)}:
        raise InputError(f"--{min(unfit)} does not apply to {kind.label}.")
    if args.calibrate and (given or not issubclass(kind, Threshold)):
        raise InputError(
            "--calibrate finds the threshold of a rule such as confidence, so give such a rule and no --threshold."
        )
    if args.risk and not args.calibrate:
        raise InputError("--risk needs --calibrate: other examples than those of --data.")
    return None if kind is Confidence and not given else kind(**given)


def _check_calibration(args: Namespace) -> None:
    """Before the fitting, which takes minutes."""
    from adaptviz.analysis.calibration import examples_needed
    from adaptviz.data import Dataset, read_data
    from adaptviz.exits.backbone import Backbone
    from adaptviz.exits.classifier import Classifier

    examples = read_data(Classifier.unfitted(Backbone(args.network), None), args.calibrate)
    if args.data.exists() and args.calibrate.samefile(args.data):
        raise InputError("--calibrate needs other examples than --data, or its guarantee would not hold.")
    size = len(examples.examples) if isinstance(examples, Dataset) else examples.size
    if size and size < (needed := examples_needed(args.risk or RISK, CONFIDENCE)):
        raise InputError(
            f"This risk needs at least {needed:,} examples to calibrate on, and {args.calibrate} has {size:,}."
        )


def _add(args: Namespace) -> None:
    from adaptviz.analysis.calibration import calibration
    from adaptviz.core.hub import Pretrained

    rule = _rule(args)
    Pretrained.named(args.network).check_apart(args.output)
    if args.calibrate:
        _check_calibration(args)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print("Warning:", message, file=sys.stderr)
        model = adaptviz.add_exits(args.network, args.data, rule)
    report = model.report
    summary = asdict(report) | {"helps": report.helps, "verdict": report.verdict, "output": str(args.output)}
    lines = [str(report)]
    if args.calibrate:
        result = adaptviz.evaluate(model, data=args.calibrate, progress=True)
        kind = rule if isinstance(rule, adaptviz.Threshold) else adaptviz.Confidence
        found = calibration(result, kind, args.risk or RISK, CONFIDENCE, "answer")
        model, summary["calibration"] = model.with_rule(found.rule), found.to_json()
        steps = f"{found.replayed.mean_steps:.2f} of {model.max_steps} blocks"
        lines += [f"{found.basis} The rule is now {found.code}, in {steps}.", found.promise, *found.warnings]
    model.save(args.output)
    print(json.dumps(summary) if args.json else "\n".join([*lines, f"Saved {args.output}."]))


def _speed_flags(command: ArgumentParser) -> None:
    model_flags(command)
    command.add_argument(
        "--data",
        type=Path,
        required=True,
        metavar="PATH",
        help="a file or folder of examples that the model was not fitted on",
    )
    command.add_argument(
        "--batch-size",
        type=within(int, 1),
        default=1,
        metavar="N",
        help="examples at a time (default: %(default)s)",
    )


def _speed(args: Namespace) -> None:
    speed = adaptviz.measure_speed(chosen_model(args), args.data, args.batch_size, progress=True)
    print(json.dumps(speed.to_json()) if args.json else speed)


ADD_EXITS = Command("add-exits", "put early exits on a pretrained classifier", _add_flags, _add)
SPEED = Command("speed", "time a model beside the same network without exits", _speed_flags, _speed)
