import copy
import json

import pytest
import torch

import adaptviz
from adaptviz import InputError
from adaptviz.tasks.vlm import gqa_folder, stopping
from adaptviz.tasks.vlm.settings import doubt_threshold


@pytest.fixture(scope="module")
def few(trained, tmp_path_factory):
    """A GQA folder with three of the photos."""
    folder = tmp_path_factory.mktemp("gqa")
    questions = json.loads((trained / "gqa" / "questions.json").read_text())
    (folder / "questions.json").write_text(json.dumps(dict(list(questions.items())[:9])))
    (folder / "images").symlink_to(trained / "gqa" / "images")
    return folder


def evaluated(model, folder, **options):
    return adaptviz.evaluate(model, folder / "questions.json", images=folder / "images", **options)


@pytest.mark.parametrize("name", ["vlm-dact", "vlm-act", "vlm-pondernet"])
def test_really_stopping_gives_the_answers_and_stops_of_ask(trained, few, photo, name):
    model = adaptviz.load(trained / "checkpoints" / f"{name}.safetensors")
    stopped, recorded = evaluated(model, few, replayable=False), evaluated(model, few)
    assert stopped.table[["steps", "prediction"]].equals(recorded.table[["steps", "prediction"]])
    assert stopped.details["mean_layers"] == recorded.details["mean_layers"]
    for row in stopped.table[:3].itertuples():
        trace = model.ask(photo, row.question)
        assert (trace.answer, trace.steps) == (row.prediction, row.steps)


@pytest.mark.parametrize(("whole", "steps_run"), [(True, [1]), (False, [1, 2, 3, 4, 5, 6])])
def test_layers_after_the_stop_run_only_to_finish_an_answer(tiny, photo, monkeypatch, whole, steps_run):
    model, seen, ran, step = copy.copy(tiny), tiny.see(photo), [], tiny.backbone.step
    model.exits, model.rule = copy.deepcopy(tiny.exits), adaptviz.Confidence(threshold=1e-6)
    model.exits.heads.whole[:] = whole
    monkeypatch.setattr(tiny.backbone, "step", lambda n, *rest: ran.append(n) or step(n, *rest))
    words = model.read("Is it red?")
    (stop,) = stopping.stop_early(model, seen, [words])
    assert (stop.step, ran) == (1, steps_run)
    layers = stop.layers(tiny.backbone, words)
    assert layers == 2 if whole else layers > 12


def test_a_study_stores_ids_and_reopens_from_the_users_folder(trained, few, tiny, run, tmp_path):
    assert run("study", "vlm", "--data", few, "--models", trained / "checkpoints", "--out", tmp_path)[0] == 0
    for name in ("vlm-dact", "vlm-confidence"):
        stored = adaptviz.Evaluation.load(tmp_path / "results" / f"{name}.parquet")
        direct = evaluated(adaptviz.load(tmp_path / f"{name}.safetensors"), few, replayable=False)
        assert stored.table[["steps", "prediction"]].equals(direct.table[["steps", "prediction"]])
        assert stored.table["question"].isna().all() and not stored.has_traces
    row = stored.table.iloc[4].to_dict()
    assert gqa_folder.question_texts(few)[row["scene"]] == "Is it red?" and stored.mean_cost > 0
    assert (row["scene"], tiny.reopen(row, few).question) == ("7004", "Is it red?")
    with pytest.raises(InputError, match="not part of adaptviz"):
        tiny.reopen(row)
    with pytest.raises(InputError, match="has no question 1"):
        tiny.reopen(row | {"scene": "1"}, few)


def test_training_again_runs_no_layer(trained, tiny, run, monkeypatch, tmp_path):
    from adaptviz.tasks.vlm import train

    train._data.cache_clear()
    monkeypatch.setattr(tiny.backbone, "step", None)
    places = [
        "--data",
        trained / "gqa",
        "--backbone",
        trained / "backbone",
        "--runs",
        trained,
        "--out",
        tmp_path,
    ]
    assert run("train", "vlm-dact", "--cost", 0.5, *places)[0] == 0
    assert adaptviz.load(tmp_path / "vlm-dact.safetensors").rule == adaptviz.DACT(cost=0.5)


def test_training_needs_enough_photos(trained, few, refused, tmp_path):
    assert "--data" in refused("train", "vlm-full", "--out", tmp_path)
    assert "6 photos or more, not 3" in refused("train", "vlm-full", "--data", few, "--out", tmp_path)


def test_the_doubt_threshold_is_where_half_the_answers_are_right():
    generator = torch.Generator().manual_seed(0)
    confidence = torch.rand(20_000, generator=generator)
    right = torch.rand(20_000, generator=generator) < (8 * (confidence - 0.7)).sigmoid()
    assert doubt_threshold(confidence, right) == pytest.approx(0.7, abs=0.02)
