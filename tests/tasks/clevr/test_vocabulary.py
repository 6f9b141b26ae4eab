from random import Random

import pytest

from adaptviz.tasks.clevr.perception import true_perception
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.scenes import Thing

SCENE = [
    Thing("large", "blue", "metal", "cube", -2, 0),
    Thing("small", "red", "rubber", "cube", -0.5, 2),
    Thing("small", "green", "rubber", "cube", 1, -1),
    Thing("large", "blue", "rubber", "sphere", 2.5, 1),
]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many non-blue cubes are there?", "2"),
        ("how many nonblue objects", "2"),
        ("How many cubes are non-red?", "2"),
        ("How many non-spheres are there?", "3"),
        ("Are there any non-blue spheres?", "no"),
        ("Is there a non-blue cube in the picture?", "yes"),
        ("Is there a non-blue sphere?", "no"),
        ("What color is the non-cube?", "blue"),
        ("What shape is the non-matte thing?", "cube"),
    ],
)
def test_non_is_read_as_meant_and_the_reading_is_shown(model, question, answer):
    trace = model.ask(true_perception(SCENE), question)
    assert (trace.answer, trace.warnings) == (answer, [f"Read the question as “{' '.join(trace.words)}”."])


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("How many non-blue things are left of the sphere?", "non blue"),
        ("Isn't the sphere blue?", "not the sphere"),
        ("Is the sphere not blue?", "not blue"),
        ("How many cubes are not left of the sphere?", "not left of"),
        ("How many things are not red and not green?", "not red and"),
        ("Are there no cylinders?", "no"),
        ("Is there a blue-green cube?", "blue green"),
    ],
)
def test_wording_that_it_would_misread_is_named(model, question, named):
    (warning,) = model.read(question).warnings
    assert "never learned" in warning and f"“{named}”" in warning


def test_the_negations_that_it_trained_on_pass_without_a_warning(model):
    families = [i for i, family in enumerate(CLEVR.families) if family.group == "negation"]
    texts = [q.text for _, q in CLEVR.generate(Random(0), families * 60, casual=0.6)]
    assert sum(" not " in text for text in texts) > 150
    assert [text for text in texts if "negation" in "".join(model.read(text).warnings)] == []
