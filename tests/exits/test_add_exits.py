import json
import shutil
from dataclasses import replace

import pytest
import torch
from replaying import assert_replaying_equals_asking
from stand_in_hub import point_at, serving
from tiny_classifiers import (
    picture_classifier,
    pictures,
    processor,
    save_text_classifier,
    text_classifier,
    texts,
    word_pieces,
)
from tokenizers import normalizers
from torch import nn

import adaptviz
from adaptviz import ACT, DACT, Confidence, Fixed, InputError, Patience, PonderNet
from adaptviz.cli import main
from adaptviz.exits import Report, load_exits
from adaptviz.exits.speed import Turn, speedup

FITTED, NEW = texts(240), texts(40, seed=1)
STOPPING = Confidence(threshold=0.8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    save_text_classifier(folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return adaptviz.add_exits(f"hf:{folder}", FITTED, STOPPING, progress=False)


def own_logits(folder, given):
    from transformers import AutoModelForSequenceClassification

    network = AutoModelForSequenceClassification.from_pretrained(folder)
    return network(**word_pieces()(given, padding=True, return_tensors="pt")).logits.detach()


def test_the_last_step_is_the_networks_own_output_under_its_own_names(model, folder):
    trace = model.ask(question="the films, is not good")
    assert torch.equal(trace.logits[-1], own_logits(folder, [trace.question])[0])
    assert trace.answers == ["NEGATIVE", "POSITIVE"] and trace.max_steps == 4
    assert trace.words == ["the", "films,", "is", "not", "good"] and trace.word_attention.shape == (4, 5)


def test_exits_learn_the_networks_answers_with_no_labels(model, folder):
    own = [model.answers[number] for number in own_logits(folder, NEW).argmax(1)]
    third = model.with_rule(Fixed(threshold=3)).predict(NEW).answers
    assert 10 < own.count("POSITIVE") < 30 and sum(a == b for a, b in zip(own, third, strict=True)) >= 33
    assert model.report.accuracy is None and model.report.agreement_by_block[-1] == 1


@pytest.mark.parametrize(
    "rule", [STOPPING, Patience(), DACT(cost=0.2), ACT(cost=0.2), PonderNet(prior=0.5)], ids=str
)
def test_predict_is_what_ask_replays_under_every_rule(model, rule):
    model = model.with_rule(rule)
    got, traces = model.predict(NEW[:20], batch_size=7), [model.ask(question=text) for text in NEW[:20]]
    assert got.answers == [trace.answer for trace in traces] and got.steps == [
        trace.steps for trace in traces
    ]
    assert got.probabilities == [pytest.approx(trace.probabilities, abs=1e-4) for trace in traces]
    assert min(got.steps) < 4


def test_replaying_equals_asking(model):
    assert_replaying_equals_asking(model.with_gates(DACT(cost=0.2)), None, NEW[0])


def test_a_block_gets_only_the_texts_that_go_on_and_only_their_padding(model):
    shapes, blocks, model = [], model.adapter.blocks, model.with_rule(Confidence(threshold=0.999))
    last = blocks.network.get_submodule(blocks.names[-1])
    steps = dict(zip(NEW, model.predict(NEW).steps, strict=True))
    early = max((text for text in NEW if steps[text] < 4), key=len)
    late = min((text for text in NEW if steps[text] == 4), key=len)
    with last.register_forward_hook(lambda _, given, __: shapes.append(given[0].shape[:2])):
        model.predict([early, late])
    tokens = [len(word_pieces()(text).input_ids) for text in (early, late)]
    assert shapes == [(1, tokens[1])] and tokens[0] > tokens[1]


def test_a_higher_cost_stops_sooner_on_the_same_pass(model):
    cheap, dear = (sum(model.with_gates(DACT(cost=cost)).predict(NEW).steps) for cost in (0.01, 1.0))
    assert dear < 0.8 * cheap


def test_it_is_an_ordinary_model(model):
    result = adaptviz.evaluate(model, data=texts(120, seed=2))
    assert result.replay(adaptviz.calibrate(result, Confidence, risk=0.1)).mean_steps < 4
    assert isinstance(adaptviz.diagnose(result), list) and 0 < adaptviz.savings(result).saved < 1
    trace = result.trace(3)
    assert adaptviz.attribute(model, trace).words.shape == (4, len(trace.words))
    assert adaptviz.what_if(model, trace, [adaptviz.Reword(0, "dull")]).words[0] == "dull"


def test_a_text_that_is_too_long_is_cut_with_a_warning(model):
    trace = model.ask(question="good " * 100)
    assert len(trace.words) == 30 and "first 32 tokens" in trace.warnings[0]
    assert not model.ask(question="good " * 30).warnings


def test_a_text_of_which_the_tokenizer_keeps_nothing_is_answered():
    tokenizer = word_pieces()
    tokenizer.backend_tokenizer.normalizer = normalizers.BertNormalizer()
    model = adaptviz.add_exits(text_classifier(), FITTED[:12], Fixed(), tokenizer=tokenizer, progress=False)
    assert model.ask(question="\u200b").answer == model.predict(["\u200b"]).answers[0]


def test_a_saved_file_keeps_the_rule_and_the_gates_and_refuses_other_weights(tmp_path):
    save_text_classifier(tmp_path / "network")
    fitted = adaptviz.add_exits(tmp_path / "network", FITTED[:60], DACT(cost=0.2), progress=False)
    file = tmp_path / "fast.safetensors"
    fitted.with_rule(STOPPING).save(file)
    again = adaptviz.load(file)
    assert again.predict(NEW) == fitted.with_rule(STOPPING).predict(NEW) and again.report == fitted.report
    assert again.with_rule(DACT(cost=0.2)).predict(NEW) == fitted.predict(NEW)
    with pytest.raises(InputError, match="would overwrite a file of"):
        again.save(tmp_path / "network" / "model.safetensors")
    shutil.move(tmp_path / "network", tmp_path / "moved")
    with pytest.raises(InputError, match="which is not there"):
        adaptviz.load(file)
    assert load_exits(file, tmp_path / "moved").predict(NEW) == again.predict(NEW)
    save_text_classifier(tmp_path / "network", seed=1)
    with pytest.raises(InputError, match="fitted on other weights"):
        adaptviz.load(file)


def test_a_file_is_pinned_to_its_revision_and_downloads_only_when_asked(folder, tmp_path, monkeypatch):
    files = {f"some/tiny/{path.name}": path.read_bytes() for path in folder.iterdir()}
    with serving(files) as hub:
        point_at(hub, monkeypatch, tmp_path / "cache")
        fitted = adaptviz.add_exits("hf:some/tiny", FITTED[:20], Fixed(), progress=False)
        fitted.save(tmp_path / "fast.safetensors")
        hub.publish(files | {"some/tiny/model.safetensors": b"others"})
        point_at(hub, monkeypatch, tmp_path / "another machine")
        again = adaptviz.load(tmp_path / "fast.safetensors")
        assert again.card.pretrained["revision"] == "1" * 40
        assert again.download_size() > len(files["some/tiny/model.safetensors"])
        assert again.predict(NEW) == fitted.predict(NEW)


@pytest.mark.parametrize(
    ("changes", "data", "cause"),
    [
        ({"architectures": ["BertForMaskedLM"]}, FITTED, "is a BertForMaskedLM, not a classifier"),
        ({"problem_type": "multi_label_classification"}, FITTED, "several labels at once"),
        ({}, FITTED[:3], "at least 8 different examples, and there are 3"),
        ({}, "no such.csv", "There is no file"),
    ],
)
def test_what_cannot_work_is_refused_before_the_download(folder, tmp_path, monkeypatch, changes, data, cause):
    config = json.loads((folder / "config.json").read_text()) | changes
    with serving({"some/tiny/config.json": json.dumps(config).encode()}) as hub:
        point_at(hub, monkeypatch, tmp_path)
        with pytest.raises(InputError, match=cause):
            adaptviz.add_exits("hf:some/tiny", data)


def test_a_loaded_model_gives_the_same_and_is_left_as_it_was(model, folder):
    from transformers import AutoModelForSequenceClassification

    network = AutoModelForSequenceClassification.from_pretrained(folder).train()
    assert adaptviz.add_exits(network, FITTED, STOPPING, progress=False).predict(NEW) == model.predict(NEW)
    assert network.training and all(weight.requires_grad for weight in network.parameters())
    with pytest.raises(InputError, match="Give the tokenizer="):
        adaptviz.add_exits(text_classifier(), FITTED)


def test_labels_reach_the_report_and_others_are_named(folder):
    own = own_logits(folder, FITTED[:30]).argmax(1)
    assert (
        adaptviz.add_exits(folder, FITTED[:30], Fixed(), labels=1 - own, progress=False).report.accuracy == 0
    )
    with pytest.warns(UserWarning, match="Labels such as 'happy' are not among"):
        adaptviz.add_exits(folder, FITTED[:30], Fixed(), labels=["happy"] * 30, progress=False)


def test_a_picture_classifier_shows_its_patches():
    given = [*pictures(12), *pictures(4, size=(64, 32))]
    model = adaptviz.add_exits(
        picture_classifier(), given, STOPPING, processor=processor(crop=True), progress=False
    )
    trace, got = model.ask(given[-1]), model.predict(given)
    assert trace.image_attention.shape == (4, 4, 8) and trace.answers == ["cat", "dog", "eel"]
    assert (got.answers[-1], got.steps[-1]) == (trace.answer, trace.steps)


def plain_module(seed=0, classes=3):
    torch.manual_seed(seed)
    blocks = nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.Tanh()) for _ in range(3)))
    head = nn.Linear(8, classes, bias=False)
    return nn.Sequential(nn.Linear(5, 8), blocks, head).eval()


