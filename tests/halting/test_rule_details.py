"""What a rule draws and offers, and what is checked of a user's rule."""

from dataclasses import dataclass

import pytest
import torch

from adaptviz import ACT, DACT, Confidence, InputError, Rule, Trace
from adaptviz.halting import RULES


def test_act_s_chart_draws_the_line_at_which_it_stops():
    trace = Trace(torch.zeros(3, 2), torch.zeros(3), rule=ACT(epsilon=0.1))
    (chart,) = (chart for chart in trace.rule.charts(trace.curves) if chart.name == "sum")
    assert chart.series[1].values == pytest.approx([0.9] * 3)


def test_dact_offers_the_other_bound():
    assert list(DACT().variants().values()) == [DACT(bound="tight")]
    assert list(DACT(bound="tight").variants().values()) == [DACT()]


def test_together_waits_for_the_last_position():
    ready = torch.tensor([[[True, False], [True, True], [True, True]]])
    assert Confidence(together=True).first_stops(ready).tolist() == [[2, 2]]


def test_each_position_s_own_guess_is_a_distribution_over_the_classes():
    logits = torch.tensor([[[2.0, 0, 0], [0, 0, 0]]])
    _, chances = Trace(logits).leaders(own=True)
    assert chances.flatten().tolist() == pytest.approx([0.787, 1 / 3], abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"stop": torch.tensor([1, 2])}, "true or false"),
        ({"answer": torch.tensor([[0.5, 0.5], [3.0, 0]])}, "probabilities"),
        ({"kept": (torch.zeros(2), torch.zeros(5))}, "first axis"),
    ],
)
def test_one_bad_row_or_tensor_of_a_user_s_rule_is_refused(fault, said):
    @dataclass(frozen=True, kw_only=True)
    class Faulty(Rule):
        name, label, needs_gates = "faulty", "Faulty", False

        def advance(self, carry, logits, gate, n, last):
            return {"answer": logits.softmax(-1), "stop": torch.tensor([False, False])} | fault

    try:
        with pytest.raises(InputError, match=said):
            Faulty().replay(torch.zeros(2, 3, 2))
    finally:
        RULES.pop("faulty", None)
