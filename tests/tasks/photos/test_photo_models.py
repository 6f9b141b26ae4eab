"""What holds for the models on either network."""

import copy
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import torch
from PIL import Image
from replaying import assert_replaying_equals_asking
from stand_in_hub import point_at, serving

import adaptviz
from adaptviz import Cover, InputError, Reword, checkpoint
from adaptviz.tasks import registry
from adaptviz.tasks.photos import questions

VEHICLE = "What is the vehicle on the left called?"


def file_of(model, rule="dact"):
    return Path(model.base.name).parent / "checkpoints" / f"{model.name.replace('dact', rule)}.safetensors"


def on_base(model, **changes):
    card, weights = checkpoint.read(file_of(model))
    return registry.build(replace(card, pretrained=card.pretrained | changes), weights)


def test_every_step_has_words_a_map_and_a_whole_answer(tiny, photo):
    trace = tiny.ask(photo, VEHICLE)
    assert trace.words == VEHICLE.lower().rstrip("?").split()
    assert trace.word_attention.shape == (4, 8) and trace.image_attention.shape == (4, 4, 4)
    torch.testing.assert_close(trace.word_attention.sum(1), torch.ones(4))
    assert {trace.answers[i] for i in trace.measures["guess"][:-1]} <= set(tiny.classes.listed)
    logits = tiny.run([(tiny.recall(trace), tiny.read(VEHICLE))])["logits"][0, -1]
    last = trace.replace(rule=adaptviz.Fixed())
    assert logits.softmax(0)[tiny.answer_class(last, last.answer)] == pytest.approx(last.confidence, abs=1e-5)


def test_a_question_gives_the_same_alone_and_beside_a_longer_one(tiny, photo):
    short, long = ((tiny.see(photo), tiny.read(question)) for question in ("Is it red?", VEHICLE))
    alone, together = tiny.run([short]), tiny.run([short, long])
    together["word_attention"] = together["word_attention"][..., :3]
    torch.testing.assert_close(
        alone, {name: rows[:1] for name, rows in together.items()}, atol=1e-3, rtol=1e-3
    )


def test_the_way_a_question_is_typed_makes_no_difference(tiny):
    for typed in ("what COLOUR is it", "What  color is it ?", "what color is it.\n"):
        assert tiny.read(typed).ids == tiny.read("What color is it?").ids


def test_the_networks_own_marks_stay_text_in_a_question(tiny):
    marks = set(tiny.backbone.tokenizer.added_tokens_decoder) - {tiny.backbone.tokenizer.unk_token_id}
    assert not marks & set(tiny.read("is <image> it [SEP] <end_of_utterance> red").ids[1:-1])


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("?!", "Type a question"),
        ("red " * 61, "61 words, over the limit of 60"),
        ("a," * 200, "limit of 160"),
    ],
)
def test_a_question_past_a_limit_is_refused(blip, photo, typed, cause):
    with pytest.raises(InputError, match=cause):
        blip.ask(photo, typed)


def test_the_doubt_is_about_the_answer_at_the_stop_under_any_rule(tiny, photo):
    model = copy.copy(tiny)
    confidences = sorted(model.ask(photo, "Is it red?").measures["confidence"].tolist())
    model.doubt = (confidences[0] + confidences[-1]) / 2
    rules = [adaptviz.Fixed(threshold=n) for n in (1, 2, 3, 4)] + [adaptviz.Patience()]
    traces = assert_replaying_equals_asking(model, photo, "Is it red?", rules)
    assert {bool(trace.warnings) for trace in traces} == {True, False}
    for trace in traces:
        assert [f"“{trace.answer}”" in doubt for doubt in trace.warnings] == [True] * (
            trace.confidence < model.doubt
        )


def test_a_blank_picture_and_a_foreign_word_are_named(blip):
    blank, foreign = blip.ask(Image.new("RGB", (50, 50), "white"), "Is it rojo?").warnings[:2]
    assert "blank" in blank and "may have misread “rojo”" in foreign


def test_the_network_decides_whether_a_thing_is_absent(tiny, photo):
    model, seen = copy.copy(tiny), tiny.see(photo)
    logits = model.run([(seen, model.read(questions.question_about("vehicle")))])["logits"][0, -1]
    no, yes = logits.softmax(0)[[model.classes.listed.index("no"), model.classes.listed.index("yes")]]
    for factor, warned in ((0.99, True), (1.01, False)):
        model.absent = factor * no / (no + yes)
        assert any("any “vehicle”" in doubt for doubt in model.ask(seen, VEHICLE).warnings) == warned


def test_blip_suggests_no_question_that_it_doubts(blip, photo):
    model, seen = copy.copy(blip), blip.see(photo)
    model.doubt, model.absent = 0, 2
    confidence = {question: model.ask(seen, question).confidence for question in model.suggest(seen)}
    model.doubt = (min(confidence.values()) + max(confidence.values())) / 2
    sure = [question for question, chance in confidence.items() if chance > model.doubt]
    assert model.suggest(seen) == sure and 0 < len(sure) < len(confidence)


