import json
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import optimize, stats

from adaptviz import DACT, Evaluation, InputError, Trace, calibrate
from adaptviz.analysis import stored
from adaptviz.analysis.calibration import calibration, examples_needed, losses_allowed, shares_allowed
from adaptviz.core.evaluation_replay import stops_high, watched
from adaptviz.halting import KL, RULES, Confidence, Entropy, Fixed, Margin, Patience, Signal, Threshold


def uniform(count, rng):
    """Step 1 has a confidence c, uniform from 0 to 1, and another answer than step 2 with chance 1 − c.
    So the true risk of a threshold t is (1 − t)² / 2.
    """
    confidence = rng.random((count, 2), np.float32)
    guess = np.stack([rng.random(count) > confidence[:, 0], np.zeros(count)], 1).astype(np.int32)
    table = pd.DataFrame(
        {"steps": 2, "prediction": "a", "settles": 1, "id": range(count), "cluster": range(count)}
    )
    signals = {"guess": guess, "confidence": confidence}
    return Evaluation(model="m", rule=Fixed(), max_steps=2, answers=["a", "b"], table=table, signals=signals)


def test_the_guarantee_holds_in_simulation_and_is_not_slack():
    rng = np.random.default_rng(0)
    thresholds = [calibrate(uniform(150, rng), Confidence, 0.1, 0.8).threshold for _ in range(150)]
    risks = (1 - np.array(thresholds)) ** 2 / 2
    # At most 20% of the runs may exceed the risk; the threshold that merely fits the data fails in half.
    assert 0.05 < (risks > 0.1).mean() <= 0.2 and risks.mean() > 0.07


def settling(count, positions=0):
    """Noise, under a right answer that grows with the steps."""
    rng, places = torch.Generator().manual_seed(1), [positions] if positions else []
    for _ in range(count):
        logits = 1.5 * torch.randn(5, *places, 3, generator=rng)
        logits[..., 0] += torch.linspace(0, 3 + 2 * positions, 5).view(-1, *[1] * len(places))
        signals = {"q": 100 * (logits[..., 0] - logits[..., 1])}
        names = list("abc")[:positions] or None
        yield Trace(logits, signals=signals, positions=names, label=[0] * positions if places else 0)


@pytest.fixture(scope="module")
def single():
    return Evaluation.from_traces(settling(100), keep="logits")


@pytest.fixture(scope="module")
def several():
    return Evaluation.from_traces(settling(40, 3), keep="signals")


def by_brute_force(result, rule, loss, allowed):
    """Try every value of the signal, strictest first, and give the stops of the last that passes."""
    sign, full = 1 if stops_high(rule) else -1, result.replay(Fixed())
    signal = sign * watched(result, rule)
    guess, best = result.signals["guess"], np.full(len(signal), 5)
    for value in np.unique(signal[np.isfinite(signal)])[::-1]:
        steps = np.where((signal >= value).any(1), (signal >= value).argmax(1) + 1, 5)
        changed = (guess[np.arange(len(steps)), steps - 1] != guess[:, -1]).reshape(len(result.table), -1)
        losses = {"answer": changed.any(1), "positions": changed.mean(1)}
        losses["accuracy"] = changed.any(1) & full.right.to_numpy(bool)
        if losses[loss].sum() > allowed:
            break
        best = steps
    return best.tolist()


@pytest.mark.parametrize("loss", ["answer", "accuracy"])
@pytest.mark.parametrize(
    "rule", [Confidence(), Entropy(), Margin(), KL(), Patience(), Fixed(), Signal(signal="q")], ids=repr
)
def test_it_finds_the_cheapest_threshold_that_passes(single, rule, loss):
    found = calibration(single, type(rule), 0.2, 0.9, loss)
    assert found.replayed.table["steps"].tolist() == by_brute_force(
        single, rule, loss, losses_allowed(100, 0.2, 0.9)
    )
    assert found.observed.value < 0.2


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("loss", "allowed"),
    [("answer", losses_allowed), ("accuracy", losses_allowed), ("positions", shares_allowed)],
)
def test_with_positions(several, loss, allowed, together):
    rule = Entropy(together=together)
    found = calibration(several, rule, 0.3, 0.9, loss)
    assert found.replayed.positions["steps"].tolist() == by_brute_force(
        several, rule, loss, allowed(40, 0.3, 0.9)
    )
    assert found.rule.together == together and found.replayed.mean_steps < 5


def test_a_users_threshold_rule(single):
    @dataclass(frozen=True, kw_only=True)
    class Tenfold(Threshold):
        def signal(self, carry, y):
            return 10 * y.amax(-1)

    del RULES["tenfold"]
    part = single.select(single.table.index < 30)
    found, plain = (calibrate(part, rule, risk=0.3) for rule in (Tenfold, Confidence))
    assert part.replay(found).table["steps"].equals(part.replay(plain).table["steps"]) and found.threshold > 3


def test_the_binomial_bound_by_hand():
    def chance(k):
        return sum(math.comb(200, i) * 0.05**i * 0.95 ** (200 - i) for i in range(k + 1))

    allowed = losses_allowed(200, 0.05, 0.9)
    assert chance(allowed) <= 0.1 < chance(allowed + 1)


@pytest.mark.parametrize(("count", "risk"), [(30, 0.1), (200, 0.05), (500, 0.3), (2000, 0.1)])
def test_the_bound_for_shares_is_the_papers_hoeffding_bentkus(count, risk):
    def p_value(total):
        hoeffding = math.exp(-count * stats.entropy([total, count - total], [risk, 1 - risk]))
        return min(hoeffding, math.e * stats.binom.cdf(math.ceil(total - 1e-9), count, risk))

    largest = optimize.bisect(lambda total: p_value(total) - 0.1, 0, count * risk)
    assert shares_allowed(count, risk, 0.9) == pytest.approx(largest, abs=count * risk / 999)


