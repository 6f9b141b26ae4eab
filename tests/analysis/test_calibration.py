import json
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import torch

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
    table = pd.DataFrame({"steps": np.full(count, 2), "prediction": "a"})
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
    assert found.observed < 0.2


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
    assert chance(allowed) <= 0.1 < chance(allowed + 1) and 0 < shares_allowed(200, 0.05, 0.9) < allowed


def test_too_few_examples_says_how_many_it_needs():
    assert examples_needed(0.05, 0.9) == 45
    with pytest.raises(InputError, match="at least 45 examples, and this evaluation has 44"):
        calibrate(uniform(44, np.random.default_rng(0)), Confidence)
    assert isinstance(calibrate(uniform(45, np.random.default_rng(0)), Confidence), Confidence)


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