def test_a_plain_module_takes_tensors_and_is_needed_to_open_its_file(tmp_path):
    network, x = plain_module(), 3 * torch.randn(200, 5)
    model = adaptviz.add_exits(network, x, blocks=network[1], answers=list("abc"), progress=False)
    assert torch.allclose(model.ask(x[0]).logits[-1], network(x[0]), atol=1e-6) and model.max_steps == 3
    assert model.report.agreement >= 0.98 and model.report.mean_steps < 2.5
    model.save(tmp_path / "exits.safetensors")
    assert load_exits(tmp_path / "exits.safetensors", network).predict(x) == model.predict(x)
    with pytest.raises(InputError, match="load_exits"):
        adaptviz.load(tmp_path / "exits.safetensors")
    with pytest.raises(InputError, match="other weights than this Sequential"):
        load_exits(tmp_path / "exits.safetensors", plain_module(seed=1))


def test_blocks_that_do_not_have_the_examples_first_are_refused():
    class TimeFirst(nn.Sequential):
        def forward(self, x):
            return super().forward(x.transpose(0, 1)).mean(0)

    with pytest.raises(InputError, match="examples as their first axis"):
        adaptviz.add_exits(TimeFirst(nn.Linear(3, 3), nn.Linear(3, 3)), torch.randn(20, 5, 3), progress=False)


