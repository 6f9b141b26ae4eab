import json
import shutil
from random import Random

import pytest
import torch

import adaptviz
from adaptviz import checkpoint
from adaptviz.tasks.clevr.lab import contest
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.reasoner.lab.pool import Pool, generate


@pytest.fixture
def train(run, tmp_path):
    def train(*arguments):
        code, _, err = run("train", *arguments, "--out", tmp_path / "out", "--accelerator", "cpu")
        assert code == 0, err
        return err

    return train


def changed_layers(folder, first, second):
    a, b = (checkpoint.read(folder / f"{name}.safetensors")[1] for name in (first, second))
    return {key.partition(".")[0] for key in a.keys() & b.keys() if not a[key].equal(b[key])}


def test_a_halting_model_is_made_from_nothing_and_only_once(train, tmp_path):
    train("clevr-dact", "--scale", "0.0003")
    model = adaptviz.load(tmp_path / "out" / "clevr-dact.safetensors")
    stages = [(stage["stage"], stage["hints"]) for stage in model.card.training]
    names = "base", "early", "longer", "settled", "wording", "wording-longer", "practice", "mac"
    hinted = [(f"clevr-{stage}", True) for stage in names]
    assert stages == [*hinted, ("clevr-dact", False)]
    assert (model.rule, model.network.max_steps) == (adaptviz.load().rule, 12)
    assert str(tmp_path) not in model.card.training[0]["command"]
    assert "Keeping" in train("clevr-dact")
    assert changed_layers(tmp_path / "out", "clevr-dact", "clevr-mac") == {"gate"}


def test_the_contest_trains_the_whole_network_and_its_seeds_share_nothing(train, tmp_path):
    train("clevr-act-joint-seed1", "clevr-no-hints-short", "--scale", "0.001")
    out = tmp_path / "out"
    stages = checkpoint.read(out / "clevr-act-joint-seed1.safetensors")[0].training
    assert [(stage["seed"], stage["hints"]) for stage in stages] == [(1, False)] * 5
    layers = {"gate", "embedding", "encoder", "phrasing", "request"}
    assert layers <= changed_layers(out, "clevr-act-joint-seed1", "clevr-no-hints-base-seed1")
    assert layers <= changed_layers(out, "clevr-no-hints-short", "clevr-no-hints-short-seed1")


def test_the_shipped_pair_had_the_same_budget_and_no_hints():
    dact, act = (adaptviz.load(f"clevr-{rule}-joint").card.training for rule in ("dact", "act"))
    assert [stage["examples"] for stage in dact] == [stage["examples"] for stage in act]
    assert [stage["updates"] for stage in dact] == [
        s.updates for s in (*contest.LINEAGE.values(), contest.JOINT)
    ]
    assert not any(stage["hints"] for stage in dact + act)


def test_the_phrasing_model_trains(train, tmp_path):
    (tmp_path / "out").mkdir()
    shutil.copy(checkpoint.SHIPPED / "clevr-mac.safetensors", tmp_path / "out" / "clevr-wording.safetensors")
    train("clevr-phrasing", "--scale", "0.005")
    card, _ = checkpoint.read(tmp_path / "out" / "clevr-phrasing.safetensors")
    assert "<noun>" in card.vocabulary and "cube" not in card.vocabulary
    assert card.training[0]["curve"][-1]["loss"] < card.training[0]["curve"][0]["loss"]


def test_a_pool_gives_each_question_its_own_scene_and_hints_only_if_asked(model):
    made = list(generate(CLEVR, Random(0), 40, 0.0))
    pool = Pool.of(CLEVR, model.card.vocabulary, made)
    for row in (0, 17, 39):
        (scene, question), batch = made[row], pool.take(torch.tensor([row]))
        assert batch["words"][0].tolist() == model.read(question.text).ids
        assert CLEVR.answers[batch["labels"][0]] == question.answer
        torch.testing.assert_close(
            batch["objects"][0], torch.from_numpy(CLEVR.features(scene)), atol=2e-3, rtol=0
        )
    assert set(pool.batch(0, 0, 4)) == {"words", "objects", "present", "labels"}
    assert "hints" in pool.batch(0, 0, 4, hints=True)


def test_the_detector_trains_on_renders_and_official_pictures(train, clevr_files, tmp_path):
    scenes = json.loads((clevr_files / "scenes.json").read_text())
    for thing in (o for scene in scenes["scenes"] for o in scene["objects"]):
        thing["pixel_coords"] = [240, 160, 10]
    (clevr_files / "scenes.json").write_text(json.dumps(scenes))
    train("clevr-detector", "--scale", "0.001", "--data", clevr_files)
    base, _, spoiled = checkpoint.read(tmp_path / "out" / "clevr-detector.safetensors")[0].training
    assert base["data"] == "12 rendered pictures and 4 official CLEVR pictures"
    assert base["curve"][-1]["loss"] < base["curve"][0]["loss"]
    assert {"upright", "tilt", "blur"} <= spoiled["curve"][0].keys() - base["curve"][0].keys()


def test_the_zoo_studies_rewrite_their_results(run, tmp_path):
    (tmp_path / "models").mkdir()
    names = ("clevr-dact", "clevr-dact-joint", "photo-dact")
    for name in names:
        shutil.copy(checkpoint.SHIPPED / f"{name}.safetensors", tmp_path / "models")
    flags = "--scale", "0.02", "--models", tmp_path / "models", "--out", tmp_path
    assert run("study", "clevr", "photo", "attention", *flags)[0] == 0
    results = tmp_path / "results"
    assert all(adaptviz.Evaluation.load(results / f"{name}.parquet").accuracy > 0.9 for name in names)
    assert json.loads((results / "attention.json").read_text())["models"]["clevr-dact"]["sets_found"] > 0.5
