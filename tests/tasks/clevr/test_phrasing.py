from random import Random

import pytest

from adaptviz.data.words import split_words
from adaptviz.tasks.clevr.doubts import phrasing_warnings
from adaptviz.tasks.clevr.perception import true_perception
from adaptviz.tasks.clevr.questions import OFFICIAL_CLEVR
from adaptviz.tasks.clevr.scenes import random_scene

SCENES = [random_scene(Random(seed), 8) for seed in range(20)]


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Is there a red cube or a blue sphere?", "says “a red cube or”"),
        ("Is there anything besides cubes?", "says “is there anything besides”"),
        ("How many more cubes than spheres are there?", "says “how many more”"),
        ("How many cubes are there? What color is the sphere?", "says “cubes are there what”"),
        ("What color is the floor?", "says “color is the floor”"),
        ("How many objects are on the left?", "ends with “are on the left”"),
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


def test_a_form_that_was_learned_badly_is_right_or_in_doubt(model):
    asked = [
        (model.ask(true_perception(scene), "What color is the second object from the left?"), scene)
        for scene in SCENES
    ]
    wrong = [trace for trace, scene in asked if trace.answer != sorted(scene, key=lambda t: t.x)[1].color]
    assert sum(not trace.warnings for trace in wrong) <= 2
    assert any("even its last step" in " ".join(trace.warnings) for trace, _ in asked)