def test_exits_that_only_memorise_are_said_not_to_help():
    torch.manual_seed(0)
    layers = [nn.Sequential(nn.Linear(64, 64), nn.Softshrink(), nn.LayerNorm(64)) for _ in range(4)]
    for layer in layers:
        nn.init.zeros_(layer[0].bias)
    network = nn.Sequential(*layers, nn.Linear(64, 100))
    report = adaptviz.add_exits(network, torch.randn(60, 64), blocks=layers, progress=False).report
    assert not report.helps and report.speedup is None and report.mean_steps > 3.8
    assert "do not help" in str(report) and "before block 4 of 4" in str(report)
    assert "60 examples are few for 100 classes" in str(report)


def test_a_report_shows_no_saving_that_the_clock_does_not():
    figures = {"agreement_by_block": [0.95, 1.0], "mean_steps": 1.1, "agreement": 0.99, "timed": 9}
    report = Report(
        rule="", data="", examples=500, available=500, classes=2, speedup=1.6, speedup_low=1.4, **figures
    )
    assert report.helps and "1.60 times as fast" in str(report)
    for slow in (replace(report, speedup=0.7, speedup_low=0.6), replace(report, speedup_low=0.9)):
        assert not slow.helps and "the clock shows no clear gain" in str(slow) and "as fast" not in str(slow)
    assert "changes 30.0% of the answers" in str(replace(report, agreement=0.7))


