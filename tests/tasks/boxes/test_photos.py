import json

import pytest
from PIL import Image, ImageColor, ImageDraw

import adaptviz
from adaptviz.tasks.boxes import perception as photo
from adaptviz.tasks.boxes.colors import main_color
from adaptviz.tasks.boxes.objects import COLORS, Item
from adaptviz.tasks.boxes.perception import true_perception

SCENE = [
    Item("horse", "brown", 0.35, 0.7, 0.4, 0.4),
    Item("person", "red", 0.38, 0.42, 0.15, 0.4),
    Item("dog", "black", 0.8, 0.85, 0.15, 0.12),
    Item("car", "blue", 0.85, 0.3, 0.2, 0.1),
]


@pytest.fixture(scope="module")
def ask():
    return lambda question: adaptviz.load("photo-dact").ask(true_perception(SCENE), question)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the person riding?", "horse"),
        ("How many animals are there?", "2"),
        ("What colour is the vehicle?", "blue"),
        ("Which side is the puppy on?", "right"),
        ("Is there a bike or a cat?", "no"),
        ("Is the car above or below the dog?", "above"),
    ],
)
def test_answers(ask, question, answer):
    assert (ask(question).answer, ask(question).warnings) == (answer, [])


@pytest.mark.parametrize(
    ("question", "limit"),
    [
        ("What does the sign say?", "read text"),
        ("Is the dog sleeping?", "actions"),
        ("Is there a tree?", "80 classes"),
        ("Is there a boat near the lake?", "80 classes"),
        ("Is there a house?", "80 classes"),
        ("Is there a woman?", "age or gender"),
    ],
)
def test_what_it_cannot_know_is_said(ask, question, limit):
    assert any(limit in warning for warning in ask(question).warnings)


@pytest.mark.parametrize("color", COLORS)
def test_color_names(color):
    image = Image.new("RGB", (100, 100), "teal")
    ImageDraw.Draw(image).ellipse(
        (20, 20, 80, 80),
        ImageColor.getrgb({"brown": "saddlebrown", "purple": "rebeccapurple"}.get(color, color)),
    )
    assert main_color(image, (0.5, 0.5, 0.6, 0.6)) == color


def test_detections_become_objects_in_the_pictures_pixels(monkeypatch):
    box = [0.25, 0.5, 0.2, 0.4]
    monkeypatch.setattr(photo, "detect", lambda _: [("cat", 0.99, box), ("cat", 0.9, [0.26, 0.5, 0.2, 0.4])])
    (cat,) = adaptviz.load("photo-dact").see(Image.new("RGB", (4000, 2000), "orange")).objects
    assert (cat.name, cat.center, cat.outline[0]) == ("large orange cat", (1000, 1000), (600, 600))


def test_a_detector_loads_from_a_folder(tmp_path, monkeypatch, picture):
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    backbone = ResNetConfig(depths=[1] * 4, hidden_sizes=[8] * 4, embedding_size=8, out_features=["stage4"])
    network = DetrForObjectDetection(
        DetrConfig(
            backbone_config=backbone,
            d_model=16,
            encoder_layers=1,
            decoder_layers=1,
            num_queries=3,
            id2label={0: "N/A", 1: "dog"},
        )
    )
    network.class_labels_classifier.bias.data[1] = 20
    network.save_pretrained(tmp_path)
    monkeypatch.setenv("ADAPTVIZ_DETECTOR", str(tmp_path))
    assert [name for name, *_ in photo.detect(picture)] == ["dog"] * 3


def test_offline_is_a_clear_message(monkeypatch, picture):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setenv("ADAPTVIZ_DETECTOR", "nobody/nothing")
    with pytest.raises(adaptviz.InputError, match="Cannot download nobody/nothing"):
        adaptviz.load("photo-dact").see(picture)


def test_gqa_scene_graphs(run, tmp_path):
    objects = {
        "1": {
            "name": "man",
            "x": 10,
            "y": 10,
            "w": 30,
            "h": 80,
            "attributes": ["tall", "red"],
            "relations": [],
        },
        "2": {"name": "sky", "x": 0, "y": 0, "w": 200, "h": 30, "attributes": [], "relations": []},
    }
    (tmp_path / "s.json").write_text(json.dumps({"7": {"width": 200, "height": 100, "objects": objects}}))
    (tmp_path / "q.json").write_text(
        json.dumps(
            {
                "a": {
                    "imageId": "7",
                    "question": "On which side is the man?",
                    "answer": "left",
                    "types": {"structural": "query", "detailed": "positionQuery"},
                }
            }
        )
    )
    result = json.loads(
        run(
            "evaluate",
            "--model",
            "photo-dact",
            "--questions",
            tmp_path / "q.json",
            "--scenes",
            tmp_path / "s.json",
            "--json",
        )[1]
    )
    assert (result["accuracy"], result["families"][0]["family"]) == (1, "positionQuery")
