"""Figures with their conditions, and the verdict on two methods. Intervals are judged by simulation."""

import json
from dataclasses import replace

import numpy as np
import pytest
from made_up import sentences, stopping_at, tabled
from scipy import stats

from adaptviz import ACT, DACT, Confidence, InputError, compare, estimate, mean_of
from adaptviz.analysis.comparison import Difference
from adaptviz.analysis.estimates import Sample, Spread, joint_margins, pooled
from adaptviz.analysis.series import curves, series


def runs(rng, seeds, clusters, of_seeds, of_clusters, noise=1.0):
    """[seeds, examples] with a true mean of 0, where each seed and each cluster has its own offset."""
    shared = of_clusters * rng.normal(size=clusters.max() + 1)[clusters]
    return of_seeds * rng.normal(size=(seeds, 1)) + shared + noise * rng.normal(size=(seeds, len(clusters)))


@pytest.mark.parametrize(
    ("seeds", "of_seeds", "of_clusters"),
    [(1, 0, 0), (1, 0, 2), (3, 0, 0), (3, 1, 0), (3, 0, 2), (3, 0.4, 1), (2, 1, 0)],
)
def test_a_difference_s_interval_covers_the_truth_95_times_in_100(seeds, of_seeds, of_clusters):
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        clusters = np.repeat(np.arange(25), rng.geometric(0.15, 25))
        first, second = (Sample.of(runs(rng, seeds, clusters, of_seeds, of_clusters), clusters) for _ in "ab")
        covered.append(abs(second.mean - first.mean) <= Spread.of(second, first).margin())
    assert 0.93 <= np.mean(covered) <= 0.99


def test_seeds_in_pairs_cover_the_truth_too():
    rng, clusters, covered = np.random.default_rng(0), np.repeat(np.arange(25), 4), []
    for _ in range(600):
        starts = 5 * rng.normal(size=(3, 1))
        first, second = (Sample.of(starts + runs(rng, 3, clusters, 0.4, 1), clusters) for _ in "ab")
        covered.append(abs(second.mean - first.mean) <= Spread.of(second, first, in_pairs=True).margin())
    assert 0.93 <= np.mean(covered) <= 0.99


def test_seeds_are_paired_only_by_the_network_that_they_began_from():
    def seeds(steps, starts):
        made = [tabled(np.full(12, each)) for each in steps]
        return [replace(run, details={"start": start}) for run, start in zip(made, starts, strict=True)]

    first = seeds([1, 4, 7], "abc")
    paired = compare(first, seeds([8, 2, 5], "cab"))
    assert paired.steps.clear and "in pairs" in str(paired)
    assert not any(
        compare(first, seeds([2, 5, 8], starts)).steps.clear for starts in ("abd", "aaa", [""] * 3)
    )


@pytest.mark.parametrize("alike", [0, 3])
def test_a_share_s_interval_covers_the_truth_however_alike_a_cluster_is(alike):
    rng, clusters = np.random.default_rng(1), np.repeat(np.arange(40), 15)
    cut = stats.norm.ppf(0.9) * np.hypot(1, alike)
    found = [mean_of(runs(rng, 1, clusters, 0, alike) < cut, clusters, kind="share") for _ in range(600)]
    assert 0.93 <= np.mean([each.low <= 0.9 <= each.high for each in found]) <= 0.99


def test_without_clusters_and_seeds_the_intervals_are_the_textbook_s():
    rng = np.random.default_rng(2)
    a, b = rng.integers(1, 9, (2, 60))
    found = compare(tabled(a), tabled(b)).steps
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(b, a).confidence_interval())
    # Where only the seeds vary, it is Welch's.
    found = compare([tabled([n] * 20) for n in (2, 3, 5)], [tabled([n] * 20) for n in (4, 9, 7, 7)]).steps
    welch = stats.ttest_ind([4, 9, 7, 7], [2, 3, 5], equal_var=False)
    assert (found.low, found.high) == pytest.approx(welch.confidence_interval())
    perfect = estimate(tabled([1] * 50, [True] * 50))
    assert (perfect.low, perfect.high) == pytest.approx(
        stats.binomtest(50, 50).proportion_ci(method="wilson")
    )


