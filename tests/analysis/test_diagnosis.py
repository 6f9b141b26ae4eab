import json
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from conftest import fitted

import adaptviz
from adaptviz import ACT, DACT, Confidence, Evaluation, Fixed, PonderNet, diagnose, evaluate
from adaptviz.analysis import stored
from adaptviz.core.evaluation_builder import EvaluationBuilder
from adaptviz.data import Dataset, Example
from adaptviz.tasks.digits.preparation import add_noise
from adaptviz.tasks.digits.preparation import turn as turned
from adaptviz.tasks.digits.samples import DIGITS

FIVE = {"always-first", "never-stops", "ignores-input", "no-gain", "overthinks"}
COUNT, STEPS = 300, torch.arange(1, 9)
RNG = torch.Generator().manual_seed(0)
NEEDS = torch.randint(1, 7, (COUNT, 1), generator=RNG)
"""The step at which each example is solved."""
SOLVED = STEPS >= NEEDS
NOISE = torch.randn(COUNT, 8, 5, generator=RNG)


def planted(right=SOLVED, halt=SOLVED, rule=ACT(), labels=True, wrong_by=1.0):  # noqa: B008
    """Class 0 is right. `right` and `halt` say, for each example and step, what the model does."""
    logits = 0.1 * NOISE[..., :4] + torch.where(
        right[..., None], 6.0 * F.one_hot(torch.tensor(0), 4), wrong_by * F.one_hot(torch.tensor(1), 4)
    )
    gates = 16.0 * halt.expand(COUNT, 8) - 8 + 0.1 * NOISE[..., 4]
    outputs = {"logits": logits, "gate_logits": -gates if isinstance(rule, DACT) else gates}
    rows, builder = [{"answer": "a" if labels else None}] * COUNT, EvaluationBuilder()
    builder.add_batch(rows, outputs, model="m", rule=rule, answers="abcd", keys=torch.arange(COUNT))
    return Evaluation.from_builder(builder)


def kinds(result):
    return {finding.kind for finding in diagnose(result)}


@pytest.mark.parametrize("rule", [ACT(), DACT(), PonderNet(), Confidence(), Fixed()], ids=repr)
def test_a_healthy_model_has_no_finding(rule):
    assert not kinds(planted(rule=rule))


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        ({"halt": STEPS > 0}, {"always-first", "ignores-input", "collapsed"}),
        (
            {"halt": STEPS > 0, "wrong_by": 6.0},
            {"always-first", "ignores-input", "collapsed", "overconfident"},
        ),
        ({"halt": STEPS < 0}, {"never-stops", "ignores-input", "wastes-steps"}),
        ({"rule": Confidence(threshold=0.9999)}, {"never-stops", "wastes-steps"}),
        (
            {"halt": STEPS * 0.06 + 0.1, "rule": PonderNet()},
            {"ignores-input", "wastes-steps", "stops-too-early"},
        ),
        ({"halt": STEPS >= NEEDS - 1}, {"stops-too-early"}),
        ({"right": (NOISE[:, :1, 0] < 1).expand(-1, 8), "rule": Fixed()}, {"no-gain"}),
        (
            {"right": (NOISE[:, :1, 0] < 1).expand(-1, 8), "labels": False},
            {"no-gain", "wastes-steps", "unchecked"},
        ),
        ({"labels": False}, {"unchecked"}),
        ({"halt": STEPS >= NEEDS - 1, "labels": False}, {"stops-too-early", "unchecked"}),
        ({"halt": STEPS < 0, "labels": False}, {"never-stops", "ignores-input", "wastes-steps", "unchecked"}),
        ({"right": SOLVED & ((STEPS < 7) | (NOISE[:, :1, 0] < 0.5))}, {"overthinks"}),
        # Accuracy never falls, as other examples are solved while these are lost.
        (
            {
                "right": torch.where(NEEDS == 1, STEPS < 6, SOLVED) | (NEEDS == 5) & (STEPS > 5),
                "rule": Fixed(),
            },
            {"overthinks"},
        ),
    ],
)
def test_a_planted_fault_is_found(fault, found):
    assert kinds(planted(**fault)) == found