def test_why_and_what_if(blip, photo, monkeypatch):
    trace = blip.ask(photo, "Is it red?")
    assert adaptviz.attribute(blip, trace, pixels=True).pixels.abs().min() > 0
    assert not torch.equal(adaptviz.what_if(blip, trace, [Cover(0, 0, 30, 40)]).logits, trace.logits)
    monkeypatch.setattr(blip.backbone, "encode", None)  # words need no second look at the photo
    assert adaptviz.attribute(blip, trace, "halting").words.shape == (4, 3)
    reworded = adaptviz.what_if(blip, trace, [Reword(2, "blue")])
    assert torch.equal(reworded.logits, blip.ask(blip.recall(trace), "Is it blue?").logits)


def test_no_layer_runs_after_the_stop(blip, gqa, monkeypatch):
    ran, block = set(), blip.adapter.block
    monkeypatch.setattr(blip.adapter, "block", lambda state, n: ran.add(n) or block(state, n))
    assert set(blip.with_rule(adaptviz.Fixed(threshold=2)).predict(gqa).steps) == {2} and ran == {1, 2}


def test_a_study_stores_ids_and_the_stops_of_the_real_models(tiny, gqa, photo, run, monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)  # without bfloat16 the two are exactly equal
    prefix = tiny.name.removesuffix("-dact")
    assert run("study", prefix, "--data", gqa, "--models", file_of(tiny).parent, "--out", tmp_path)[0] == 0
    for rule in ("act", "pondernet", "act-0"):
        stored = adaptviz.Evaluation.load(tmp_path / "results" / f"{prefix}-{rule}.parquet")
        model = adaptviz.load(file_of(tiny, rule))
        got, trace = model.predict(gqa), model.ask(photo, VEHICLE)
        assert (stored.table["steps"].tolist(), stored.table["prediction"].tolist()) == (
            got.steps,
            got.answers,
        )
        assert (trace.steps, trace.answer) == (got.steps[2], got.answers[2])
        assert stored.table["question"].isna().all() and not stored.has_traces and stored.mean_cost > 0
        assert (
            stored.details["series"] == model.name and stored.details["weights"] == model.details()["weights"]
        )
    row = stored.table.iloc[4].to_dict()
    assert (row["scene"], tiny.reopen(row, gqa).question) == ("7004", "Is it red?")
    with pytest.raises(InputError, match="not part of adaptviz"):
        tiny.reopen(row)
    with pytest.raises(InputError, match="has no question 1"):
        tiny.reopen(row | {"scene": "1"}, gqa)


def test_training_again_runs_no_layer(blip, gqa, run, monkeypatch, tmp_path):
    monkeypatch.setattr(type(blip.backbone), "layer", None)
    base = Path(blip.base.name)
    places = ["--data", gqa, "--backbone", base, "--runs", base.parent, "--out", tmp_path, "--scale", 0.01]
    assert run("train", "blip-dact", "--cost", 0.5, *places)[0] == 0
    assert adaptviz.load(tmp_path / "blip-dact.safetensors").rule == adaptviz.DACT(cost=0.5)


@pytest.mark.parametrize("name", ["blip-full", "vlm-full"])
def test_training_needs_enough_photos(name, gqa, refused, tmp_path):
    assert "--data" in refused("train", name, "--out", tmp_path)
    few = dict(list(json.loads((gqa / "questions.json").read_text()).items())[:9])
    (tmp_path / "questions.json").write_text(json.dumps(few))
    assert "6 photos or more, not 3" in refused("train", name, "--data", tmp_path, "--out", tmp_path)


def test_the_download_is_sized_pinned_and_needed_once(blip, photo, monkeypatch, tmp_path):
    files = {f"tiny/blip/{name}": Path(blip.base.name, name).read_bytes() for name in blip.base.files}
    with serving(files) as hub:
        point_at(hub, monkeypatch, tmp_path)
        model, shares = on_base(blip, name="tiny/blip", revision=hub.commit), []
        hub.publish(dict.fromkeys(files, b"newer"))
        assert model.download_size() == sum(map(len, files.values())) and not hub.sent
        model.download(shares.append)
        assert shares == sorted(shares) and shares[-1] == 1
    assert model.download_size() == 0
    assert torch.equal(model.ask(photo, VEHICLE).logits, blip.ask(photo, VEHICLE).logits)


def test_exits_refuse_other_weights_and_other_networks(tiny, photo, tmp_path):
    shutil.copytree(tiny.base.name, tmp_path, dirs_exist_ok=True)
    weights = safetensors.torch.load_file(Path(tiny.base.name, "model.safetensors"))
    safetensors.torch.save_file({key: 1.01 * w for key, w in weights.items()}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="fitted on other weights"):
        on_base(tiny, name=str(tmp_path)).see(photo)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(InputError, match="is a gpt2 model, and not of the"):
        on_base(tiny, name=str(tmp_path)).see(photo)
