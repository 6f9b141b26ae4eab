"""Questions and answers as text, with no network."""

import pytest
import torch

from adaptviz.tasks.photos import questions
from adaptviz.tasks.photos.answers import LONGEST, SLOTS, Answers, added, likely_answers, spelled
from adaptviz.tasks.photos.gqa import questions_in
from adaptviz.tasks.photos.lab.blip import doubt_threshold
from adaptviz.tasks.photos.lab.study import calibration_error


def test_a_words_tokens_are_counted_as_that_word():
    spans = [(0, 0), (0, 2), (2, 6), (6, 9), (9, 13), (13, 14)]  # [CLS]|Is| the| sk|ater|?
    shares = questions.word_shares(["is", "the", "skater"], spans)
    assert shares.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("typed", "foreign"),
    [
        ("Isn't the man's T-shirt red, or are 2 of them?", []),
        ("What color is the brdi?", ["brdi"]),
        ("Welche Farbe?", ["welche", "farbe"]),
        ("鸟是什么颜色", ["鸟是什么颜色"]),
    ],
)
def test_words_that_are_not_english_are_found(typed, foreign):
    assert questions.foreign_words(questions.question_words(typed)) == foreign


@pytest.mark.parametrize(
    ("question", "thing"),
    [
        ("What is the old man holding?", "old man"),
        ("What is the color of the dog's collar?", "dog"),
        ("What does the sign say?", "sign"),
        ("Is the small bird white or black?", "small bird"),
        ("Are these tall buildings on the left?", "tall buildings"),
        ("Where is my cat?", "cat"),
        ("How many red cups are on the table?", "red cups"),
        ("What is in the background of the photo?", None),
        ("What is this?", None),
        ("Is there a zebra?", None),
    ],
)
def test_the_thing_that_a_question_takes_for_granted(question, thing):
    assert questions.thing_asked_about(questions.question_words(question)) == thing


def test_a_count_is_one_answer_however_it_is_spelled():
    written = [("Two.", 0.3), ("2", 0.25), ("3", 0.4), ("t - shirt", 0.05)]
    assert added((spelled(text), p) for text, p in written) == {"2": 0.55, "3": 0.4, "t-shirt": 0.05}


def test_an_answers_probability_is_that_of_all_its_tokens_and_its_end():
    # Tokens: the end, a space, "2" and "3".
    after = torch.tensor([[1, 0, 0, 0], [0.01, 0, 0.57, 0.42], [0.9, 0, 0.1, 0], [1, 0, 0, 0]])
    first = torch.tensor([[0, 0.99, 0, 0.01], [0, 0, 0, 1]])
    spaced, plain = likely_answers(first, 0, lambda _, said: after[said[:, -1]])
    expected = {(1, 2): 0.99 * 0.57 * 0.9, (1, 3): 0.99 * 0.42, (1, 2, 2): 0.99 * 0.57 * 0.1 * 0.9}
    assert spaced == pytest.approx(expected) and plain == {(3,): 1}


def test_the_greedy_answer_is_written_however_unlikely_and_is_cut():
    flat = torch.linspace(1, 1.1, 100).softmax(0)
    (found,) = likely_answers(flat[None], 0, lambda rows, _: flat.expand(len(rows), -1))
    assert list(found) == [(*[99] * LONGEST, 0)]


def test_what_nobody_wrote_lowers_the_confidence_and_never_wins():
    answers = Answers([f"answer {n}" for n in range(500)])
    written = [{"dachshund": 0.4, "answer 7": 0.2}, {"a long description": 1e-6}]
    chances = answers.logits(torch.zeros(2, 500), written).softmax(1)
    for row, own in zip(chances, written, strict=True):
        assert answers.names(list(own))(int(row.argmax())) == next(iter(own))
    assert chances[0].topk(2).values.tolist() == pytest.approx([0.4, 0.2], abs=0.01)


def test_written_answers_never_share_a_slot():
    texts = [f"unlisted {n}" for n in range(SLOTS // 2)]
    answers = Answers(["yes", "no"])
    classes = answers.classes(["no", *texts])
    assert len(set(classes.values())) == len(texts) + 1 and classes["no"] == 1
    assert [answers.names(["no", *texts])(classes[text]) for text in texts] == texts


def test_questions_with_no_type_are_in_groups_that_say_they_are_ours(gqa):
    families = {example.question: example.family for example in questions_in(gqa).values()}
    assert families["Is it red?"] == "ours: yes or no" and families["What color is it?"] == "direct"


def test_calibration_error_and_the_threshold_of_doubt():
    generator = torch.Generator().manual_seed(0)
    confidence = torch.rand(50_000, generator=generator)
    true, overrated = (torch.rand(50_000, generator=generator) < confidence * share for share in (1, 0.8))
    assert calibration_error(confidence, true) < 0.01
    assert calibration_error(confidence, overrated) == pytest.approx(0.1, abs=0.01)
    assert doubt_threshold(confidence, true) == pytest.approx(0.44, abs=0.02)  # (0.44 + 1) / 2 are right
