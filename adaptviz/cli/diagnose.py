"""`adaptviz diagnose`."""

import json
import textwrap
from argparse import ArgumentParser, Namespace

import adaptviz
from adaptviz.cli.flags import json_flag, named_evaluation
from adaptviz.core.task import Command


def _flags(command: ArgumentParser) -> None:
    command.add_argument("evaluation", help="a file from evaluate --save, or a shipped result's name")
    json_flag(command)


def _run(args: Namespace) -> None:
    result = named_evaluation(args.evaluation)
    findings = adaptviz.diagnose(result)
    if args.json:
        print(json.dumps([finding.to_json() for finding in findings]))
        return
    print(
        f"{result.model} {adaptviz.estimate(result, 'steps').conditions}{':' if findings else ': no fault found.'}"
    )
    for finding in findings:
        print(f"\n{finding.kind}")
        rows = [f"See examples {', '.join(map(str, finding.examples))}."] if finding.examples else []
        for part in (finding.message, f"Try: {finding.advice}", *rows):
            print(textwrap.fill(part, 100, initial_indent="  ", subsequent_indent="  "))
    if result.mean_cost:
        print(f"\n{adaptviz.savings(result)}")


COMMAND = Command("diagnose", "say what is wrong with how a model stops, and what to try", _flags, _run)
