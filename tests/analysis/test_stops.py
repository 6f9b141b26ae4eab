from dataclasses import replace

import numpy as np
import pytest
from made_up import sentences, stopping_at, tabled

from adaptviz.analysis.estimates import share
from adaptviz.analysis.grouping import groupings
from adaptviz.analysis.stops import stops, typical_example

GROUPS = [10, 10, 4, 4, "b", "b"]
A = stopping_at([1, 1, 2, 4, 3, 3], GROUPS, "a", solved_at=[1, 2, 2, 4, 3, 3])
B = stopping_at([2, 2, 1, 1, 4, 3], GROUPS, "b")


@pytest.mark.parametrize(
    ("order", "rows"), [("family", "4 10 b"), ("steps", "10 4 b"), ("difference", "4 10 b")]
)
def test_the_rows_order(order, rows):
    assert stops([A, B], "family", order, False).rows == rows.split()


def test_a_sets_own_order():
    assert stops([A], "family", "family", False, ("b", "10")).rows == ["b", "10", "4"]


def test_a_panel_has_each_rows_size_and_accuracy():
    table = stops([A, B], "family", "family", False)
    assert table.panels[0].accuracies == [100, 50, 100] and table.panels[0].sizes == [2, 2, 2]
    assert table.notes == ["With under 10 examples, too small to judge: 3 families."] and not table.differing


def test_small_rows_are_folded_and_never_a_finding():
    families = ["big"] * 12 + ["lone", "pair", "pair"]
    slow, quick = (tabled([3] * 12 + [n] * 3, family=families, model=f"m{n}") for n in (12, 1))
    table = stops([slow, quick], "family", "difference", False)
    assert table.rows == ["big", "(2 small families)"] and table.panels[0].sizes == [12, 3]
    assert not table.differing and len(table.cell(0, table.folded, 12)) == 3
    assert stops([slow, quick], "family", "family", False, small=True).rows == ["big", "lone", "pair"]


def test_seeds_share_a_panel_and_a_real_difference_is_marked():
    families = ["x"] * 12 + ["y"] * 12
    first = [tabled([2] * 12 + [n] * 12, family=families, model=f"a-seed{n}") for n in (3, 3, 3)]
    second = [tabled([6] * 12 + [3] * 11 + [n], family=families, model=f"b-seed{n}") for n in (2, 3, 4)]
    table = stops([first, second], "family", "difference", False)
    assert [panel.model for panel in table.panels] == ["a-seed3", "b"] and list(table.differing) == ["x"]
    assert table.panels[1].sizes == [12, 12] and table.panels[1].values[1][3] == pytest.approx(
        100 / 36, abs=0.01
    )
    assert table.cell(1, "y", 4)[["run", "example"]].to_numpy().tolist() == [[2, 23]]
    assert typical_example(first[0], second[0], "family", table.differing["x"]) < 12


def test_where_answers_settle_stands_beside_where_the_rule_stops():
    result = stopping_at([4, 4, 1, 1], "xxyy", solved_at=[1, 2, 3, 1], label=None)
    stopped, settled = stops([result], "family", "family", False, settles=True).panels
    assert (stopped.means, settled.means) == ([4, 1], [1.5, 2])
    assert stopped.accuracies == [100, 50]  # without labels, by the last step
    assert stops([sentences()], "token", "family", False, settles=True).panels[1].means == [1, 3, 1, 1]


def test_a_familys_number_brings_a_name_only_with_the_same_examples():
    named = tabled([1, 2], family=[1, 2], family_name=["count", "exist"])
    same, other = tabled([3, 3], family=[1, 2]), tabled([3, 3], family=[1, 2], question=["a", "b"])
    assert stops([named, same], "family", "family", False).rows == ["1 count", "2 exist"]
    assert stops([named, other], "family", "family", False).rows == ["1", "1 count", "2", "2 exist"]


def test_other_examples_and_other_families_are_said():
    table = stops([A, stopping_at([1, 2], ["x", None], "c")], "family", "difference", False)
    assert "same examples" in table.notes[-1]
    assert table.panels[1].means[table.rows.index("other examples")] == 2
    assert table.panels[0].means[table.rows.index("x")] is None


def test_many_groups_and_steps_say_what_is_merged_and_left_out():
    groups = [*range(170), *range(10, 170)]
    table = stops([tabled([100] * 10 + [5] * 320, family=groups, last=100)], "family", "family", False)
    assert table.rows == [str(group) for group in range(10, 170)]
    assert table.columns[1] == (5, 8) and np.array(table.panels[0].values)[:, 1].tolist() == [100] * 160
    assert "The other 10, with 3.0%" in table.notes[1] and "holds 4 steps" in table.notes[2]


def test_positions_are_grouped_by_place_or_by_token():
    result = sentences()
    assert groupings([result]) == ["position", "token"]
    by_token, by_place = (stops([result], by, "family", False) for by in ("token", "position"))
    assert dict(zip(by_token.rows, by_token.panels[0].means, strict=True)) == {
        "A": 1,
        "␣cat": 3,
        "␣dog": 1,
        "␣sat": 1,
    }
    assert by_place.rows == ["position 1", "position 2"] and by_place.panels[0].means == [1.67, 1.67]


def test_a_familys_name_does_not_repeat_its_number():
    named = replace(A, table=A.table.assign(family_name=["digit 10", "digit 10", "or", "or", "b", "b"]))
    assert stops([named], "family", "family", False).rows == ["4 or", "b", "digit 10"]


def test_only_all_is_100_percent():
    assert [share(value) for value in (0, 0.0001, 0.5, 0.9997, 1)] == ["0%", "0.1%", "50.0%", "99.9%", "100%"]
