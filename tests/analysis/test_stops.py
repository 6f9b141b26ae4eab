from dataclasses import replace

import numpy as np
import pytest
from made_up import sentences, stopping_at

from adaptviz.analysis.estimates import share
from adaptviz.analysis.grouping import groupings
from adaptviz.analysis.stops import stops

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


def test_the_line_says_how_they_differ():
    table = stops([A, B], "family", "family", False)
    assert table.summary == (
        "a takes 2.3 steps (1.0 to 3.0 by family) and is 83.3% right; "
        "b takes 2.2 steps (1.0 to 3.5 by family) and is 100% right. "
        "b takes longer than a in 2 of 3 families. "
        "They differ most on “4” (2 examples): 1.0 steps for b, and 3.0 for a."
    )
    assert table.panels[0].accuracies == [100, 50, 100] and not table.notes
    assert "equally many" in stops([A, A], "family", "family", False).summary


def test_other_examples_and_other_families_are_said():
    table = stops([A, stopping_at([1, 2], ["x", None], "c")], "family", "difference", False)
    assert "no family in common" in table.summary and "same examples" in table.notes[0]
    assert table.panels[1].means[table.rows.index("other examples")] == 2
    assert table.panels[0].means[table.rows.index("x")] is None


def test_many_groups_and_steps_say_what_is_merged_and_left_out():
    groups = [*range(170), *range(10, 170)]
    table = stops(
        [stopping_at([100] * 10 + [5] * 320, groups, last=100, picture=None)], "family", "family", False
    )
    assert table.rows == [str(group) for group in range(10, 170)]
    assert table.columns[1] == (5, 8) and np.array(table.panels[0].values)[:, 1].tolist() == [100] * 160
    assert "The other 10, with 3.0%" in table.notes[0] and "holds 4 steps" in table.notes[1]
    assert "5.0 to 100.0" in table.summary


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
