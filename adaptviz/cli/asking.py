"""`adaptviz models` and `adaptviz ask`."""

import json
import sys
from argparse import Namespace
from dataclasses import replace
from typing import Any

import adaptviz
from adaptviz.cli.named_model import named_model
from adaptviz.cli.outputs import save
from adaptviz.cli.position_text import positions_text
from adaptviz.core import storage
from adaptviz.core.capabilities import Generates
from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.figures.viewer import viewer_html
from adaptviz.figures.wording import percent
from adaptviz.halting import Rule, threshold_rules
from adaptviz.tasks.registry import TASKS, shipped_cards


def _threshold_rule(name: str, threshold: float | None) -> Rule:
    rules = {rule.name: rule for rule in threshold_rules()}
    if name.lower() not in rules:
        raise InputError(f"--rule is one of {', '.join(rules)}, not {name!r}.")
    chosen: Any = rules[name.lower()]
    rule: Rule = chosen() if threshold is None else chosen(threshold=threshold)
    return rule


def chosen_model(args: Namespace) -> Model:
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


def models(args: Namespace) -> None:
    rows = [
        {"name": name, "rule": card.rule["name"], **card.scores} for name, card in shipped_cards().items()
    ]
    if args.json:
        by_name = {row["name"]: row for row in rows}
        renamed = {old: new for task in TASKS for old, new in task.renamed.items()}
        print(
            json.dumps(rows + [by_name[new] | {"name": old, "renamed": new} for old, new in renamed.items()])
        )
        return
    print(f"{'name':24} {'rule':10} accuracy  mean steps  measured on")
    for row in rows:
        print(
            f"{row['name']:24} {row['rule']:10} {row['accuracy']:8.2%}  {row['mean_steps']:10.2f}  {row['data']}"
        )


def _inputs(model: Model, args: Namespace) -> tuple[str | None, str]:
    """A model that takes no picture gets the first argument as its question."""
    if "picture" in model.takes:
        return args.picture, args.question
    if args.question:
        raise InputError(f"{model.name} takes no picture. Give it only the question, in quotes.")
    return None, args.picture


def ask(args: Namespace) -> None:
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
        print(positions_text(trace))
    else:
        print(f"{trace.answer} ({percent(trace.confidence)}), after {trace.steps} of {trace.max_steps} steps")
    if trace.objects:
        print("It sees:", ", ".join(o.name for o in trace.objects))
    for note in trace.notes:
        print("Note:", note, file=sys.stderr)
    for warning in trace.warnings:
        print("Warning:", warning, file=sys.stderr)
