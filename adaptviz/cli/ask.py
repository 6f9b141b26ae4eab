"""`adaptviz ask`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import adaptviz
from adaptviz.cli.flags import chosen_model, model_flags, within
from adaptviz.cli.outputs import save
from adaptviz.core.task import Command
from adaptviz.errors import InputError

if TYPE_CHECKING:
    from adaptviz import Model, Trace


def _flags(command: ArgumentParser) -> None:
    command.add_argument(
        "picture", help="a picture or .npy features; the question, for a model that takes no picture"
    )
    command.add_argument("question", nargs="?", default="", help="digit models need none")
    model_flags(command)
    command.add_argument(
        "--new-tokens", type=within(int, 0), metavar="N", help="let a language model write N tokens more"
    )
    command.add_argument("--save", type=Path, metavar="FILE", help="write the trace")
    command.add_argument("--html", type=Path, metavar="FILE", help="write the viewer as one offline page")
    command.add_argument(
        "--export",
        type=Path,
        metavar="FILE",
        action="append",
        default=[],
        help="write a .gif, a .csv, or a film strip as .png, .svg or .pdf",
    )
    command.add_argument(
        "--explain", choices=("answer", "contrast", "halting"), help="add attributions to --json and --html"
    )
    command.add_argument(
        "--method",
        choices=("gradients", "ablation"),
        help="for --explain (default: gradients, if the model has them)",
    )
    command.add_argument("--pixels", action="store_true", help="explain by pixels, not words and objects")
    command.add_argument(
        "--against", metavar="ANSWER", help="for --explain contrast (default: the runner-up)"
    )


def _run(args: Namespace) -> None:
    from adaptviz.core import storage
    from adaptviz.core.capabilities import Generates
    from adaptviz.figures.viewer import viewer_html
    from adaptviz.figures.wording import percent

    model = chosen_model(args)
    if args.new_tokens:
        if not isinstance(model, Generates):
            raise InputError(f"--new-tokens does not apply to {model.name}, which writes no text.")
        model = model.generating(args.new_tokens)
    trace = model.ask(*_inputs(model, args))
    result, credit = trace.to_json(), None
    if args.explain:
        credit = adaptviz.attribute(
            model, trace, args.explain, method=args.method, pixels=args.pixels, against=args.against
        )
        parts: dict[str, Any] = {
            name: getattr(credit, name) for name in ("change", "error", "words", "objects", "pixels")
        }
        result["attribution"] = {name: part.tolist() for name, part in parts.items() if part is not None}
    if args.save:
        save(trace, args.save)
    if args.html:
        storage.write_bytes(args.html, viewer_html(trace, attribution=credit).encode())
    for path in args.export:
        adaptviz.export(trace, path, attribution=credit)
    if args.json:
        print(json.dumps(result))
        return
    if trace.positions:
        print(_positions_text(trace))
    else:
        print(f"{trace.answer} ({percent(trace.confidence)}), after {trace.steps} of {trace.max_steps} steps")
    if trace.objects:
        print("It sees:", ", ".join(o.name for o in trace.objects))
    for note in trace.notes:
        print("Note:", note, file=sys.stderr)
    for warning in trace.warnings:
        print("Warning:", warning, file=sys.stderr)


def _inputs(model: Model, args: Namespace) -> tuple[str | None, str]:
    """A model that takes no picture gets the first argument as its question."""
    if "picture" in model.takes:
        return args.picture, args.question
    if args.question:
        raise InputError(f"{model.name} takes no picture. Give it only the question, in quotes.")
    return None, args.picture


def _positions_text(trace: Trace) -> str:
    """A board or a table, and a last line with the outcome."""
    from adaptviz.figures.wording import percent

    lines = _board(trace, trace.grid[1]) if trace.grid else _table(trace)
    if trace.answer_at is None:
        verdict = {True: "Right", False: "Wrong", None: "Stopped"}[trace.right]
        outcome = f"{verdict} (least sure position: {percent(trace.confidence)}), after {trace.steps}"
    else:
        outcome = (
            f"{trace.answer!r} ({percent(trace.confidence)}), after {trace.position_steps[trace.answer_at]}"
        )
    return "\n".join([*lines, f"{outcome} of {trace.max_steps} steps"])


def _board(trace: Trace, columns: int) -> list[str]:
    width = max(map(len, trace.position_answers))
    cells = [answer.rjust(width) for answer in trace.position_answers]
    return [" ".join(cells[first : first + columns]) for first in range(0, len(cells), columns)]


def _table(trace: Trace) -> list[str]:
    """Names are in quotes, so that a token's leading space can be seen."""
    from adaptviz.figures.wording import percent

    rows = [("position", "answer", "confidence", "step")]
    for name, answer, confidence, steps in zip(
        trace.positions, trace.position_answers, trace.position_confidence, trace.position_steps, strict=True
    ):
        rows.append((repr(name), repr(answer), percent(confidence), str(steps)))
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    return [
        f"{name:{first}}  {answer:{second}}  {confidence:>10}  {steps:>4}"
        for name, answer, confidence, steps in rows
    ]


COMMAND = Command("ask", "answer a question, a puzzle or a text, step by step", _flags, _run)
