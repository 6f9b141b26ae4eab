import copy
import json
import shutil
from dataclasses import replace

import pytest
import torch
from PIL import Image
from stand_in_hub import point_at, serving

import adaptviz
from adaptviz import InputError
from adaptviz.analysis.whatif import Cover, Reword
from adaptviz.core import checkpoint
from adaptviz.tasks import registry
from adaptviz.tasks.vlm import loading, maps, premises, question_text

VEHICLE = "What is the vehicle on the left called?"


def on_backbone(trained, source):
    card, weights = checkpoint.read(trained / "checkpoints" / "vlm-dact.safetensors")
    return registry.build(replace(card, config=card.config | {"backbone": str(source)}), weights)


def test_a_trace_has_words_a_map_and_whole_answers(tiny, photo):
    trace = tiny.ask(photo, VEHICLE)
    assert trace.words == VEHICLE.lower().rstrip("?").split()
    assert trace.word_attention.shape == (6, 8) and trace.image_attention.shape == (6, 4, 4)
    torch.testing.assert_close(trace.word_attention.sum(1), torch.ones(6))
    assert adaptviz.Trace.load(trace.to_bytes()).answer == trace.answer
    first = tiny.answer_class(trace, trace.answer)
    assert trace.answer.startswith(tiny.backbone.vocabulary.texts[first].strip().lower())


def test_only_tokens_that_were_whole_answers_go_unfinished(tiny):
    vocabulary = tiny.backbone.vocabulary
    whole = {vocabulary.texts[c] for c in tiny.exits.heads.whole.nonzero()[:, 0]}
    assert whole == {" yes", " no", " red", " blue"}  # and not " fire", of "fire truck"


@pytest.mark.parametrize("typed", ["what COLOUR is it", "What  color is it ?", "what color is it.\n"])
def test_the_way_a_question_is_typed_makes_no_difference(tiny, typed):
    assert tiny.read(typed).ids == tiny.read("What color is it?").ids


def test_the_prompts_own_marks_stay_text_in_a_question(tiny):
    assert not tiny.backbone.vocabulary.special & set(tiny.read("is <image> it <end_of_utterance>").ids)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("?!", "Type a question"),
        ("red " * 61, "61 words, over the limit of 60"),
        ("qz" * 200, "limit of 160"),
    ],
)
def test_a_question_past_a_limit_is_refused(tiny, photo, typed, cause):
    with pytest.raises(InputError, match=cause):
        tiny.ask(photo, typed)


def test_a_words_tokens_are_counted_as_that_word():
    spans = [(0, 2), (2, 6), (6, 9), (9, 13), (13, 14)]  # Is| the| sk|ater|?
    shares = question_text.word_shares(["is", "the", "skater"], spans)
    assert shares.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1], [0, 0, 0]]


def test_doubt_stands_beside_an_answer_under_the_threshold(tiny, photo):
    sure, unsure = copy.copy(tiny), copy.copy(tiny)
    sure.doubt, unsure.doubt = 0.0, 1.0
    trace = unsure.ask(photo, VEHICLE)
    (doubt,) = set(trace.warnings) - set(sure.ask(photo, VEHICLE).warnings)
    assert f"unsure: it gives “{trace.answer}”" in doubt
    assert "blank" in sure.ask(Image.new("RGB", (50, 50), "white"), VEHICLE).warnings[0]


@pytest.mark.parametrize(
    ("typed", "foreign"),
    [
        ("Isn't the man's T-shirt red, or are 2 of them?", []),
        ("What color is the brdi?", ["brdi"]),
        ("Welche Farbe?", ["welche", "farbe"]),
        ("鸟是什么颜色", ["鸟是什么颜色"]),
    ],
)
def test_words_that_are_not_english_are_named(tiny, photo, typed, foreign):
    assert tiny.read(typed).unknown == foreign
    if foreign:
        assert f"may have misread “{foreign[0]}”" in tiny.ask(photo, typed).warnings[0]


