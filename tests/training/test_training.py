import json
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
import torch
from conftest import write_mnist
from safetensors.torch import save_file

import adaptviz
from adaptviz.core import checkpoint
from adaptviz.tasks.registry import recipes


@pytest.fixture
def train(run, tmp_path):
    def train(*arguments):
        code, _, err = run("train", *arguments, "--out", tmp_path / "out", "--accelerator", "cpu")
        assert code == 0, err
        return err

    return train


def test_every_shipped_model_has_a_recipe():
    assert set(checkpoint.shipped_names()) <= set(recipes()[0])


def test_digit_networks_train_and_are_studied(train, run, tmp_path):
    folder = write_mnist(tmp_path / "mnist")
    train("mnist-pondernet", "mnist-tutorial-control", "--data", folder)
    assert (
        run("study", "digits", "--data", folder, "--models", tmp_path / "out", "--out", tmp_path / "folders")[
            0
        ]
        == 0
    )
    study = json.loads((tmp_path / "folders" / "results" / "digits.json").read_text())
    assert set(study["models"]) == {"mnist-pondernet", "mnist-tutorial-control"}
    assert study["models"]["mnist-tutorial-control"]["prior_mean"] == pytest.approx(4.7667, abs=1e-3)


@pytest.mark.parametrize(("name", "scale"), [("mnist-checker", 0.01), ("mnist-ink", 0.004)])
def test_the_networks_that_find_and_check_a_digit_train(train, tmp_path, name, scale):
    train(name, "--scale", scale, "--data", write_mnist(tmp_path / "mnist"))
    (record,) = checkpoint.read(tmp_path / "out" / f"{name}.safetensors")[0].training
    assert record["curve"][-1]["loss"] < record["curve"][0]["loss"]


@pytest.fixture
def gqa(tmp_path):
    """GQA as it unpacks, with 6 pictures in two feature files."""
    (objects := tmp_path / "gqa" / "allImages" / "objects").mkdir(parents=True)
    (questions := tmp_path / "gqa" / "questions1.2").mkdir()
    rng, index, entries = np.random.default_rng(0), {}, {}
    for part in range(2):
        with h5py.File(objects / f"gqa_objects_{part}.h5", "w") as file:
            file["features"], file["bboxes"] = (
                rng.random((3, 100, 2048), np.float32),
                np.zeros((3, 100, 4), np.float32),
            )
        index |= {
            f"n{3 * part + i}": {"width": 500, "height": 333, "objectsNum": 5 + i, "idx": i, "file": part}
            for i in range(3)
        }
    for i in range(12):
        kind, text, answer = [
            ("verify", "Isn't there a dog?", "yes"),
            ("query", "What's the man holding?", "kite"),
        ][i % 2]
        entries[f"0{i}"] = {
            "imageId": f"n{i % 6}",
            "question": text,
            "answer": answer,
            "types": {"structural": kind, "semantic": "obj", "detailed": f"{kind}Obj"},
            "semantic": [{}] * (2 + i % 2),
        }
    (objects / "gqa_objects_info.json").write_text(json.dumps(index))
    (questions / "train_balanced_questions.json").write_text(json.dumps(entries))
    return tmp_path / "gqa"


def test_the_papers_gqa_recipe_across_two_processes(gqa, tmp_path):
    command = [
        sys.executable,
        "-m",
        "adaptviz",
        "train",
        "paper-gqa-dact",
        "--data",
        gqa,
        "--out",
        tmp_path / "out",
        "--width",
        "16",
        "--devices",
        "2",
        "--accelerator",
        "cpu",
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, check=False)
    assert done.returncode == 0, done.stderr
    model = adaptviz.load(tmp_path / "out" / "paper-gqa-dact.safetensors")
    record = model.card.training[-1]
    assert (record["examples"], record["averaging"], model.network.max_steps) == (30 * 12 * 2, 0.999, 4)
    assert record["curve"][-1]["loss"] < record["curve"][0]["loss"]
    result = adaptviz.evaluate(model, next(gqa.rglob("train_*.json")), images=gqa / "allImages" / "objects")
    assert result.families()[["family", "group", "questions"]].to_numpy().tolist() == [
        ["queryObj", "query", 6],
        ["verifyObj", "verify", 6],
    ]


