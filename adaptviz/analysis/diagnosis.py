"""From an evaluation to what is wrong with it, in plain words."""

from adaptviz.analysis import answer_findings as answers
from adaptviz.analysis import stop_findings as stops
from adaptviz.analysis.findings import Finding
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.halting import Fixed

LEAST_EXAMPLES = 10


def diagnose(evaluation: Evaluation) -> list[Finding]:
    """What is wrong with how the model stops, gravest first. Nothing, for a healthy model.

    Each finding has a `kind`, a `message`, `advice`, its `evidence`, and `examples` that show it.
    The kinds are `always-first`, `collapsed`, `stops-too-early`, `never-stops`, `ignores-input`,
    `no-gain`, `overthinks`, `costs-more`, `wastes-steps` and `overconfident`. `unchecked` says what
    the evaluation holds too little to judge.
    """
    if not isinstance(evaluation, Evaluation):
        raise InputError(f"diagnose needs an Evaluation, not {type(evaluation).__name__}.")
    if evaluation.max_steps == 1:
        return [_unchecked("A model of one step has no stop to judge.", "Record a step for each exit.")]
    if len(evaluation.answered) < LEAST_EXAMPLES:
        return [
            _unchecked(
                f"Fewer than {LEAST_EXAMPLES} examples are too few to judge.", "Evaluate a few hundred."
            )
        ]
    found = [*_of_answers(evaluation), stops.costs_more(evaluation)]
    if not isinstance(evaluation.rule, Fixed):  # which stops at one step by design
        checks = (stops.always_first, stops.never_stops, stops.ignores_input)
        found += [check(evaluation) for check in checks]
    return sorted((finding for finding in found if finding), key=lambda finding: _GRAVITY.index(finding.kind))


_GRAVITY = (
    "always-first",
    "collapsed",
    "stops-too-early",
    "never-stops",
    "ignores-input",
    "no-gain",
    "overthinks",
    "costs-more",
    "wastes-steps",
    "overconfident",
    "unchecked",
)


def _of_answers(result: Evaluation) -> list[Finding | None]:
    if not result.signals:
        return [
            _unchecked(
                "Only the stops were kept, so what later steps gain or lose was not checked.",
                "Evaluate again with --save.",
            )
        ]
    if result.right.count() < LEAST_EXAMPLES:
        message = (
            f"Fewer than {LEAST_EXAMPLES} examples have a right answer to go by, so accuracy was not checked."
        )
        return [answers.never_changes(result), _unchecked(message, "Give each example its label.")]
    scores = answers.Scores(result)
    checks = [answers.no_gain, answers.overthinks, answers.overconfident]
    if not isinstance(result.rule, Fixed):
        checks += [answers.stops_too_early, answers.wastes_steps]
    return [check(scores) for check in checks]


def _unchecked(message: str, advice: str) -> Finding:
    return Finding(kind="unchecked", message=message, advice=advice)