def test_a_figure_says_what_it_rests_on():
    found = mean_of(
        [1, 2, 3, 4, np.nan], list("aabbc"), unit="seconds", data="mine.csv", left_out=["tokenising"]
    )
    assert str(found) == (
        "2.50 seconds (95%: −10.21 to 15.21) on 4 examples in 2 clusters (mine.csv); not counting tokenising"
    )
    alone = mean_of([1, 2], ["a", "a"])
    assert alone.brief == "1.50 (no interval)" and json.loads(json.dumps(alone.to_json()))["low"] is None
    text = estimate(sentences(), "steps")
    assert (text.value, text.examples, text.unit) == (pytest.approx(10 / 6), 3, "steps a position")


def test_the_verdict_is_one_sentence_with_its_conditions():
    rng = np.random.default_rng(3)
    right = rng.random(200) < 0.9
    first = [tabled(rng.integers(4, 7, 200), right, f"act-seed{seed}") for seed in range(3)]
    second = [tabled(rng.integers(2, 5, 200), right, f"dact-seed{seed}", DACT()) for seed in range(3)]
    verdict = compare(first, second)
    assert (
        verdict.steps.low < -2 < verdict.steps.high < 0 and verdict.accuracy.low < 0 < verdict.accuracy.high
    )
    assert str(verdict).startswith("Against act, dact takes fewer steps (")
    assert "no clear difference in accuracy" in str(verdict)
    assert str(verdict).endswith("on 200 examples, with 3 seeds each.")
    assert "cannot be told apart" in str(compare(first[0], first[1]))
    assert "one run each, so another seed may differ" in str(compare(first[0], second[0]))
    assert "3 seeds against one run of dact-seed0" in str(compare(first, second[0]))
    assert compare([first[0]] * 3, second).seeds == (1, 3)


def test_examples_are_paired_by_what_they_are():
    steps = np.arange(40) % 7 + 1
    whole = tabled(steps)
    turned = tabled(steps[::-1][:30] + 1, question=[f"q {i}" for i in range(39, 9, -1)])
    verdict = compare(whole, turned)
    assert (verdict.examples, verdict.steps.low, verdict.steps.high) == (
        30,
        pytest.approx(1),
        pytest.approx(1),
    )
    assert "on 30 examples that they share, leaving out 10" in str(verdict)
    assert verdict.accuracy is None
    with pytest.raises(InputError, match="no example in common"):
        compare(whole, tabled(steps, question=[f"other {i}" for i in range(40)]))
    with pytest.raises(InputError, match="list is empty"):
        compare([], whole)
    with pytest.raises(InputError, match="not a str"):
        compare("mine.parquet", whole)


def test_without_labels_the_last_step_is_the_standard():
    early = stopping_at([1] * 20, [None] * 20, solved_at=[1] * 10 + [3] * 10, label=None)
    late = stopping_at([3] * 20, [None] * 20, label=None)
    verdict = compare(early, late)
    assert verdict.accuracy is None and verdict.agreement.difference == pytest.approx(0.5)
    assert "higher agreement with the last step" in str(verdict)


def test_the_families_intervals_are_widened_for_their_number():
    a, b = np.random.default_rng(4).integers(1, 9, (2, 63))
    family = np.arange(63) // 12
    verdict = compare(tabled(a, family=family), tabled(b, family=family))
    found = next(each.steps for each in verdict.families if each.family == "2")
    expected = stats.ttest_rel(b[24:36], a[24:36]).confidence_interval(1 - 0.05 / 5)
    assert (found.low, found.high) == pytest.approx(expected) and verdict.too_small == ("5",)


def test_a_family_differs_only_beyond_the_seeds_noise():
    def seeds(*each):
        return [
            tabled(np.repeat(steps, 12), family=np.repeat(["noisy", "lucky", "real"], 12)) for steps in each
        ]

    # In "noisy" the seeds overlap. In "lucky" they agree, but by less than they vary elsewhere.
    verdict = compare(seeds([2, 3, 2], [4, 3, 2], [6, 3, 3]), seeds([4, 4, 9], [6, 4, 10], [8, 4, 9]))
    assert [each.family for each in verdict.families if each.clear] == ["real"]
    assert verdict.where.startswith(
        "1 of 3 families differs beyond the seeds’ noise. They differ most on “real”: +7.00"
    )


