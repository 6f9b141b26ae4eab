"""An answer at every token or cell, of a small vocabulary or a large one."""

import json

import pytest
import torch
from torch.testing import assert_close

from adaptviz import (
    ACT,
    DACT,
    KL,
    Confidence,
    Entropy,
    Fixed,
    InputError,
    Margin,
    Patience,
    PonderNet,
    Signal,
    Trace,
)
from adaptviz.figures.trace_charts import step_charts

GATED = [DACT(), DACT(bound="tight"), ACT(), PonderNet(), PonderNet(decide="median")]
PLAIN = [
    Confidence(threshold=0.6),
    Entropy(threshold=0.2),
    Margin(threshold=0.4),
    KL(threshold=0.3),
    Patience(),
    Fixed(threshold=3),
]


def settling(positions=6, classes=5, last=8):
    """Logits that sharpen and settle over the steps, and gates."""
    rng = torch.Generator().manual_seed(0)
    n = torch.arange(1.0, last + 1)[:, None, None]
    goal, noise = (
        torch.randn(positions, classes, generator=rng),
        torch.randn(last, positions, classes, generator=rng),
    )
    return n * goal + 4 * noise / n, 2 * torch.randn(last, positions, generator=rng)


def assert_alike(a, b):
    assert (a.position_answers, a.position_steps, a.label) == (b.position_answers, b.position_steps, b.label)
    assert a.position_confidence == pytest.approx(b.position_confidence, abs=1e-5)


def test_a_grid_by_hand():
    logits = torch.tensor([[[2.0, 0], [2, 0]], [[3, 0], [0, 1]], [[0, 4], [0, 4]]])
    signals = {"each": [[0, -1], [-1, -1], [1, 1]], "all": [-1, 0, 1]}
    trace = Trace(
        logits,
        answers="ab",
        grid=(1, 2),
        label=[-100, 1],
        clues=[[1, 0]],
        signals=signals,
        costs=[1, 2, 4],
        fixed_cost=10,
        rule=Signal(signal="each"),
    )
    trace = Trace.load(trace.to_bytes())
    assert (trace.positions, trace.position_steps, trace.steps) == (["r1c1", "r1c2"], [1, 3], 3)
    assert (trace.answer, trace.label, trace.right, trace.clues.tolist()) == (
        "ab",
        [None, "b"],
        True,
        [True, False],
    )
    assert trace.position_confidence == pytest.approx(torch.tensor([2.0, 4]).sigmoid().tolist())
    assert trace.cost == 10 + (1 + 7) / 2
    assert trace.replace(rule=Signal(signal="all")).position_steps == [2, 2]
    assert trace.replace(rule=Signal(signal="each", together=True)).position_steps == [3, 3]
    assert trace.replace(stop_at=1).right is False and trace.replace(label=[-100, -100]).right is None
    assert (
        list(trace.replace(answer_at=-1).probabilities) == ["a", "b"]
        and trace.replace(answer_at=-1).answer == "b"
    )
    assert json.loads(json.dumps(trace.to_json()))["positions"][1]["steps"] == 3


@pytest.mark.parametrize("rule", GATED + PLAIN, ids=repr)
def test_each_position_stops_as_it_would_alone(rule):
    logits, gates = settling()
    trace = Trace(logits, gates, rule=rule, grid=(2, 3))
    for i, (answer, steps) in enumerate(zip(trace.position_answers, trace.position_steps, strict=True)):
        one = trace.at(i)
        alone = Trace(logits[:, i], gates[:, i], rule=rule, key=one.key)
        assert (one.answer, one.steps) == (alone.answer, alone.steps) == (answer, steps)
    assert [chart.formulas for chart in step_charts(one)] == [chart.formulas for chart in step_charts(alone)]


