import math

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from adaptviz import ACT, DACT, Adaptive, Confidence, Entropy, Fixed, Patience, PonderNet
from adaptviz.halting.loop import run_until_halt
from adaptviz.halting.thresholds import oracle_steps

GATED = [DACT(), DACT(bound="tight"), ACT(), PonderNet(), PonderNet(decide="median")]
EVERY = [*GATED, Fixed(), Fixed(threshold=3), Confidence(), Entropy(threshold=0.4), Patience()]
Y = torch.tensor([[[0.6, 0.4], [0.2, 0.8], [0.9, 0.1]]]).log()
FIRST = torch.tensor([0])


def gates(*rows):
    return torch.tensor(rows).logit()


def random_steps(count=4000, last=8, seed=0):
    rng = torch.Generator().manual_seed(seed)
    sharpness = 6 * torch.rand(count, 1, 1, generator=rng)
    return sharpness * torch.randn(count, last, 4, generator=rng), 3 * torch.randn(count, last, generator=rng)


def test_dact_by_hand():
    h = gates([0.5, 0.4, 0.3])
    curves = DACT().replay(Y, h).curves
    assert curves["p"][0].tolist() == pytest.approx([0.5, 0.2, 0.06])
    assert curves["answer"][0, :, 0].tolist() == pytest.approx([0.6, 0.4, 0.5])
    assert float(DACT(cost=0.1).loss(Y, h, FIRST)) == pytest.approx(-math.log(0.5) + 0.1 * 0.76)


@pytest.mark.parametrize(("bound", "upper"), [("published", 0.4 + 0.5 * 2), ("tight", 0.25 * 0.4 + 0.75)])
def test_dact_bounds_by_hand(bound, upper):
    curves = DACT(bound=bound).replay(Y, gates([0.5, 0.4, 0.3])).curves
    assert (float(curves["lower"][0, 0]), float(curves["upper"][0, 0])) == pytest.approx((0.25 * 0.6, upper))


@pytest.mark.parametrize("bound", ["published", "tight"])
def test_dact_early_answer_is_the_final_answer(bound):
    steps, early, curves = DACT(bound=bound).replay(*random_steps(20000))
    assert (steps < 8).float().mean() > 0.9
    assert early.argmax(-1).equal(curves["answer"][:, -1].argmax(-1))


@pytest.mark.parametrize("bound", ["published", "tight"])
def test_dact_survives_the_worst_continuation(bound):
    logits, gate = random_steps()
    steps, early, _ = DACT(bound=bound).replay(logits, gate)
    later = torch.arange(8) >= steps[:, None]
    rival = 50.0 * nn.functional.one_hot(early.topk(2).indices[:, 1], 4)[:, None]
    final = (
        DACT()
        .replay(torch.where(later[..., None], rival, logits), torch.where(later, 50, gate))
        .curves["answer"]
    )
    assert final[:, -1].argmax(-1).equal(early.argmax(-1))


def test_tight_bound_never_stops_later():
    tight, published = (DACT(bound=b).replay(*random_steps()).steps for b in ("tight", "published"))
    assert (tight <= published).all() and (tight < published).any()


def test_dact_loss_uses_the_recursions_answer():
    logits, gate = random_steps(200)
    final = DACT().replay(logits, gate).curves["answer"][:, -1, 0]
    assert_close(
        (-DACT(cost=0).loss(logits, gate, torch.zeros(200).long())).exp(), final, atol=1e-5, rtol=1e-4
    )


def test_act_by_hand_beside_a_slower_row():
    h, logits = (
        gates([0.3, 0.3, 0.6, 0.9], [0.1] * 4),
        torch.tensor([[1.0, 0], [2, 0], [3, 0], [40, 0]]).expand(2, 4, 2),
    )
    steps, answer, curves = ACT().replay(logits, h)
    expected = torch.tensor([[0.3, 0.3, 0.4, 0], [0.1, 0.1, 0.1, 0.7]])
    assert_close(curves["p"], expected)
    assert_close(ACT().weights(h)[0], expected)
    assert steps.tolist() == [3, 4]
    assert float(answer[0, 0]) == pytest.approx(1 / (1 + math.exp(-2.1)))
    loss = ACT(cost=0.1).loss(logits, h, torch.zeros(2).long())
    assert float(loss[0]) == pytest.approx(math.log(1 + math.exp(-2.1)) + 0.1 * 3.4)


def test_pondernet_by_hand():
    rule, lam = PonderNet(prior=0.5, beta=0.1), gates([0.2, 0.5, 0.1])
    p, prior = [0.2, 0.4, 0.4], [4 / 7, 2 / 7, 1 / 7]
    assert rule.replay(Y, lam).curves["p"][0].tolist() == pytest.approx(p)
    expected = sum(
        -a * math.log(y) + 0.1 * a * math.log(a / b)
        for a, b, y in zip(p, prior, [0.6, 0.2, 0.9], strict=True)
    )
    assert float(rule.loss(Y, lam, FIRST)) == pytest.approx(expected)
    assert int(PonderNet(decide="median").replay(Y, lam).steps) == 2