def test_a_speed_up_is_the_ratio_of_the_sums_and_its_interval_widens_with_noise():
    assert speedup([Turn(1, 2, None, None), Turn(3, 6, None, None)] * 4) == (2, 2, 2)
    ratio, low, high = speedup([Turn(1, 6, None, None), Turn(3, 2, None, None)] * 4)
    assert ratio == 2 and low < 1 and high > 4


def test_speed_is_measured_beside_the_plain_network_on_the_same_batches(model):
    shapes, network = [], model.adapter.blocks.network
    with network.register_forward_hook(lambda _, __, out: shapes.append(len(out.logits))):
        speed = adaptviz.measure_speed(
            model.with_rule(Fixed(threshold=1)),
            [*(f"{text} ," for text in NEW[:14]), *FITTED[:2]],
            batch_size=2,
        )
    assert shapes == [2] * 9  # one to warm up; stopping never reaches the network's end
    assert (speed.examples, speed.mean_steps, speed.fitted) == (16, 1, 2) and "flatters" in str(speed)
    assert speed.speedup == pytest.approx(speed.plain_seconds / speed.seconds)


def test_any_model_is_timed_beside_all_its_steps():
    def step(x, n):
        return x, {"logits": x * n}

    wrapped = adaptviz.wrap(lambda x: x, step, steps=5, takes="array", rule=Fixed(threshold=2))
    speed = adaptviz.measure_speed(wrapped, torch.randn(6, 3), batch_size=4)
    assert (speed.examples, speed.mean_steps, speed.agreement, speed.baseline) == (
        6,
        2,
        1,
        "running every step",
    )


def test_the_commands_go_from_a_csv_file_to_a_measured_speed(folder, tmp_path, capsys):
    for name, given in (("tune", FITTED[:80]), ("other", texts(60, seed=2))):
        (tmp_path / f"{name}.csv").write_text("text,label\n" + "".join(f'"{text}",1\n' for text in given))
    tune, other, file = (str(tmp_path / name) for name in ("tune.csv", "other.csv", "fast.safetensors"))
    add = ["add-exits", f"hf:{folder}", "--data", tune, "-o", file]
    assert main([*add, "--rule", "dact", "--cost", "0.03"]) == 0
    assert adaptviz.load(file).rule == DACT(cost=0.03) and "Mean blocks" in capsys.readouterr().out
    assert main([*add, "--calibrate", other, "--risk", "0.2", "--json"]) == 0
    assert (
        json.loads(capsys.readouterr().out)["calibration"]["threshold"] == adaptviz.load(file).rule.threshold
    )
    assert main(["speed", "--model", file, "--data", other, "--batch-size", "8", "--json"]) == 0
    speed = json.loads(capsys.readouterr().out)
    assert (
        speed["examples"] == 60 and speed["low"] < speed["speedup"] < speed["high"] and speed["accuracy"] > 0
    )
    for flags in (
        ["--cost", "1"],
        ["--calibrate", tune],
        ["--calibrate", other],  # too few for a risk of 3%
        ["--risk", "0.1"],
        ["-o", str(folder / "model.safetensors")],
    ):
        assert main([*add, *flags]) == 2 and capsys.readouterr().err.count("\n") == 1