@pytest.mark.parametrize("rule", GATED, ids=repr)
def test_one_gate_stops_all_positions_together(rule):
    logits, gates = settling()
    trace = Trace(logits, gates[:, 0], rule=rule, positions="abcdef", key=5)
    alone = [Trace(logits[:, i], gates[:, 0], rule=rule, key=5).steps for i in range(6)]
    assert trace.position_steps == [trace.at(i).steps for i in range(6)] == [max(alone)] * 6


def test_together_waits_for_the_slowest_coin():
    logits, gates = settling()
    own, joint = (Trace(logits, gates, rule=PonderNet(together=t), grid=(2, 3)) for t in (False, True))
    assert len(set(own.position_steps)) > 1 and joint.position_steps == [own.steps] * 6


def test_three_axes_without_names_are_doubted():
    assert "batch" in Trace(settling()[0]).warnings[0]
    with pytest.raises(InputError, match=r"\[9, classes\]"):
        Trace(settling()[0], grid=(3, 3))


@pytest.mark.parametrize("rule", GATED + PLAIN, ids=repr)
def test_the_leading_classes_give_exactly_the_stops_of_all(rule):
    logits, gates = settling(positions=20, classes=300)
    given = {"rule": rule, "positions": range(20), "label": torch.arange(20), "key": 1}
    whole = Trace(logits, gates, answers=[f"w{i}" for i in range(300)], **given)
    short = Trace.load(Trace.leading(iter(logits), gates, keep=2, answers="w{}".format, **given).to_bytes())
    assert_alike(short, whole)
    for other in (*PLAIN, *rule.variants().values()):
        assert_alike(short.replace(rule=other), whole.replace(rule=other))
    one = Trace.load(short.at(3).to_bytes())
    assert (one.answer, one.steps) == (whole.position_answers[3], whole.position_steps[3])
    assert [chart.name for chart in step_charts(one)] == [chart.name for chart in step_charts(whole)]


def test_what_is_kept_of_a_large_vocabulary_is_exact():
    logits = settling(classes=300)[0][:, 0].index_fill(-1, torch.tensor([7]), -torch.inf)
    whole, short = Trace(logits), Trace.leading(logits, keep=3)
    for name in whole.measures.keys() - {"guess"}:
        assert_close(short.measures[name], whole.measures[name], atol=1e-5, rtol=1e-4)
    assert_close(short.rest, 1 - logits.softmax(-1).topk(3).values.sum(-1))
    assert short.probabilities == pytest.approx(
        {name: whole.probabilities[name] for name in short.probabilities}
    )


def test_a_rule_that_needs_the_dropped_classes_is_refused():
    logits, gates = settling(classes=300)
    trace = Trace.leading(logits[:, 0], gates[:, 0], rule=ACT())
    assert trace.replace(rule=Confidence()).replace(rule=ACT(cost=1)).steps == trace.steps
    with pytest.raises(InputError, match="needs all 300 classes"):
        trace.replace(rule=ACT(epsilon=0.3))


def test_fifty_tokens_by_thirty_layers_are_under_a_megabyte():
    logits = torch.randn(30, 50, 5000, generator=torch.Generator().manual_seed(0))
    trace = Trace(logits, positions=range(50), answers=" a token {:05}".format)
    assert len(trace.to_bytes()) < 500_000
    assert trace.position_answers == [f" a token {i:05}" for i in logits[-1].argmax(-1)]


def test_a_boards_confidence_is_that_of_its_least_sure_cell():
    chances = torch.tensor([[[0.9, 0.1], [0.4, 0.6], [0.8, 0.2]]])
    assert Trace(chances.log(), grid=(1, 3)).confidence == pytest.approx(0.6)
    assert Trace(chances.log(), grid=(1, 3), answer_at=-1).confidence == pytest.approx(0.8)


def test_a_board_is_right_only_if_every_labelled_cell_is():
    logits = torch.eye(3)[None] * 9
    marks = [Trace(logits, grid=(1, 3), label=label).right for label in ([0, 1, 1], [0, 1, -100], [-100] * 3)]
    assert marks == [False, True, None]