def test_pondernet_draws_follow_p_and_the_seed():
    logits, lam = Y.expand(20000, 3, 2), gates([0.2, 0.5, 0.1]).expand(20000, 3)
    steps = PonderNet().replay(logits, lam).steps
    assert (steps.bincount()[1:] / 20000).tolist() == pytest.approx([0.2, 0.4, 0.4], abs=0.012)
    assert steps.equal(PonderNet().replay(logits, lam).steps)
    assert not steps.equal(PonderNet(seed=1).replay(logits, lam).steps)


def test_weights_sum_to_one():
    _, gate = random_steps()
    for weights in (
        DACT().log_weights(gate).exp(),
        ACT().weights(gate)[0],
        PonderNet().log_weights(gate).exp(),
    ):
        assert weights.min() >= 0
        assert_close(weights.sum(1), torch.ones(len(gate)))


@pytest.mark.parametrize("rule", EVERY, ids=repr)
def test_a_batch_equals_its_single_runs(rule):
    (logits, gate), keys, labels = random_steps(12), torch.arange(12) * 7, torch.arange(12) % 4
    together, losses = rule.replay(logits, gate, keys), rule.loss(logits, gate, labels)
    for i in range(12):
        row = slice(i, i + 1)
        assert_close(
            rule.replay(logits[row], gate[row], keys[row])[:2],
            (together.steps[row], together.probabilities[row]),
        )
        assert_close(rule.loss(logits[row], gate[row], labels[row]), losses[row])


@pytest.mark.parametrize("rule", GATED, ids=repr)
@pytest.mark.parametrize("last", [1, 5])
def test_extreme_gates_give_finite_losses_and_gradients(rule, last):
    logits = (50 * random_steps(32, last)[0]).requires_grad_()
    gate = (200.0 * (torch.arange(32)[:, None] >> torch.arange(last) & 1) - 100).requires_grad_()
    losses = rule.loss(logits, gate, torch.zeros(32).long())
    gradients = torch.autograd.grad(losses.sum(), [logits, gate], allow_unused=True, materialize_grads=True)
    assert len(losses) == 32 and all(t.isfinite().all() for t in (losses, *gradients))


class Recorded:
    """A step model that plays back given steps, and counts the rows that it is asked for."""

    def __init__(self, last):
        self.max_steps, self.rows = last, []

    def step(self, state, n):
        self.rows.append(len(state["logits"]))
        return state, {name: values[:, n - 1] for name, values in state.items()}


@pytest.mark.parametrize("gradients", [True, False])
@pytest.mark.parametrize("rule", EVERY, ids=repr)
def test_early_exit_equals_replay_and_stopped_rows_cost_nothing(rule, gradients):
    (logits, gate), model = random_steps(300), Recorded(8)
    state = {"logits": logits.clone(), "gate_logits": gate.clone()}
    with torch.set_grad_enabled(gradients):
        steps, answers = run_until_halt(model, state, rule)
    assert state["logits"].equal(logits) and state["gate_logits"].equal(gate)
    assert_close((steps, answers), rule.replay(logits, gate)[:2])
    assert sum(model.rows) == steps.sum()


def test_rows_that_stop_at_one_at_three_and_never():
    gate, model = torch.tensor([[100.0] * 5, [-100, -100, 100, 0, 0], [-100] * 5]), Recorded(5)
    steps, _ = run_until_halt(model, {"logits": random_steps(3, 5)[0], "gate_logits": gate}, ACT())
    assert (steps.tolist(), model.rows) == ([1, 3, 5], [3, 2, 2, 1, 1])


def test_threshold_rules_by_hand():
    y = torch.tensor([[[0.6, 0.4], [0.2, 0.8], [0.3, 0.7], [0.01, 0.99], [0.5, 0.5]]]).log()
    rules = (
        Confidence(threshold=0.75),
        Entropy(threshold=0.1),
        Patience(threshold=2),
        Fixed(threshold=1),
        Fixed(),
    )
    assert [int(rule.replay(y).steps) for rule in rules] == [2, 4, 3, 1, 5]


def test_oracle_by_hand():
    right = torch.tensor([[1, 0, 1, 1], [1, 1, 1, 1], [1, 1, 1, 0]]).bool()
    assert oracle_steps(right).tolist() == [3, 1, 4]


def test_adaptive_wraps_an_ensemble():
    torch.manual_seed(0)
    model, x = (
        Adaptive([nn.Identity()] * 3, [nn.Linear(4, 3) for _ in range(3)], DACT()),
        5 * torch.randn(50, 4),
    )
    assert_close(model.predict(x), DACT().replay(*model(x))[:2])
    model.loss(x, torch.zeros(50).long()).backward()
    assert all(head.weight.grad.abs().sum() > 0 for head in model.heads)
