from collections import defaultdict
from random import Random

import pytest
import torch

import adaptviz
from adaptviz.halting.loop import record
from adaptviz.tasks.clevr.lab.train_references import mixed_questions
from adaptviz.tasks.clevr.perception import true_perception
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.scenes import Thing
from adaptviz.tasks.reasoner.references import ABSENT, AMBIGUOUS, SOUND, verdicts
from adaptviz.tasks.registry import shipped_cards

SEEN = true_perception(
    [
        Thing("large", "blue", "metal", "cube", -2, 0),
        Thing("small", "red", "rubber", "cube", -0.5, 2),
        Thing("small", "green", "rubber", "cube", 1, -1),
        Thing("large", "blue", "rubber", "sphere", 2.5, 1),
        Thing("small", "yellow", "metal", "sphere", 0.2, -2.5),
    ]
)
MODELS = [name for name, card in shipped_cards().items() if card.config.get("world") == "clevr"]


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What color is the cylinder?", "At step 1 the model found no “cylinder” in"),
        ("Is the cylinder red?", "no “cylinder” in"),
        ("How many things are left of the red sphere?", "no “red sphere” in"),
        (
            "What color is the sphere left of the blue cube?",
            "step 2 the model found no “sphere left of the blue cube”",
        ),
        ("What is left of the blue cube?", "no one object that fits “left of the blue cube”"),
        ("What color is the cube?", "At step 1 the model found that several objects fit “cube”"),
        ("Is the red cube left of the sphere?", "step 2 the model found that several objects fit “sphere”"),
        ("What color is the cube that is not metal?", "several objects fit “cube that is not metal”"),
    ],
)
def test_the_warning_has_the_words_and_the_step(model, question, said):
    (warning,) = model.ask(SEEN, question).warnings
    assert said in warning


@pytest.mark.parametrize(
    "question",
    ["Is there a cylinder?", "How many cylinders are there?", "How many cubes are left of the blue sphere?"],
)
def test_looking_for_or_counting_none_or_many_is_sound(model, question):
    assert model.ask(SEEN, question).warnings == []


@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_the_check(name):
    model = adaptviz.load(name)
    asked = ["What color is the cylinder?", "What color is the cube?", "What color is the small sphere?"]
    absent, ambiguous, sound = (" ".join(model.ask(SEEN, question).warnings) for question in asked)
    assert ("found no" in absent, sound) == (True, "")
    # The baselines of a fixed length have reasoners of their own, whose checks had less training and miss more.
    assert "several" in ambiguous or name.startswith(("clevr-mac-", "clevr-gated-"))


def test_how_often_it_warns_on_new_questions(model):
    made, warned = list(mixed_questions(CLEVR, Random("test"), 600)), defaultdict(list)
    outputs = model.run([(model.perceive_scene(scene), model.read(q.text)) for scene, q, _ in made])
    with torch.inference_mode():
        sound = verdicts(model.network.references(outputs["control"], outputs["scores"]))[:, SOUND].exp()
    for (*_, kind), chance in zip(made, sound, strict=True):
        warned[kind].append(float(chance < 0.5))
    share = {kind: sum(flags) / len(flags) for kind, flags in warned.items()}
    assert share[ABSENT] > 0.95 and share[AMBIGUOUS] > 0.9 and share[SOUND] < 0.03


def test_what_if_brings_the_warning_and_takes_it_away(model):
    sound = model.ask(SEEN, "What color is the small sphere?")
    yellow = [thing.name for thing in sound.objects].index("small yellow metal sphere")
    absent = adaptviz.what_if(model, sound, [adaptviz.Remove(yellow)])
    assert "no “small sphere”" in absent.warnings[0]
    assert adaptviz.what_if(model, absent, [adaptviz.Reword(4, "large")]).warnings == []


@pytest.mark.parametrize("name", ["clevr-dact", "clevr-dact-joint"])
def test_recording_at_once_is_the_same_as_stepping(name):
    model = adaptviz.load(name)
    inputs = [SEEN, SEEN], [model.read("Is there a cube?"), model.read("What color is the cube left of it?")]
    at_once = model.run(list(zip(*inputs, strict=True)))
    with torch.inference_mode():  # as `run` is, or else PyTorch picks another kernel for the LSTM
        stepped = record(model, model.start(*inputs))
    torch.testing.assert_close(at_once, stepped, atol=1e-4, rtol=1e-4)
