from random import Random

import pytest

import adaptviz
from adaptviz.tasks.clevr.perception import true_perception
from adaptviz.tasks.clevr.scenes import Thing, random_scene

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
        ("What shape is the non-matte thing?", "cube"),
        ("What color is the non-cube?", "blue"),
    ],
)
def test_non_is_understood(model, question, answer):
    trace = model.ask(true_perception(SCENE), question)
    assert (trace.answer, trace.warnings) == (answer, [])


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is the sphere not blue?", "no"),
        ("How many things are not red and not green?", "2"),
        ("Are there no cylinders?", "yes"),
        ("Is there a blue-green cube?", "no"),
        ("What is behind the blue sphere?", "cube"),
        ("How many cubes are not left of the sphere?", "0"),
        ("Is there anything besides cubes?", "yes"),
        ("How many more cubes are there than spheres?", "2"),
        ("How many more cubes than spheres are there?", "2"),
        ("Are the two smallest cubes the same material?", "yes"),
        ("What color is the object behind and to the right of the green cube?", "blue"),
        ("Are there only cubes?", "no"),
        ("Is there a cube on the left?", "yes"),
        ("Is there a sphere on the left?", "no"),
        ("How big is the smallest object?", "small"),
        ("What color is the second object from the left?", "red"),
        ("Is there a red cube or a yellow sphere?", "yes"),
        ("Is there a red cube and a yellow sphere?", "no"),
        ("Is there a yellow cube or a red sphere?", "no"),
    ],
)
def test_everyday_forms_are_answered_with_no_doubt(model, question, answer):
    trace = model.ask(true_perception(SCENE), question)
    assert (trace.answer, trace.warnings) == (answer, [])


def test_only_cubes_is_true_of_cubes_alone(model):
    assert model.ask(true_perception(SCENE[:3]), "Are there only cubes?").answer == "yes"


def test_the_second_from_the_left_is_found_in_every_scene(model):
    for scene in (random_scene(Random(seed), 8) for seed in range(20)):
        trace = model.ask(true_perception(scene), "What color is the second object from the left?")
        assert trace.answer == sorted(scene, key=lambda thing: thing.x)[1].color


@pytest.mark.parametrize("question", ["Is there a dog?", "Isn't the sphere blue?"])
def test_what_it_never_learned_is_in_doubt(model, question):
    assert model.ask(true_perception(SCENE), question).warnings


@pytest.mark.parametrize("name", ["clevr-dact-joint", "clevr-dact-early-hints"])
def test_a_model_that_never_learned_a_form_says_so(name):
    assert adaptviz.load(name).ask(true_perception(SCENE), "Is there a cube on the left?").warnings


def test_no_sample_or_suggestion_is_in_doubt(model):
    for sample in model.samples():
        seen = model.see(sample.picture)
        assert seen.warnings == []
        assert model.ask(seen, model.suggest(seen)[0]).warnings == []


@pytest.mark.parametrize("name", ["clevr-dact-joint", "clevr-act-joint"])
def test_with_no_hints_a_first_sentence_is_read_first(name):
    question = "There is a small green cube; how many things are on the left side of it?"
    trace = adaptviz.load(name).ask(true_perception(SCENE), question)
    assert (trace.answer, trace.warnings) == ("2", [])
    assert int(trace.image_attention[0].argmax()) == 2
