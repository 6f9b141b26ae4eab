"""Values worked out by hand at the edges, where a change of one sign or constant would go unseen elsewhere."""

import math

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from adaptviz import ACT, DACT, KL, Adaptive, Confidence, Entropy, Fixed, Margin, Patience, PonderNet, Signal
from adaptviz.halting import measures

FLAT, FIRST = torch.zeros(1, 4, 2), torch.tensor([0])


@pytest.mark.parametrize(
    ("epsilon", "weights"), [(0.01, [0.5, 0.45, 0.05, 0]), (0.1, [0.5, 0.5, 0, 0]), (0.6, [1.0, 0, 0, 0])]
)
def test_act_stops_within_epsilon_of_one(epsilon, weights):
    rule, gates = ACT(epsilon=epsilon, cost=1), torch.tensor([[0.5, 0.45, 0.3, 0.3]]).logit()
    steps, halting = sum(weight > 0 for weight in weights), rule.replay(FLAT, gates)
    assert int(halting.steps) == steps
    assert_close((halting.curves["p"], rule.weights(gates)[0]), (torch.tensor([weights]),) * 2)
    assert float(rule.loss(FLAT, gates, FIRST)) == pytest.approx(math.log(2) + steps + weights[steps - 1])


def test_a_rule_stops_when_it_reaches_its_bound_exactly():
    even, signals = torch.zeros(1, 4), {"s": torch.tensor([[0.0, 1, 2, 3]])}
    stops = [
        ACT(epsilon=0).replay(FLAT, even),
        PonderNet(decide="median").replay(FLAT, even),
        Confidence(threshold=0.5).replay(FLAT),
        Margin(threshold=0).replay(FLAT),
        KL(threshold=0).replay(FLAT),
        Entropy(threshold=0).replay(torch.tensor([0, -math.inf]).expand(1, 4, 2)),
        Signal(signal="s", threshold=2).replay(FLAT, signals=signals),
        DACT().replay(FLAT, torch.full([1, 4], -math.inf)),
    ]
    assert [int(stop.steps) for stop in stops] == [2, 1, 1, 1, 2, 1, 3, 1]


def test_entropy_is_a_share_of_the_most_and_patience_starts_again():
    y = torch.tensor([[[1.0, 1, 1, 1], [1, 1, 0, 0], [1, 2, 0, 0], [1, 3, 0, 0], [2, 1, 0, 0]]]).log()
    assert Entropy().replay(y).curves["signal"][0, :2].tolist() == pytest.approx([1, 0.5])
    assert Patience().replay(y).curves["signal"].tolist() == [[1, 2, 1, 2, 1]]


@pytest.mark.parametrize("shape", [(40, 9, 3), (5, 9, 7, 33), (3, 1, 2)])
def test_the_measures_are_exactly_what_the_rules_watch(shape):
    logits = 3 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    found = measures(logits)
    for rule in (Confidence(), Entropy(), Margin(), KL(), Patience()):
        assert_close(found[rule.name], rule.replay(logits).curves["signal"], rtol=0, atol=0)


@pytest.mark.parametrize(("threshold", "chance"), [(0, 0.1), (1.5, 0.2), (2, 0.2), (9, 0.4)])
def test_a_fixed_rule_learns_the_step_that_answers(threshold, chance):
    logits = torch.tensor([[[0.1, 0.9], [0.2, 0.8], [0.4, 0.6]]]).log()
    assert float(Fixed(threshold=threshold).loss(logits, None, FIRST)) == pytest.approx(-math.log(chance))


def test_the_cost_comes_in_over_the_first_quarter():
    assert [DACT(cost=0.5).ramped(done).cost for done in (0, 0.125, 0.25, 1)] == [0, 0.25, 0.5, 0.5]


@pytest.mark.parametrize("rule", [DACT(), ACT(), PonderNet(decide="median")], ids=repr)
def test_a_new_gate_says_go_on(rule):
    logits = torch.tensor([2.0, 0]).expand(1, 4, 2)
    assert int(rule.replay(logits, torch.full([1, 4], rule.open_gate_bias)).steps) == 4


def test_positions_flip_their_own_coins_unless_they_share_a_gate():
    logits = torch.zeros(20, 6, 2, 2)
    own, shared = (PonderNet().replay(logits, torch.zeros(shape)).steps for shape in [(20, 6, 2), (20, 6)])
    assert not own[:, 0].equal(own[:, 1]) and shared[:, 0].equal(shared[:, 1])


def test_together_a_gates_stop_stands_until_the_last_position_is_ready():
    logits, gates = torch.zeros(1, 4, 2, 2), torch.tensor([[[99.0, -99], [-99, 99], [-99, -99], [0, 0]]])
    assert PonderNet(together=True).replay(logits, gates).steps.tolist() == [[2, 2]]


def test_an_unlabelled_example_does_not_thin_the_loss():
    torch.manual_seed(0)
    network, x = Adaptive([nn.Identity()] * 2, nn.Linear(2, 3), DACT()), torch.randn(2, 2)
    assert_close(network.loss(x, torch.tensor([1, -100])), network.loss(x[:1], torch.tensor([1])))