def test_overthinking_is_avoided_by_a_rule_that_stops_in_time():
    right = SOLVED & ((STEPS < 7) | (NOISE[:, :1, 0] < 0.5))
    (stopping,), (running_on,) = diagnose(planted(right=right)), diagnose(planted(right=right, rule=Fixed()))
    assert stopping.avoided and stopping.advice.startswith("Keep this rule")
    assert not running_on.avoided and running_on.advice.startswith("Stop sooner")


def test_a_loss_that_chance_explains_is_no_finding():
    hasty = (torch.arange(COUNT) < 24)[:, None] & (NEEDS > 1)
    result = planted(halt=SOLVED | hasty & (STEPS == NEEDS - 1))
    assert kinds(result) == {"stops-too-early"}
    # The same share is lost, but on few examples, or all on one picture.
    assert not kinds(result.select(torch.arange(COUNT) % 12 == 0))
    pictures = (torch.arange(COUNT) // 25).tolist()
    assert not kinds(replace(result, table=result.table.assign(cluster=pictures)))


def test_the_gravest_finding_comes_first():
    found = [finding.kind for finding in diagnose(planted(halt=STEPS > 0, wrong_by=6.0))]
    assert found == ["always-first", "collapsed", "ignores-input", "overconfident"]


@pytest.mark.parametrize(("count", "found"), [(269, False), (270, True)])
def test_nearly_all_is_nine_in_ten(count, found):
    chosen = (torch.arange(COUNT) < count)[:, None]
    assert ("always-first" in kinds(planted(halt=chosen | (STEPS > 5)))) == found
    assert ("never-stops" in kinds(planted(halt=~chosen & SOLVED))) == found


def test_its_examples_show_the_fault():
    result = planted(right=SOLVED & ((STEPS < 7) | (NOISE[:, :1, 0] < 0.5)))
    (finding,) = diagnose(result)
    assert len(finding.examples) == 8 and f"{finding.evidence['last']:.1%}" in finding.message
    for row in finding.examples:
        assert result.trace(row).logits.argmax(-1)[5:].tolist() == [0, 1, 1]


def test_what_cannot_be_judged_is_said():
    assert (
        kinds(planted().keeping("stops")) == kinds(planted().select(torch.arange(COUNT) < 5)) == {"unchecked"}
    )
    assert "ignores-input" in kinds(planted(halt=STEPS >= 6).keeping("rounded"))


@pytest.mark.parametrize("name", ["clevr-dact", "clevr-act", "clevr-pondernet", "photo-dact"])
def test_trained_models_that_work_have_none_of_the_five(name):
    assert not kinds(stored.evaluation(name)) & FIVE


def test_it_finds_that_cost_1_has_collapsed_dact(run):
    findings = {
        finding["kind"]: finding for finding in json.loads(run("diagnose", "clevr-dact-1", "--json")[1])
    }
    assert "ponder cost from 1" in findings["collapsed"]["advice"] and findings["collapsed"]["examples"]
    assert "collapsed" in run("diagnose", "clevr-dact-1")[1]


@pytest.mark.parametrize(("name", "gains"), [("mnist-tutorial", False), ("mnist-pondernet", True)])
def test_it_finds_that_the_tutorials_network_gains_nothing(name, gains):
    model = adaptviz.load(name)
    examples = [Example("", f"{digit} {turn}", str(digit)) for digit in DIGITS for turn in range(-24, 25, 4)]

    def look(image):
        digit, turn = image.split()
        # Noisy enough that one glimpse of these plain digits does not settle them.
        pixels = add_noise(turned(fitted(digit)[None], torch.tensor([float(turn)])), 0.3)
        return adaptviz.Perception(features=pixels[0].numpy())

    assert ("no-gain" not in kinds(evaluate(model, data=Dataset("digits", examples, look)))) == gains
