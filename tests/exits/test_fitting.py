import pytest
import torch
import torch.nn.functional as F

from adaptviz import ACT, DACT, PonderNet
from adaptviz.exits import (
    Contest,
    best_ridges,
    correct_exits,
    exit_weights,
    fit_exits,
    fit_gates,
    fit_temperatures,
    out_of_fold,
    restore_exits,
)
from adaptviz.exits.fitting import RIDGES


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_an_exit_finds_a_linear_map_at_its_rank_and_survives_saving():
    features = [100 * torch.randn(200, 12) + 5, torch.randn(200, 7)]
    target = features[0] @ torch.randn(12, 2) @ torch.randn(2, 9) / 100
    exits = fit_exits(features, target, ridge=1e-3, rank=2)
    assert exits[0].down.shape == (12, 2)
    assert torch.allclose(exits(features)[:, 0], target, atol=0.01)
    assert torch.equal(restore_exits(exit_weights(exits, None))[0](features), exits(features))


@pytest.mark.parametrize("examples", [12, 60], ids=["fewer than features", "more"])
def test_an_exit_is_the_ridge_solution_and_its_penalty_the_best_on_examples_left_out(examples):
    x = torch.randn(examples, 20)
    x = (x - x.mean(0)) / x.std(0, correction=0)
    y = x[:, :3] + torch.randn(examples, 3)

    def ridge(x, y, penalty, at):
        centred = x - x.mean(0)
        return (at - x.mean(0)) @ torch.linalg.solve(
            centred.T @ centred + penalty * torch.eye(20), centred.T @ y
        ) + y.mean(0)

    def left_out_error(penalty):
        others = [torch.arange(examples) != i for i in range(examples)]
        return sum((ridge(x[rows], y[rows], penalty, x[~rows]) - y[~rows]).square().sum() for rows in others)

    assert torch.allclose(fit_exits([x], y, ridge=7.0)([x])[:, 0], ridge(x, y, 7.0, x), atol=1e-4)
    assert best_ridges([x], y) == [min(RIDGES, key=left_out_error)]


def test_a_slope_carries_what_a_low_rank_cannot():
    state = torch.randn(300, 20)
    errors = [
        (fit_exits([state], 3 * state, rank=1, slope=slope)([state])[:, 0] - 3 * state).std()
        for slope in (True, False)
    ]
    assert errors[0] < 1e-3 and errors[1] > 2


def test_noise_gets_a_stronger_penalty_than_signal():
    signal, noise = torch.randn(2, 80, 30)
    for_signal, for_noise = best_ridges([signal, noise], signal[:, :2])
    assert for_signal <= 10 and for_noise >= 300


def test_out_of_fold_guesses_never_saw_their_cluster():
    clusters = torch.arange(120) % 40
    features, target = [torch.randn(40, 60)[clusters]], torch.randn(40, 1)[clusters]

    def error(clusters):
        guesses = out_of_fold(
            lambda rows: fit_exits([features[0][rows]], target[rows], ridge=0.01), features, clusters
        )
        return (guesses[:, 0] - target).abs().median()

    assert error(None) < 0.01 and error(clusters) > 0.3


def test_a_correction_learns_the_labels():
    features = [torch.randn(300, 8)]
    labels, exits = (features[0][:, 0] > 0).long(), fit_exits(features, torch.zeros(300, 2), ridge=1.0)
    corrected = correct_exits(
        exits,
        features,
        lambda guesses, rows: F.cross_entropy(guesses[:, 0], labels[rows]),
        rank=2,
        updates=60,
        rate=0.05,
    )
    assert (corrected(features)[:, 0].argmax(1) == labels).float().mean() > 0.9
    assert not exits(features).any()


def test_temperatures_undo_a_wrong_scale_and_never_claim_certainty():
    logits = 2 * torch.randn(4000, 3)
    labels = torch.distributions.Categorical(logits=logits).sample()
    found = fit_temperatures(torch.stack([logits * 4, logits / 2], 1), labels)
    assert found.tolist() == pytest.approx([4, 0.5], rel=0.06)
    sure = torch.tensor([[[1.0, 0.0]]]).expand(19, 1, 2)
    assert (sure / fit_temperatures(sure, torch.zeros(19, dtype=torch.long))).softmax(
        -1
    ).max() == pytest.approx(0.975, abs=1e-3)


def test_a_contest_keeps_the_right_classs_probability():
    logits, labels = 3 * torch.randn(20, 4, 50), torch.randint(50, [20])
    kept = Contest.of(logits, labels, rivals=3).logits
    assert kept.shape == (20, 4, 5)
    assert torch.allclose(
        kept.softmax(-1)[..., 0], logits.softmax(-1)[torch.arange(20), :, labels], atol=1e-6
    )


@pytest.mark.parametrize(
    "rule", [DACT(cost=0.05), ACT(cost=0.05), PonderNet(prior=0.5, beta=0.05, decide="median")], ids=str
)
def test_gates_learn_to_go_on_only_where_the_answer_comes_late(rule):
    labels, ready = torch.randint(2, [400]), torch.where(torch.arange(400) < 200, 0, 4)
    logits = (
        0.3 * torch.randn(400, 5, 2)
        + 6 * F.one_hot(labels)[:, None] * (torch.arange(5) >= ready[:, None])[..., None]
    )
    verdict = rule.replay(logits, fit_gates(rule, Contest.of(logits, labels), updates=100).all_steps(logits))
    assert (verdict.probabilities.argmax(-1) == labels).float().mean() > 0.97
    assert verdict.steps[:200].float().mean() < 2.5 and verdict.steps[200:].float().mean() > 4.5
