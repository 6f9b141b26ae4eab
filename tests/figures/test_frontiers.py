"""Curves over costs and seeds, and the conditions that every figure carries."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest
import torch
from made_up import stopping_at

from adaptviz import ACT, Adaptive, InputError, TrainingLogger, figures
from adaptviz.figures.export_options import Options
from adaptviz.figures.exports import export_bytes


@pytest.fixture(scope="module")
def sweep():
    """Three seeds at each of two costs. Seed s is wrong on s of 10 examples, and stops s steps later."""
    return [
        replace(
            stopping_at([stop + seed] * 10, "a" * 10, f"net-seed{seed}", 7, [7] * seed + [1] * (10 - seed)),
            rule=ACT(cost=cost),
            data="made up",
        )
        for seed in range(3)
        for cost, stop in ((0.01, 4), (0.1, 1))
    ]


def words(figure, **settings):
    svg = ElementTree.fromstring(export_bytes(figure, "svg", Options(**settings)))
    return " ".join(node.text for node in svg.iterfind(".//{*}text") if node.text)


def test_seeds_make_one_point_in_a_band(sweep):
    band, curve, seeds = figures.frontier(sweep).data
    assert (curve.name, curve.x, curve.y) == ("ACT", (2, 5), pytest.approx((90, 90)))
    assert (band.x, band.y) == ((2, 5, 5, 2), pytest.approx((100, 100, 80, 80)))
    assert sorted(seeds.x) == [1, 2, 3, 4, 5, 6]


def test_steps_against_cost_does_not_join_seeds_into_a_sawtooth(sweep):
    band, line = figures.steps_against_cost(sweep).data
    assert (line.x, line.y, band.y) == ((0, 1), (5, 2), (6, 3, 1, 4))


def test_without_labels_the_score_is_agreement_with_the_last_step(sweep):
    unlabelled = [replace(run, table=run.table.assign(answer=None)) for run in sweep]
    figure = figures.frontier(unlabelled)
    assert figure.layout.yaxis.title.text == "Same answer as the last step (%)"
    assert figure.data[1].y == pytest.approx((90, 90))


def test_a_frontier_is_of_shared_examples_or_is_refused(sweep):
    part = sweep[1].select([True] * 6 + [False] * 4)
    said = figures.frontier([sweep[0], part]).layout.meta["conditions"]
    assert "on 6 examples" in said and "up to 4 examples that not all share" in said
    with pytest.raises(InputError, match="no example in common"):
        figures.frontier([sweep[0].select([False] * 6 + [True] * 4), part])


@pytest.mark.parametrize(
    "name",
    ["frontier", "accuracy_against_steps", "halting_distributions", "steps_against_cost", "step_heatmaps"],
)
def test_a_figure_says_what_it_was_measured_on_and_what_its_cost_leaves_out(sweep, name):
    runs = [replace(run.with_costs([1] * 7), details={"uncounted": ["seeing"]}) for run in sweep[::2]]
    said = getattr(figures, name)([runs], cost=True).layout.meta["conditions"]
    assert said.startswith("Measured on 10 examples (made up); not counting seeing. 3 seeds.")


def test_the_conditions_reach_the_file_or_its_properties(sweep):
    figure = figures.frontier(sweep)
    assert figure.layout.meta["conditions"] in words(figure, width=3.3)
    assert "Measured" not in words(figure, captions=False)
    assert b"Measured on 10 examples" in export_bytes(figure, "svg", Options(captions=False))


def test_four_heatmaps_fit_one_column_with_their_rows_sizes_and_small_rows_folded():
    families = ["a family with a fairly long name"] * 13 + ["rare", "rarer"]
    four = [stopping_at([n + 1] * 15, families, f"a-long-model-name-{'abcd'[n]}") for n in range(4)]
    said = words(figures.step_heatmaps(four), width=3.3)
    assert said.count("Step") == 4 and "(2 small families)" in said and "13 2" in said and "rare" not in said


def test_heatmaps_show_where_answers_settle_beside_where_the_rule_stops():
    late = stopping_at([4] * 2, "aa", solved_at=[2, 3])
    unlabelled = replace(late, table=late.table.assign(answer=None))
    stops, settles = figures.step_heatmaps(unlabelled, settles=True).data
    assert (list(stops.z[0]), list(settles.z[0])) == ([0, 0, 0, 100], [0, 50, 50, 0])


def test_a_training_runs_small_groups_are_folded_and_its_frontier_is_its_last_record(tmp_path):
    probe, groups = torch.tensor([[1.0, 0, -9]] * 10 + [[1.0, 0, 9]] * 2), [*"b" * 10, "a", "c"]
    network = Adaptive([torch.nn.Identity()] * 4, torch.nn.Identity(), ACT())
    with TrainingLogger(tmp_path / "mine.run", network, probe, [0] * 9 + [1] * 3, groups) as log:
        log.step(loss=0.25)
    stops = figures.training_figures(log.run)["Stops"]
    assert stops.layout.yaxis.ticktext == ("b", "(2 small groups)")
    assert stops.layout.yaxis2.ticktext == ("10", "2") and list(stops.data[0].z[1]) == [100, 0, 0, 0]
    (point,) = figures.frontier([log.run]).data
    assert (point.x, point.y) == ((3.5,), (75,))
