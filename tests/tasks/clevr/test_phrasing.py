from random import Random

import pytest

from adaptviz.data.words import Vocabulary, split_words
from adaptviz.tasks.clevr.doubts import phrasing_warnings
from adaptviz.tasks.clevr.perception import true_perception
from adaptviz.tasks.clevr.questions import OFFICIAL_CLEVR
from adaptviz.tasks.clevr.scenes import random_scene

SCENES = [random_scene(Random(seed), 8) for seed in range(20)]


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many fewer cubes than spheres are there?", "says “how many fewer”"),
        ("How many cubes are there? What color is the sphere?", "several questions"),
        ("What color is the floor?", "says “color is the floor”"),
    ],
)
def test_known_words_in_a_form_that_was_not_learned_get_a_warning(model, question, said):
    assert not model.read(question).unknown
    assert said in model.ask(true_perception(SCENES[0]), question).warnings[0]


def test_the_official_forms_get_none():
    made = OFFICIAL_CLEVR.generate(Random(0), [*range(90)] * 2)
    assert [q.text for _, q in made if phrasing_warnings(split_words(q.text))] == []


def test_an_unknown_word_is_named_once(model):
    (warning,) = model.ask(true_perception(SCENES[0]), "How many objects are sparkly?").warnings
    assert "“sparkly”" in warning


def test_sentence_breaks_are_words_only_to_a_model_that_knows_them():
    text, words = "There is a cube.. How big is it?!", ["there", "is", "a", "cube", "how", "big", "is", "it"]
    assert Vocabulary(["<pad>", "<unk>", *words]).read(text).words == words
    assert Vocabulary(["<pad>", "<unk>", ";", *words]).read(text).words == [*words[:4], ";", *words[4:]]
