"""For any model and rule, replaying the rule on a trace equals asking with it, warnings and notes included."""

from random import Random

import pytest
from replaying import RULES, assert_replaying_equals_asking

import adaptviz

NAMES = [f"{task}-{rule}" for task in ("clevr", "mnist", "sudoku") for rule in ("dact", "act", "pondernet")]
QUESTIONS = [
    "Is there a dog?",
    "What color is the cube left of the gold pyramid?",
    "How many things are red?",
]


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_model(name):
    model, rng = adaptviz.load(name), Random(name)
    sample = rng.choice(model.samples())
    question = sample.question or (rng.choice(QUESTIONS) if "question" in model.takes else "")
    traces = assert_replaying_equals_asking(
        model, sample.picture, question, [RULES[0], *rng.sample(RULES, 3)]
    )
    assert len({trace.steps for trace in traces}) > 1
