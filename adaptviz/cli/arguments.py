"""Every command and flag."""

import math
from argparse import REMAINDER, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from adaptviz.errors import InputError

COMPARISONS = ("heatmaps", "difference", "accuracy", "distributions", "cost", "length", "curves", "replay")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _within(kind: Callable[[str], float], least: float, most: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (least <= kind(text) <= most and math.isfinite(kind(text))):
            wanted = f"at least {least}" if most == math.inf else f"from {least} to {most}"
            raise ArgumentTypeError(f"{text} is not {wanted}")
        return kind(text)

    return number


def _model_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "--model",
        default="clevr-dact",
        help="a name, a checkpoint file, or file.py:factory for your own code (default: %(default)s)",
    )
    command.add_argument(
        "--rule", metavar="NAME", help="stop by a threshold instead, such as confidence or kl"
    )
    command.add_argument("--threshold", type=_within(float, 0), help="for --rule")
    command.add_argument("--bound", choices=("published", "tight"), help="DACT's stopping test")
    command.add_argument("--decide", choices=("draw", "median"), help="how PonderNet stops")
    command.add_argument("--seed", type=int, help="for PonderNet's draws (default: 0)")
    command.add_argument("--json", action="store_true", help="print one JSON value")


def _digit_flags(command: ArgumentParser) -> None:
    command.add_argument("--data", type=Path, metavar="PATH", help="the data set's folder or file")
    command.add_argument("--download", action="store_true", help="fetch MNIST into --data first")


def _app_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "--model",
        action="append",
        default=[],
        dest="app_models",
        metavar="MODEL",
        help="open the app with this model: file.py:factory, hf:NAME, a checkpoint or a name; may be repeated",
    )
    command.add_argument("--port", type=_within(int, 1, 65535), help="default: 8501, or the next free one")
    command.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)"
    )
    command.add_argument("--no-browser", action="store_true", help="do not open a browser")
    command.set_defaults(run=("serve", "serve"))


def parse(argv: Sequence[str]) -> Namespace:
    """The first word that is no flag is a command, or else the first of the app's files."""
    top = parser()
    commands = next(action.choices for action in top._actions if action.metavar == "COMMAND") or ()
    head, app = _Parser(prog="adaptviz", add_help=False), _Parser(prog="adaptviz", add_help=False)
    for one, count in ((head, REMAINDER), (app, "*")):
        _app_flags(one)
        one.add_argument("app_files", nargs=count, type=Path)
    words = head.parse_known_args(argv)[0].app_files
    # "./ask" is a file, although a path forgets its "./".
    if words and argv[-len(words)] not in commands and not {"-h", "--help"} & set(argv):
        return app.parse_intermixed_args(argv)
    args = top.parse_args(argv)
    if words and args.app_models:
        raise InputError(f"Put --model after the command, as in: adaptviz {words[0]} --model ...")
    return args


