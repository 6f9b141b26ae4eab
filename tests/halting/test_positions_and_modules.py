"""Losses and `Adaptive` on positions, and on tensors and modules as people have them."""

import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from adaptviz import ACT, DACT, KL, Adaptive, Confidence, Fixed, InputError, Margin, PonderNet, Signal
from adaptviz.halting import RULES, threshold_rules
from adaptviz.halting.loop import record

GATED = [DACT(), ACT(), PonderNet()]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_kl_and_margin_by_hand():
    y = torch.tensor([[[0.5, 0.3, 0.2], [0.1, 0.8, 0.1], [0.1, 0.8, 0.1]]]).log()
    change = 0.5 * math.log(5) + 0.3 * math.log(3 / 8) + 0.2 * math.log(2)
    assert KL().replay(y).curves["signal"][0].tolist() == pytest.approx([math.inf, change, 0])
    assert Margin().replay(y).curves["signal"][0].tolist() == pytest.approx([0.2, 0.7, 0.7])
    assert [int(rule.replay(y).steps) for rule in (KL(threshold=9), KL(), Margin(threshold=0.5))] == [2, 3, 2]


def test_together_a_threshold_must_hold_everywhere_at_once():
    signals = {"q": torch.tensor([[[1.0, -1], [-1, 1], [1, 1], [1, 1]]])}
    verdict = Signal(signal="q", together=True).replay(torch.zeros(1, 4, 2, 3), signals=signals)
    assert verdict.steps.tolist() == [[3, 3]]


@pytest.mark.parametrize("name", ["confidence", "entropy", "margin", "kl", "patience", "fixed"])
def test_a_sweep_runs_from_cheap_to_dear(name):
    rule, logits = RULES[name], torch.randn(200, 8, 3).cumsum(1) * 3
    steps = [int(rule(threshold=t).replay(logits).steps.sum()) for t in rule.sweep(8)]
    assert rule in threshold_rules() and steps == sorted(steps) and steps[0] < steps[-1]


@pytest.mark.parametrize("rule", [*GATED, Confidence(threshold=0.99)], ids=repr)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_half_precision_gives_the_stops_and_losses_of_the_same_values_in_float32(rule, dtype):
    logits, gates, labels = (
        (3 * torch.randn(2000, 9, 4)).to(dtype),
        torch.randn(2000, 9).to(dtype),
        torch.zeros(2000),
    )
    assert rule.replay(logits, gates).steps.equal(rule.replay(logits.float(), gates.float()).steps)
    assert rule.loss(logits, gates, labels).equal(rule.loss(logits.float(), gates.float(), labels))


@pytest.mark.parametrize("rule", GATED, ids=repr)
def test_infinite_gates_and_masked_classes_stay_finite(rule):
    gates = (math.inf * (2 * (torch.arange(8)[:, None] >> torch.arange(3) & 1) - 1)).requires_grad_()
    logits = torch.randn(8, 3, 4).index_fill(2, torch.tensor([3]), -math.inf).requires_grad_()
    losses = rule.loss(logits, gates, torch.zeros(8))
    results = (
        losses,
        *torch.autograd.grad(losses.sum(), [logits, gates]),
        rule.replay(logits, gates).probabilities,
    )
    assert all(result.isfinite().all() for result in results)


@pytest.mark.parametrize("rule", GATED, ids=repr)
@pytest.mark.parametrize("shared", [False, True])
def test_a_loss_is_the_mean_over_the_labelled_positions(rule, shared):
    logits, gates, labels = (
        torch.randn(2, 5, 3, 4),
        torch.randn(2, 5, 3),
        torch.tensor([[1, -100, 2], [-100] * 3]),
    )
    alone = [rule.loss(logits[:1, :, i], gates[:1, :, 0 if shared else i], labels[:1, i]) for i in (0, 2)]
    losses = rule.loss(logits, gates[..., 0] if shared else gates, labels)
    assert losses.tolist() == pytest.approx([float(sum(alone) / 2), 0])


def test_labels_of_any_type_give_one_loss():
    model, x, labels = (
        Adaptive([nn.Identity()] * 2, nn.Linear(3, 3), DACT()),
        torch.randn(4, 3),
        torch.tensor([0, 1, 1, 0]),
    )
    for form in (
        labels.float(),
        labels.bool(),
        labels.int()[:, None],
        nn.functional.one_hot(labels),
        labels.numpy(),
    ):
        assert model.loss(x, form) == model.loss(x, labels)
    assert_close(model.loss(x, torch.tensor([0, 1, -100, -100])), model.loss(x[:2], labels[:2]))
    with pytest.raises(InputError, match="last output is the gate"):
        model.loss(x, labels + 1)


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(4, 4)

    def forward(self, state):
        return self.cell(state[1], state)


