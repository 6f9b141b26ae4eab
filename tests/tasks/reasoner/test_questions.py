from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

import adaptviz
from adaptviz.halting.loop import record
from adaptviz.tasks.clevr.perception import true_perception

CLEAN = "What is the color of the cube that is not gray?"


@pytest.mark.parametrize(
    "typed",
    [
        "WHAT IS THE COLOR OF THE CUBE THAT IS NOT GRAY",
        "what’s the colour of  the “cube” that isn't grey",
        " What's the color of the\u00a0cube\tthat isn’t gray ??\n",
        "\ufeffＷhat is the co\u00adlor of the cube that's not gray.",
    ],
)
def test_spellings_read_as_the_clean_question(model, typed):
    assert replace(model.read(typed), text=CLEAN) == model.read(CLEAN)


@pytest.mark.parametrize(
    ("typo", "word"),
    [
        ("sylinder", "cylinder"),
        ("shpere", "sphere"),
        ("metalic", "metallic"),
        ("cbue", "cube"),
        ("smal", "small"),
    ],
)
def test_a_typo_is_read_as_the_near_word_and_shown(model, picture, typo, word):
    trace = model.ask(picture, f"Is there a {typo}{' thing' * (word in ('metallic', 'small'))}?")
    assert (trace.words[3], trace.warnings) == (word, [f"Read “{typo}” as “{word}”."])


def test_unknown_words_are_named(model, picture):
    (warning,) = model.ask(picture, "Is the dodecahedron happy?").warnings
    assert "“dodecahedron”, “happy”" in warning


@pytest.mark.parametrize("name", ["clevr-dact", "photo-dact"])
@pytest.mark.parametrize(
    "word", ["where", "parrot", "plate", "never", "mental", "house", "unmetallic", "3cubes"]
)
def test_a_real_word_is_named_and_never_rewritten(name, word):
    wording = adaptviz.load(name).read(f"Is there a {word}?")
    assert (wording.words[-1], wording.corrected) == (word, {})
    assert f"never learned “{word}”" in wording.warnings[0]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("cubes & spheres", "cubes and spheres"),
        ("red/blue and/or gray", "red or blue or gray"),
        ("the 2nd of 3 left-most **cubes**", "the second of three left most cubes"),
        ("the # of cubes - in total", "the number of cubes in total"),
    ],
)
def test_signs_and_digits_are_read_as_meant(model, typed, meant):
    wording = model.read(typed)
    assert (wording.words, wording.warnings) == (meant.split(), [])


@pytest.mark.parametrize("sign", ["2.5", "-1", "2-3", "1,000", "17", ">", "!=", "%", "+", "🔴"])
def test_other_signs_and_numbers_are_named(model, sign):
    assert model.read(f"Are there {sign} cubes?").unknown == [sign]


def test_short_real_words_are_not_taken_for_typos(model):
    assert model.read("Is the cat on the cone?").unknown == ["cat", "cone"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Type a question"),
        (" ?!… ", "Type a question"),
        ("red " * 61, "60 words"),
        ("x" * 10**6, "60 words"),
    ],
)
def test_refusals(model, text, cause):
    with pytest.raises(adaptviz.InputError, match=cause):
        model.read(text)


@pytest.mark.parametrize("name", ["clevr-dact", "clevr-gated-3", "clevr-dact-joint"])
def test_a_trace_is_the_same_alone_and_in_a_batch(name, scene):
    model = adaptviz.load(name)
    short, long = (
        model.read(text)
        for text in ("how many cubes", "is there a cube" + " left of the red ball" * 7 + " here")
    )
    few, many = true_perception(scene[:3]), true_perception(scene)
    alone, together = (
        record(model.network, model.start(*batch))
        for batch in (([few], [short]), ([few, many], [short, long]))
    )
    assert (len(short.ids), len(long.ids)) == (3, 40)
    assert_close(together["logits"][0], alone["logits"][0], atol=2e-3, rtol=1e-3)
    for attention in ("word_attention", "image_attention"):
        assert_close(together[attention][0, :, :3], alone[attention][0], atol=1e-4, rtol=0)
        assert not torch.any(together[attention][0, :, 3:])