def parser() -> ArgumentParser:
    top = _Parser(
        prog="adaptviz",
        usage="%(prog)s [--model MODEL] [FILE_OR_FOLDER ...]\n       %(prog)s COMMAND ...",
        description="A debugger for networks that decide how long to think. With no command, opens the app, with any traces, evaluations and checkpoints that are named, or that are in the folders named.",
    )
    top.add_argument("--version", action="version", version=version("adaptviz"))
    _app_flags(top)
    top.set_defaults(app_files=[])
    commands = top.add_subparsers(metavar="COMMAND", prog="adaptviz")

    def command(name: str, module: str, summary: str) -> ArgumentParser:
        made = commands.add_parser(name, help=summary, description=summary)
        made.set_defaults(run=(module, name.replace("-", "_")))
        return made

    models = command("models", "asking", "list the shipped models")
    models.add_argument("--json", action="store_true", help="print one JSON value")

    ask = command("ask", "asking", "answer a question, a puzzle or a text, step by step")
    ask.add_argument(
        "picture", help="a picture or .npy features; the question, for a model that takes no picture"
    )
    ask.add_argument("question", nargs="?", default="", help="digit models need none")
    _model_flags(ask)
    ask.add_argument(
        "--new-tokens", type=_within(int, 0), metavar="N", help="let a language model write N tokens more"
    )
    ask.add_argument("--save", type=Path, metavar="FILE", help="write the trace")
    ask.add_argument("--html", type=Path, metavar="FILE", help="write the viewer as one offline page")
    ask.add_argument(
        "--export",
        type=Path,
        metavar="FILE",
        action="append",
        default=[],
        help="write a .gif, a .csv, or a film strip as .png, .svg or .pdf",
    )
    ask.add_argument(
        "--explain", choices=("answer", "contrast", "halting"), help="add attributions to --json and --html"
    )
    ask.add_argument(
        "--method",
        choices=("gradients", "ablation"),
        help="for --explain (default: gradients, if the model has them)",
    )
    ask.add_argument("--pixels", action="store_true", help="explain by pixels, not words and objects")
    ask.add_argument("--against", metavar="ANSWER", help="for --explain contrast (default: the runner-up)")

    evaluate = command("evaluate", "evaluating", "measure accuracy and steps on a data set")
    _model_flags(evaluate)
    evaluate.add_argument("--questions", type=Path, metavar="FILE", help="JSON, JSON Lines or CSV")
    evaluate.add_argument("--scenes", type=Path, metavar="FILE", help="use these true objects")
    evaluate.add_argument("--images", type=Path, metavar="DIR", help="look at these pictures or features")
    _digit_flags(evaluate)
    evaluate.add_argument(
        "--turn", type=_within(float, -360, 360), default=0.0, metavar="DEGREES", help="turn the digits"
    )
    evaluate.add_argument(
        "--save",
        type=Path,
        metavar="FILE",
        help="write a .parquet result that Compare opens, or a .csv table",
    )

    calibrate = command("calibrate", "deciding", "find the cheapest threshold that keeps a risk")
    diagnose = command("diagnose", "deciding", "say what is wrong with how a model stops, and what to try")
    for deciding in (calibrate, diagnose):
        deciding.add_argument("evaluation", help="a file from evaluate --save, or a shipped result's name")
        deciding.add_argument("--json", action="store_true", help="print one JSON value")
    calibrate.add_argument(
        "--risk", type=float, default=0.05, help="the share that may lose (default: %(default)s)"
    )
    calibrate.add_argument(
        "--confidence", type=float, default=0.9, help="of the promise (default: %(default)s)"
    )
    calibrate.add_argument(
        "--rule",
        default="confidence",
        help="a threshold rule, or the name of a signal (default: %(default)s)",
    )
    calibrate.add_argument(
        "--loss",
        choices=("answer", "accuracy", "positions"),
        default="answer",
        help="what counts: a changed answer (default), a right answer lost, or the share of positions changed",
    )
    calibrate.add_argument(
        "--together", action="store_true", help="stop all of an example's positions at once"
    )

    export = command("export", "exporting", "turn a saved trace or evaluations into a figure or table")
    export.add_argument(
        "files", nargs="+", metavar="FILE", help="traces, or evaluations by file or model name"
    )
    export.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help=".html, .gif, .csv, .png, .svg or .pdf",
    )
    export.add_argument("--in-cost", action="store_true", help="show cost in place of steps")
    export.add_argument(
        "--chart",
        help=f"of traces: strip, view, or a panel such as gate; of evaluations: {', '.join(COMPARISONS)}; "
        "of training runs: stops, gates, or a curve's title",
    )
    export.add_argument("--width", type=float, metavar="INCHES", help="of a figure; a column is about 3.3")
    export.add_argument("--font-size", type=float, metavar="POINTS", help="default: 9")
    export.add_argument("--no-captions", action="store_true", help="leave out the line under each title")
    export.add_argument("--models", nargs="+", metavar="NAME", help="show only these")
    export.add_argument("--steps", help="show only these, written like 1-4,8")
    export.add_argument("--step", type=_within(int, 1), help="show the viewer at this step")
    export.add_argument("--position", type=_within(int, 1), help="chart this token or cell, counted from 1")

    train = command("train", "training", "train a model, and whatever it starts from")
    train.add_argument(
        "recipes", nargs="+", metavar="RECIPE", help="a model's name, or clevr-zoo, photo-zoo or mnist-zoo"
    )
    _digit_flags(train)
    train.add_argument(
        "--out",
        type=Path,
        default=Path("runs/checkpoints"),
        metavar="DIR",
        help="for the checkpoints (default: %(default)s)",
    )
    train.add_argument(
        "--runs",
        type=Path,
        metavar="DIR",
        help="for curves, resume files and renders (default: beside --out)",
    )
    train.add_argument("--scale", type=_within(float, 1e-6), default=1.0, help="multiply the training length")
    train.add_argument("--seed", type=_within(int, 0, 10**6), default=0)
    train.add_argument("--accelerator", choices=("auto", "cpu", "gpu", "mps"), default="auto")
    train.add_argument("--devices", type=_within(int, 1), default=1, help="processes, one a device")
    train.add_argument("--workers", type=_within(int, 0), default=0, help="processes that prepare batches")
    train.add_argument("--width", type=_within(int, 2), default=512, help="of the paper's MAC")
    train.add_argument("--cost", type=_within(float, 0), help="the ponder cost of the paper's recipes")
    train.add_argument(
        "--backbone",
        metavar="NAME",
        help="for the vlm recipes: another SmolVLM, on Hugging Face or in a folder",
    )
    train.add_argument("--compile", action="store_true", help="use torch.compile, which needs a C++ compiler")
    train.add_argument("--wandb", metavar="PROJECT", help="also log to Weights & Biases")
    train.add_argument(
        "--save-every",
        type=_within(float, 0),
        default=30.0,
        metavar="SECONDS",
        help="how often to write the resume file",
    )

    study = command("study", "training", "write the stored results from trained models")
    study.add_argument(
        "studies", nargs="+", metavar="STUDY", help="the name of a study; any other name lists them"
    )
    _digit_flags(study)
    study.add_argument(
        "--models", type=Path, default=Path("runs/checkpoints"), metavar="DIR", help="default: %(default)s"
    )
    study.add_argument(
        "--out", type=Path, default=Path("checkpoints"), metavar="DIR", help="default: %(default)s"
    )
    study.add_argument(
        "--scale", type=_within(float, 1e-6, 1), default=1.0, help="use this share of the data"
    )

    convert = command("import-dact", "importing", "convert weights saved by the DACT authors' code")
    convert.add_argument("weights", type=Path)
    convert.add_argument("--vocab", type=Path, required=True, metavar="dic.pkl")
    convert.add_argument("--rule", required=True, choices=("dact", "act", "mac", "mac-gate"))
    convert.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    convert.add_argument(
        "--gate-bias",
        type=_within(float, -100, 100),
        help="their MEMORY_GATE_BIAS (default: 1 for mac-gate, else 0)",
    )
    return top