@pytest.mark.parametrize("differing", [0, 6])
def test_at_most_one_marked_family_in_twenty_is_chance(differing):
    rng, clusters, false, found = np.random.default_rng(5), np.arange(12), [], []
    for _ in range(150):
        noises = 0.3 * rng.lognormal(0, 1, 12)
        pairs = [[Sample.of(runs(rng, 3, clusters, noise, 0), clusters) for _ in "ab"] for noise in noises]
        gaps = np.array([a.mean - b.mean + 3 * (n < differing) for n, (a, b) in enumerate(pairs)])
        marked = abs(gaps) > joint_margins(gaps, pooled([Spread.of(*pair) for pair in pairs]))
        false.append(marked[differing:].sum() / max(marked.sum(), 1))
        found.append(marked[:differing].sum())
    assert np.mean(false) <= 0.05 and np.mean(found) >= 0.7 * differing


def test_seeds_become_one_point_and_costs_one_curve():
    results = [
        tabled([steps + seed] * 20, [True] * 20, f"{rule.name}-{cost}-s{seed}", rule(cost=cost))
        for rule in (ACT, DACT)
        for cost, steps in ((0.01, 6), (0.1, 2))
        for seed in range(3)
    ]
    assert [len(seeds) for seeds in series(results)] == [3] * 4
    act, dact = curves(results)
    assert (act.name, dact.name) == ("ACT", "DACT")
    assert [(p.name, p.effort.value, p.effort.by_seed) for p in act.points] == [
        ("act-0.1", 3, (2, 3, 4)),
        ("act-0.01", 7, (6, 7, 8)),
    ]
    other = tabled([2] * 20, model="act-with-hints", rule=ACT(cost=0.1))
    assert len(series([*results, other])) == 5
    stepped = stopping_at([1, 2, 3, 4], [None] * 4)
    (curve,) = curves([stepped.replay(Confidence(threshold=t)) for t in (0.6, 0.99)])
    assert [p.name for p in curve.points] == ["mine (Confidence 0.6)", "mine (Confidence 0.99)"]


def test_the_command_finds_the_seeds_of_two_methods(run, refused, tmp_path):
    rng = np.random.default_rng(5)
    for name, rule, least in (("act", ACT(), 4), ("dact", DACT(), 1)):
        (tmp_path / name).mkdir()
        for seed in range(3):
            result = tabled(
                rng.integers(least, 6, 40), model=f"{name}{seed}", rule=rule, family=["x", "y"] * 20
            )
            result.save(tmp_path / name / f"{seed}.parquet")
    files = sorted(tmp_path.glob("*/*.parquet"))
    found = json.loads(run("compare", *files, "--json")[1])
    assert found["seeds"] == [3, 3] and found["steps"]["high"] < 0 and found["accuracy"] is None
    assert found == json.loads(run("compare", *files[:3], "--against", tmp_path / "dact", "--json")[1])
    assert "Against act, dact takes fewer steps" in run("compare", tmp_path / "act", tmp_path / "dact")[1]
    assert "these are 1: act" in refused("compare", *files[:3])
    assert "no example in common" in refused("compare", files[0], "sudoku-act")


@pytest.mark.parametrize(
    ("kind", "low", "high", "written"),
    [
        ("number", -0.5, -0.004, "−0.500 to −0.004"),
        ("number", 0.00001, 0.5, "0.0000 to +0.5000"),
        ("number", -0.25, 1.5, "−0.25 to +1.50"),
        ("share", 0.0003, 0.02, "+0.03 to +2.00"),
        ("amount", -1500, 2.5e6, "−1.5k to +2.5M"),
    ],
)
def test_an_interval_has_the_digits_to_show_its_side_of_zero(kind, low, high, written):
    side = replace(mean_of([0, 1]), kind=kind)
    assert Difference(first=side, second=side, difference=0, low=low, high=high).interval == written


def test_a_share_s_interval_stays_short_of_one():
    assert 0.5 < mean_of([0, 1] * 20, kind="share").high < 0.7
