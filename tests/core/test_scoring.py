import pytest
import torch

from adaptviz import Evaluation, Fixed, Trace
from adaptviz.core.evaluation_builder import EvaluationBuilder
from adaptviz.core.evaluation_replay import right_at_each_step
from adaptviz.core.scoring import score, stored


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Red.", "red"),
        ("2", "Two"),
        ("a wall", "wall"),
        ("t-shirt", "T shirt"),
        ("1,000", "1000"),
        ("don’t", "dont"),
    ],
)
def test_spellings_of_one_answer(a, b):
    assert score(a, stored([b])) == 1


@pytest.mark.parametrize(("a", "b"), [("2.5", "25"), ("-1", "1"), ("A", "the"), ("?", "!"), ("猫", "犬")])
def test_different_answers(a, b):
    assert score(a, stored([b])) == 0


def test_ten_references_give_vqas_marks():
    marks = [score("red", stored(["red"] * agree + ["blue"] * (10 - agree))) for agree in (0, 1, 2, 3, 4, 10)]
    assert marks == pytest.approx([0, 0.3, 0.6, 0.9, 1, 1])
    assert score("red", stored(["red", "blue"])) == 0.5


def evaluated(*references):
    """It says "cat" at step 1, and then "2"."""
    builder = EvaluationBuilder()
    for each in references:
        builder.add(Trace(9 * torch.eye(2), answers=["cat", "2"], label=each[0]), {"references": each})
    return Evaluation.load(Evaluation.from_builder(builder).to_bytes())


def test_an_evaluation_marks_by_them_and_says_so():
    result = evaluated(["Two."] * 10, ["a cat"] * 9 + ["2"], ["3"] * 8 + ["two"] * 2)
    assert result.accuracy == pytest.approx((1 + 0.3 + 0.6) / 3) == result.families()["accuracy"][0]
    assert result.right.tolist() == [result.trace(row).right for row in range(3)] == [True, False, True]
    assert result.replay(Fixed(threshold=1)).scores.tolist() == [0, 1, 0]
    assert evaluated(["The cat", "cat"], ["two"]).oracle().table["steps"].tolist() == [2, 2]
    assert "VQA" in result.to_json()["scoring"] and "apart from case" in evaluated(["two"]).scoring


def test_class_names_are_matched_exactly():
    result = Evaluation.from_traces([Trace([[1.0, 0]], answers=["the", "The"], label="The")])
    assert (result.accuracy, result.scoring) == (0, "by exact match")


def test_the_oracle_stops_at_a_step_that_the_references_allow():
    assert evaluated(["Two."] * 5 + ["A cat"] * 5, ["Two."]).oracle().table["steps"].tolist() == [1, 2]


def test_each_step_s_guess_is_marked_against_the_references():
    result = evaluated(["Two."] * 9 + ["cat"])
    assert right_at_each_step(result).tolist() == [[False, True]]
