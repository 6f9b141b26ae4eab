"""The DACT paper's full-size MAC over a grid of features: its recipes, and its authors' checkpoints."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from adaptviz import Command, Lab, Task

if TYPE_CHECKING:
    from torch import Tensor

    from adaptviz import Card, Model


def _build(card: Card, weights: dict[str, Tensor]) -> Model:
    from adaptviz.tasks.paper_mac.model import PaperModel

    return PaperModel(card, weights)


def _import_flags(command: ArgumentParser) -> None:
    command.add_argument("weights", type=Path)
    command.add_argument("--vocab", type=Path, required=True, metavar="dic.pkl")
    command.add_argument("--rule", required=True, choices=("dact", "act", "mac", "mac-gate"))
    command.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    command.add_argument(
        "--gate-bias", type=float, help="their MEMORY_GATE_BIAS (default: 1 for mac-gate, else 0)"
    )


def _import(args: Namespace) -> None:
    from adaptviz import InputError, checkpoint
    from adaptviz.tasks.paper_mac.importer import import_dact

    if not -100 <= (args.gate_bias or 0) <= 100:
        raise InputError(f"--gate-bias: {args.gate_bias} is not from -100 to 100.")
    card, weights = import_dact(args.weights, args.vocab, args.rule, args.output.stem, args.gate_bias)
    _build(card, weights)  # refuses weights that would not load
    checkpoint.save(args.output, card, weights, half=False)
    config = card.config
    print(
        f"Wrote {args.output}: width {config['width']}, {config['max_steps']} steps, {config['words'] - 1} words, {config['answers']} answers."
    )


def _lab() -> Lab:
    from adaptviz.tasks.paper_mac.lab.train import RECIPES

    return Lab(recipes=RECIPES)


TASK = Task(
    kind="grid",
    title="a picture or a .npy file of features",
    architectures=("paper-mac",),
    build=_build,
    commands=(
        Command("import-dact", "convert weights saved by the DACT authors' code", _import_flags, _import),
    ),
    lab=_lab,
)