def test_the_gated_mac_starts_from_the_trained_one(train, gqa, tmp_path):
    train("paper-gqa-gated", "--data", gqa, "--width", "8", "--scale", "0.1")
    (_, mac), (card, gated) = (
        checkpoint.read(tmp_path / "out" / f"paper-gqa-{n}.safetensors") for n in ("mac", "gated")
    )
    assert [(stage["stage"], stage["updates"]) for stage in card.training] == [
        ("paper-gqa-mac", 2),
        ("paper-gqa-gated", 3),
    ]
    assert card.config["memory_gate"] and gated["gate.bias"].item() == pytest.approx(1, abs=0.01)
    assert (gated["write.weight"] - mac["write.weight"]).abs().max() < 0.01


def test_another_cost_is_a_new_run_and_loses_nothing(train, refused, gqa, tmp_path):
    flags = "paper-gqa-act", "--data", gqa, "--width", "8", "--scale", "0.1", "--save-every", "1e-9", "--cost"
    train(*flags, "0.1")
    said = train(*flags, "5")
    assert "trained with --cost 0.1" in said and "Resuming" not in said
    new, old = (
        adaptviz.load(tmp_path / "out" / "paper-gqa-act.safetensors"),
        adaptviz.load(*tmp_path.glob("replaced/*")),
    )
    assert (new.rule.cost, old.rule.cost) == (5, 0.1)
    assert new.card.training[-1]["curve"][0]["loss"] > 2 * old.card.training[-1]["curve"][0]["loss"]
    assert "Keeping" in train(*flags, "5")
    assert "--cost does not apply" in refused("train", "mnist-dact", "--cost", "1")


def test_the_papers_clevr_recipe_and_asking_it_about_a_picture(
    train, clevr_files, tmp_path, monkeypatch, picture
):
    root, backbone = tmp_path / "CLEVR_v1.0", tmp_path / "resnet"
    shutil.copytree(clevr_files / "images", root / "images" / "train")
    (root / "questions").mkdir()
    shutil.copy(clevr_files / "questions.json", root / "questions" / "CLEVR_train_questions.json")
    backbone.mkdir()
    save_file(tiny_resnet(), backbone / "model.safetensors")
    monkeypatch.setenv("ADAPTVIZ_BACKBONE", str(backbone))
    train("paper-clevr-act", "--data", root, "--width", "8", "--scale", "0.1", "--cost", "0.2")
    model = adaptviz.load(tmp_path / "out" / "paper-clevr-act.safetensors")
    assert (model.rule, model.ask(picture, "How many cubes?").image_attention.shape) == (
        adaptviz.ACT(cost=0.2),
        (12, 14, 14),
    )
    assert (
        len(
            adaptviz.evaluate(
                model, root / "questions" / "CLEVR_train_questions.json", images=root / "images"
            ).table
        )
        == 40
    )
    # It records its backbone: it finds it unaided or where it was moved to, and refuses other weights.
    monkeypatch.delenv("ADAPTVIZ_BACKBONE")
    logits = model.ask(picture, "How many cubes?").logits
    monkeypatch.setenv("ADAPTVIZ_BACKBONE", str(shutil.copytree(backbone, tmp_path / "moved")))
    assert model.ask(picture, "How many cubes?").logits.equal(logits)
    monkeypatch.setenv("ADAPTVIZ_BACKBONE", str(other := shutil.copytree(backbone, tmp_path / "other")))
    save_file(tiny_resnet(), other / "model.safetensors")
    with pytest.raises(adaptviz.InputError, match="other weights"):
        model.ask(picture, "How many cubes?")


def tiny_resnet():
    """Random weights for one bottleneck a stage, under torchvision's names."""
    shapes = {"conv1": (64, 3, 7, 7)}
    for stage, (inputs, width) in enumerate([(64, 64), (256, 128), (512, 256)], 1):
        block = {
            "conv1": (width, inputs, 1, 1),
            "conv2": (width, width, 3, 3),
            "conv3": (4 * width, width, 1, 1),
            "downsample.0": (4 * width, inputs, 1, 1),
        }
        shapes |= {f"layer{stage}.0.{name}": shape for name, shape in block.items()}
    weights = {}
    for name, shape in shapes.items():
        norm = re.sub(r"downsample.0", "downsample.1", name.replace("conv", "bn"))
        weights |= {f"{name}.weight": 0.03 * torch.randn(shape)} | {
            f"{norm}.{k}": v for k, v in torch.nn.BatchNorm2d(shape[0]).state_dict().items()
        }
    return weights
