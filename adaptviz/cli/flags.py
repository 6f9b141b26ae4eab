"""The flags that several commands share, and what they stand for. Loads without PyTorch."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import adaptviz
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz import Evaluation, Model, Rule


def within(kind: Callable[[str], float], least: float, most: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (least <= kind(text) <= most and math.isfinite(kind(text))):
            wanted = f"at least {least}" if most == math.inf else f"from {least} to {most}"
            raise ArgumentTypeError(f"{text} is not {wanted}")
        return kind(text)

    return number


def json_flag(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print one JSON value")


def model_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "--model",
        default="clevr-dact",
        help="a name, a checkpoint file, or file.py:factory for your own code (default: %(default)s)",
    )
    command.add_argument(
        "--rule", metavar="NAME", help="stop by a threshold instead, such as confidence or kl"
    )
    command.add_argument("--threshold", type=within(float, 0), help="for --rule")
    command.add_argument("--bound", choices=("published", "tight"), help="DACT's stopping test")
    command.add_argument("--decide", choices=("draw", "median"), help="how PonderNet stops")
    command.add_argument("--seed", type=int, help="for PonderNet's draws (default: 0)")
    json_flag(command)


def data_flags(command: ArgumentParser) -> None:
    command.add_argument("--data", type=Path, metavar="PATH", help="a file or a folder of examples")
    command.add_argument("--download", action="store_true", help="fetch MNIST into --data first")


def data_folder(args: Namespace) -> Path | None:
    from adaptviz.data.mnist import download_mnist

    folder: Path | None = args.data
    if args.download:
        if folder is None:
            raise InputError("--download needs --data, the folder to fill.")
        download_mnist(folder)
    return folder


def chosen_model(args: Namespace) -> Model:
    from adaptviz.cli.named_model import named_model

    model = named_model(args.model)
    if args.rule:
        model = model.with_rule(_threshold_rule(args.rule, args.threshold))
    elif args.threshold is not None:
        raise InputError("--threshold needs --rule, such as --rule confidence.")
    changes = {
        name: value for name in ("bound", "decide", "seed") if (value := getattr(args, name)) is not None
    }
    if unfit := [name for name in changes if not hasattr(model.rule, name) and name != "seed"]:
        raise InputError(f"--{unfit[0]} does not apply to {model.name}, whose rule is {model.rule.label}.")
    return model.with_rule(
        replace(model.rule, **{name: value for name, value in changes.items() if hasattr(model.rule, name)})
    )


def _threshold_rule(name: str, threshold: float | None) -> Rule:
    from adaptviz.halting import threshold_rules

    rules = {rule.name: rule for rule in threshold_rules()}
    if name.lower() not in rules:
        raise InputError(f"--rule is one of {', '.join(rules)}, not {name!r}.")
    chosen: Any = rules[name.lower()]
    rule: Rule = chosen() if threshold is None else chosen(threshold=threshold)
    return rule


def named_evaluation(name: str) -> Evaluation:
    """A shipped result, or else a file."""
    from adaptviz.tasks.opening import shipped_evaluation

    return shipped_evaluation(name) or adaptviz.Evaluation.load(name)
