"""`adaptviz calibrate` and `adaptviz diagnose`."""

import json
import sys
import textwrap
from argparse import Namespace

from adaptviz.analysis import diagnosis
from adaptviz.analysis.calibration import calibration
from adaptviz.analysis.costs import savings
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.halting import Signal, Threshold, threshold_rules
from adaptviz.tasks.opening import shipped_evaluation


def _named_evaluation(name: str) -> Evaluation:
    return shipped_evaluation(name) or Evaluation.load(name)


def _named_rule(name: str, result: Evaluation, together: bool) -> Threshold:
    """A threshold rule by its name, or `Signal` by the name of the signal."""
    kinds = {kind.name: kind for kind in threshold_rules()}
    if name in result.named_signals:
        return Signal(signal=name, together=together)
    if name.lower() not in kinds:
        raise InputError(f"--rule is one of {', '.join([*kinds, *result.named_signals])} here, not {name!r}.")
    return kinds[name.lower()](threshold=1, together=together)


def calibrate(args: Namespace) -> None:
    result = _named_evaluation(args.evaluation)
    rule = _named_rule(args.rule, result, args.together)
    found = calibration(result, rule, args.risk, args.confidence, args.loss)
    for warning in found.warnings:
        print("Warning:", warning, file=sys.stderr)
    if args.json:
        print(json.dumps(found.to_json()))
        return
    stopped, full = found.replayed, found.full_depth
    print(f"{found.code}\n{found.promise}\n")
    print(f"On the {found.examples:,} examples of {result.model}:")
    print(f"Risk:       {found.observed:.2%}")
    print(f"Mean steps: {stopped.answered['steps'].mean():.2f} of {result.max_steps}")
    if stopped.accuracy is not None:
        print(f"Accuracy:   {stopped.accuracy:.2%}, against {full.accuracy:.2%} at full depth")
    if stopped.mean_cost:
        print(savings(stopped))


def diagnose(args: Namespace) -> None:
    result = _named_evaluation(args.evaluation)
    findings = diagnosis.diagnose(result)
    if args.json:
        print(json.dumps([finding.to_json() for finding in findings]))
        return
    print(f"{result.model} on {len(result.table):,} examples{':' if findings else ': no fault found.'}")
    for finding in findings:
        print(f"\n{finding.kind}")
        rows = [f"See examples {', '.join(map(str, finding.examples))}."] if finding.examples else []
        for part in (finding.message, f"Try: {finding.advice}", *rows):
            print(textwrap.fill(part, 100, initial_indent="  ", subsequent_indent="  "))
    if result.mean_cost:
        print(f"\n{savings(result)}")