@pytest.mark.parametrize(
    ("question", "thing"),
    [
        ("What is the old man holding?", "old man"),
        ("What is the color of the dog's collar?", "dog"),
        ("What does the sign say?", "sign"),
        ("Is the small bird white or black?", "small bird"),
        ("Are these tall buildings on the left?", "tall buildings"),
        ("What is in the background of the photo?", None),
        ("What is this?", None),
        ("Is there a zebra?", None),
    ],
)
def test_the_thing_that_a_question_takes_for_granted(question, thing):
    assert premises.thing_asked_about(question_text.question_words(question)) == thing


def test_the_network_decides_whether_that_thing_is_absent(tiny, photo, monkeypatch):
    seen = tiny.see(photo)
    denial = float(tiny.denial(tiny.run([(seen, tiny.read(premises.question_about("vehicle")))])))
    for factor, warned in ((0.99, True), (1.01, False)):
        monkeypatch.setattr(premises, "ABSENT", factor * denial)
        assert any("any “vehicle”" in warning for warning in tiny.ask(seen, VEHICLE).warnings) == warned


def test_the_map_ignores_cells_that_every_question_attends_to(tiny):
    backbone, usual = tiny.backbone, torch.ones(1, 16)
    usual[0, 0] = 50
    attention = torch.zeros(1, 2, len(backbone.before) + 20)
    backbone.on_picture(attention)[:] = usual
    backbone.on_picture(attention)[0, 0, 6] += 3
    backbone.on_picture(attention)[0, 1, 9] += 30  # from a token that is not the question's
    shown = maps.picture_map(backbone, attention, torch.tensor([[True, False]]), usual)
    assert shown[0, 1, 2] > 0.99


def test_why_and_what_if(tiny, photo, monkeypatch):
    trace = tiny.ask(photo, "Is it red?")
    assert adaptviz.attribute(tiny, trace, pixels=True).pixels.abs().min() > 0
    assert not torch.equal(adaptviz.what_if(tiny, trace, [Cover(0, 0, 30, 40)]).logits, trace.logits)
    monkeypatch.setattr(tiny.backbone, "picture_tokens", None)  # words need no second look at the photo
    assert adaptviz.attribute(tiny, trace, "halting").words.shape == (6, 3)
    reworded = adaptviz.what_if(tiny, trace, [Reword(2, "blue")])
    assert torch.equal(reworded.logits, tiny.ask(tiny.recall(trace), "Is it blue?").logits)


def test_the_first_download_is_sized_reported_and_can_be_retried(trained, tiny, photo, monkeypatch, tmp_path):
    files = {f"tiny/vlm/{name}": (trained / "backbone" / name).read_bytes() for name in loading.FILES}
    with serving(files) as hub:
        point_at(hub, monkeypatch, tmp_path)
        model, shares = on_backbone(trained, "tiny/vlm"), []
        assert model.download_size() == sum(map(len, files.values())) and not hub.sent
        hub.refuse = True
        with pytest.raises(InputError, match=r"Cannot download tiny/vlm: .* try again"):
            model.ask(photo, VEHICLE)
        hub.refuse = False
        model.download(shares.append)
        assert shares == sorted(shares) and (shares[0], shares[-1], model.download_size()) == (0, 1, 0)
    assert torch.equal(model.ask(photo, VEHICLE).logits, tiny.ask(photo, VEHICLE).logits)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.safetensors", "cut", "damaged or cut short"),
        ("tokenizer.json", "{", "damaged or cut short"),
        ("config.json", json.dumps({"model_type": "gpt2"}), "not of the SmolVLM family"),
    ],
)
def test_a_wrong_backbone_is_named(trained, photo, tmp_path, file, content, cause):
    shutil.copytree(trained / "backbone", tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_text(content)
    with pytest.raises(InputError, match=cause):
        on_backbone(trained, tmp_path).see(photo)