def clustered(clusters, size, alike, rng):
    """As `uniform`, and with the same true risk, but a cluster's examples are correlated by `alike`."""

    def draw():
        shared = np.repeat(rng.spawn(1)[0].normal(size=clusters), size)
        return stats.norm.cdf(alike**0.5 * shared + (1 - alike) ** 0.5 * rng.normal(size=len(shared)))

    confidence = np.stack([draw(), np.ones(clusters * size)], 1).astype(np.float32)
    guess = np.stack([draw() > confidence[:, 0], np.zeros(len(confidence))], 1).astype(np.int32)
    ids = {"id": np.arange(len(guess)), "cluster": np.repeat(np.arange(clusters), size)}
    table = pd.DataFrame({"steps": 2, "prediction": "a", "settles": 1} | ids)
    signals = {"guess": guess, "confidence": confidence}
    return Evaluation(model="m", rule=Fixed(), max_steps=2, answers=["a", "b"], table=table, signals=signals)


def true_risks(alike, repeats=40):
    """[repeats, 2]: with the clusters, and with every example counted as independent."""
    rng = np.random.default_rng(0)
    results = (clustered(60, 15, alike, rng) for _ in range(repeats))
    found = [[calibrate(r, risk=0.1, clusters=ids).threshold for ids in (None, range(900))] for r in results]
    return (1 - np.array(found)) ** 2 / 2


def test_the_guarantee_holds_where_clusters_are_strongly_alike():
    broken, ignoring_them = (true_risks(0.9) > 0.1).mean(0)
    assert broken <= 0.1 and ignoring_them >= 0.25


def test_clusters_that_are_not_alike_cost_next_to_nothing():
    with_them, without = true_risks(0, 15).mean(0)
    assert 0.97 * without < with_them <= without


def test_copies_of_an_example_count_as_one():
    once, copied = (clustered(60, size, 1, np.random.default_rng(5)) for size in (1, 12))
    assert calibrate(copied, risk=0.1) == calibrate(once, risk=0.1)
    assert calibration(copied, Confidence, 0.1, 0.9, "answer").basis == (
        "Calibrated on 720 examples in 60 clusters, which are worth 60 independent ones."
    )
    with pytest.raises(
        InputError, match="at least 230 clusters, and this evaluation's 720 examples are in 60"
    ):
        calibrate(copied, risk=0.01)


def test_too_few_clusters_says_how_many_it_needs():
    result = uniform(900, np.random.default_rng(0))
    with pytest.raises(InputError, match="at least 45 clusters, and this evaluation's 900 examples are in 9"):
        calibrate(result, clusters=torch.arange(900) % 9)
    with pytest.raises(InputError, match="each of the 900 examples, and has 2"):
        calibrate(result, clusters=["a", "b"])
    with pytest.raises(InputError, match="no id for 1 of"):
        calibrate(result, clusters=[None, *range(899)])


def test_too_few_examples_says_how_many_it_needs():
    assert examples_needed(0.05, 0.9) == 45
    with pytest.raises(InputError, match="at least 45 examples, and this evaluation has 44"):
        calibrate(uniform(44, np.random.default_rng(0)), Confidence)
    assert isinstance(calibrate(uniform(45, np.random.default_rng(0)), Confidence), Confidence)


def test_only_labelled_examples_vouch_for_accuracy():
    result = uniform(100, np.random.default_rng(0))
    few = replace(result, table=result.table.assign(answer=["a"] * 30 + [None] * 70))
    with pytest.raises(InputError, match="this evaluation has 30"):
        calibrate(few, loss="accuracy")


def test_a_last_step_that_is_worse_than_the_stop_is_called_a_poor_standard():
    result = uniform(100, np.random.default_rng(0))
    mixed = replace(result, table=result.table.assign(answer="b", prediction="b"))
    assert "poor standard" in calibration(mixed, Confidence, 0.05, 0.9, "answer").warnings[0]
    assert not calibration(result, Confidence, 0.05, 0.9, "answer").warnings


def test_where_no_threshold_is_safe_every_step_runs():
    result = uniform(50, np.random.default_rng(0))
    sure = replace(result, signals=result.signals | {"confidence": np.ones((50, 2), np.float32)})
    found = calibration(sure, Confidence, 0.05, 0.9, "answer")
    assert found.rule == Fixed() and "No threshold" in found.warnings[0]


def test_the_command_on_a_shipped_result(run, refused):
    code, out, _ = run("calibrate", "clevr-mac", "--risk", 0.01, "--json")
    found, result = json.loads(out), stored.evaluation("clevr-mac")
    stopped, full = (result.replay(r).table for r in (Confidence(threshold=found["threshold"]), Fixed()))
    assert found["observed_risk"] == (stopped["prediction"] != full["prediction"]).mean() < 0.01
    assert (code, found["rule"]) == (0, "confidence") and found["mean_steps"] == stopped["steps"].mean() < 6
    assert run("calibrate", "clevr-mac", "--rule", "Patience")[1].startswith("Patience(threshold=")
    assert "between 0 and 1" in refused("calibrate", "clevr-mac", "--risk", 5)
    assert "--rule is one of" in refused("calibrate", "clevr-mac", "--rule", "dact")
    with pytest.raises(InputError, match="no threshold"):
        calibrate(result, DACT)