@pytest.mark.parametrize("rule", [*GATED, ACT(together=True), Confidence(threshold=0.6)], ids=repr)
@pytest.mark.parametrize("form", ["pair", "cell", "positions", "cell at positions"])
def test_adaptive_really_stops_where_the_replay_does(rule, form):
    block, x = {
        "pair": (Pair(), (torch.randn(60, 4), torch.randn(60, 4))),
        "cell": (nn.LSTMCell(6, 4), torch.randn(60, 6)),
        "cell at positions": (nn.LSTMCell(6, 4), torch.randn(60, 5, 6)),
        "positions": (nn.Linear(4, 4), torch.randn(60, 5, 4)),
    }[form]
    model = Adaptive([block] * 6, nn.Linear(4, 4), rule)
    nn.init.normal_(model.heads[0].weight, std=4)
    with torch.no_grad():
        steps, chances = model.predict(x)
        assert_close((steps, chances), rule.replay(*model(x))[:2])
    assert chances.shape == (*steps.shape, 3)
    assert steps.equal(steps.flip(-1)) == (rule.together and "positions" in form)
    model.loss(x, torch.zeros_like(steps)).backward()
    assert all(weights.grad.any() for weights in model.parameters())


@pytest.mark.parametrize("rule", [Confidence(), Fixed()], ids=repr)
def test_every_head_learns_under_a_rule_without_gates(rule):
    model = Adaptive([nn.Identity()] * 3, [nn.Linear(4, 4) for _ in range(3)], rule)
    model.loss(torch.randn(5, 4), torch.zeros(5)).backward()
    assert all(head.weight.grad.any() for head in model.heads)


def test_one_logit_is_two_classes():
    head, x, labels = nn.Linear(4, 1), torch.randn(6, 4), torch.tensor([0.0, 1] * 3)
    wanted = nn.functional.binary_cross_entropy_with_logits(head(x)[:, 0], labels)
    assert_close(Adaptive([nn.Identity()], head, Confidence()).loss(x, labels), wanted)
    assert Adaptive([nn.Identity()] * 2, nn.Linear(4, 2), ACT(cost=0)).loss(x, labels) > 0.1
    with pytest.raises(InputError, match="then the gate"):
        Adaptive([nn.Identity()], head, DACT())(x)


def test_outputs_that_a_step_updates_in_place_are_each_recorded():
    class Counting:
        max_steps = 3

        def step(self, state, n):
            return state, {"logits": state.add_(1)}

    assert record(Counting(), torch.zeros(1, 2))["logits"][0, :, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("rule", GATED, ids=repr)
def test_steps_in_other_forms_give_the_same_loss_and_stops(rule):
    z, gates, labels = torch.randn(6, 4, 1), torch.randn(6, 4), torch.tensor([0, 1] * 3)
    logits = torch.cat([0 * z, z], -1)
    for form in (z, gates), (logits, gates[..., None]), (logits.numpy(), gates.tolist()):
        assert_close(rule.loss(*form, labels), rule.loss(logits, gates, labels))
        assert_close(rule.replay(*form)[:2], rule.replay(logits, gates)[:2])
    for wrong in (logits, None), (logits, torch.zeros(6, 5)), (logits[0], gates[0]):
        with pytest.raises(InputError, match="need"):
            rule.replay(*wrong)
        with pytest.raises(InputError, match="need"):
            rule.loss(*wrong, labels)


@pytest.mark.parametrize("rule", GATED, ids=repr)
def test_padding_whose_outputs_are_nan_is_left_out(rule):
    outputs = torch.randn(2, 4, 3, 5).index_fill(2, torch.tensor([2]), math.nan).requires_grad_()
    losses = rule.loss(outputs[..., :4], outputs[..., 4], [[0, 1, -100]] * 2)
    assert_close(losses, rule.loss(outputs[:, :, :2, :4], outputs[:, :, :2, 4], [[0, 1]] * 2))
    assert torch.autograd.grad(losses.sum(), outputs)[0].isfinite().all()


def test_parameters_are_plain_numbers():
    assert PonderNet(seed=np.int64(3), prior=torch.tensor(0.5)) == PonderNet(seed=3, prior=0.5)
    for rule, wrong in (
        (Confidence, {"threshold": "0.5"}),
        (ACT, {"epsilon": 1.5}),
        (DACT, {"cost": math.nan}),
    ):
        with pytest.raises(InputError, match=next(iter(wrong))):
            rule(**wrong)


def test_a_plain_head_reads_the_part_of_a_nest_that_the_block_changes():
    class Think(nn.Module):
        def forward(self, state):
            return {"input": state["input"], "hidden": state["hidden"] + 1}

    logits, _ = Adaptive([Think()] * 2, nn.Identity(), ACT())(
        {"input": torch.zeros(1, 3), "hidden": torch.zeros(1, 3)}
    )
    assert logits[0, :, 0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("blocks", "heads", "cause"),
    [
        ([nn.LSTM(4, 4)], nn.Linear(4, 3), "LSTMCell"),
        (nn.Linear(4, 4), nn.Linear(4, 3), "list of PyTorch modules"),
        ([nn.Identity()] * 2, [nn.Linear(4, 3), nn.Linear(4, 4)], "same shapes"),
    ],
)
def test_modules_that_cannot_work_are_named(blocks, heads, cause):
    with pytest.raises(InputError, match=cause):
        Adaptive(blocks, heads, DACT())(torch.zeros(2, 4))
