"""Record once, replay any rule: what every model must keep."""

import pytest

from adaptviz import KL, Confidence, Entropy, Fixed, Margin, Patience, Trace

RULES = [
    Fixed(threshold=1),
    Fixed(threshold=2),
    Fixed(),
    Confidence(threshold=0.5),
    Confidence(threshold=0.99, together=True),
    Entropy(),
    KL(),
    Margin(),
    Patience(),
]


def shown(trace):
    return (
        trace.answer,
        trace.steps,
        trace.position_answers,
        trace.position_steps,
        trace.warnings,
        trace.notes,
    )


def assert_replaying_equals_asking(model, picture=None, question="", rules=RULES):
    """In both directions, and from a saved file. Gives the traces that were asked."""
    seen = None if picture is None else model.see(picture)
    own = Trace.load(model.ask(seen, question).to_bytes())
    traces = []
    for rule in (*rules, *model.rule.variants().values()):
        asked, replayed = model.with_rule(rule).ask(seen, question), own.replace(rule=rule)
        assert shown(replayed) == shown(asked), rule
        assert replayed.confidence == pytest.approx(asked.confidence, abs=1e-5), rule
        assert shown(asked.replace(rule=model.rule)) == shown(own), rule
        traces.append(asked)
    return traces
