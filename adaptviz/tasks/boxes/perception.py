"""Seeing an everyday photo with a pretrained DETR (Carion et al., 2020, arXiv 2005.12872)."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from adaptviz import InputError, Perception, Picture, SeenObject, Wording
from adaptviz.exits import Pretrained, imagenet_input, resnet_key
from adaptviz.tasks.boxes.colors import main_color
from adaptviz.tasks.boxes.objects import CATEGORY, MOST_OBJECTS, Item, features
from adaptviz.tasks.boxes.phrases import KINDS_OF_PERSON

DETECTOR = "facebook/detr-resnet-50"
LEAST_SCORE = 0.8
PIXELS = 560 * 750
"""The area at which the detector sees a photo."""
_BACKBONE = "model.backbone.conv_encoder.model."
_ONE_AT_A_TIME = Lock()  # bounds memory when many tabs upload at once


def detector_source() -> Pretrained:
    source = Pretrained.named(os.environ.get("ADAPTVIZ_DETECTOR", DETECTOR))
    return replace(source, files=["config.json", "model.safetensors"])


@cache
def _detr(source: Pretrained) -> Any:
    """DETR on Transformers' own ResNet, which spares users timm and torchvision."""
    weights = source.weights()
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig
    from transformers.utils import logging

    logging.disable_progress_bar()
    settings = source.read_json()
    if settings.get("model_type") != "detr" or settings.get("dilation"):
        raise InputError(f"{source} is not a DETR model on a plain ResNet.")
    if f"{_BACKBONE}conv1.weight" in weights:
        depths = [
            len(
                {
                    k.removeprefix(_BACKBONE).split(".")[1]
                    for k in weights
                    if k.startswith(f"{_BACKBONE}layer{n}.")
                }
            )
            for n in (1, 2, 3, 4)
        ]
        settings["backbone_config"] = ResNetConfig(depths=depths, out_features=["stage4"])
        weights = {
            _BACKBONE + resnet_key(k.removeprefix(_BACKBONE)) if k.startswith(_BACKBONE) else k: w
            for k, w in weights.items()
        }
    weights = {k: w for k, w in weights.items() if not k.endswith("num_batches_tracked")}
    settings.pop("backbone", None)
    network, report = DetrForObjectDetection.from_pretrained(
        None, config=DetrConfig(**settings), state_dict=weights, output_loading_info=True
    )
    if report["missing_keys"]:
        raise InputError(f"{source} lacks the weights for {min(report['missing_keys'])}.")
    return network.eval().to(memory_format=torch.channels_last)


@torch.no_grad()
def detect(image: Image.Image) -> list[tuple[str, float, list[float]]]:
    """(class, score, box as centre and size in shares of the picture), surest first."""
    zoom = min((PIXELS / (image.width * image.height)) ** 0.5, 1333 / max(image.size))
    size = max(32, round(image.width * zoom)), max(32, round(image.height * zoom))
    with _ONE_AT_A_TIME:
        network = _detr(detector_source())
        out = network(pixel_values=imagenet_input(image, size))
    scores, labels = out.logits[0].softmax(-1)[:, :-1].max(-1)
    found = [
        (network.config.id2label[label], score, box)
        for label, score, box in zip(
            labels.tolist(), scores.tolist(), out.pred_boxes[0].tolist(), strict=True
        )
    ]
    return sorted((f for f in found if f[0] in CATEGORY and f[1] >= LEAST_SCORE), key=lambda f: -f[1])


def _overlap(a: Sequence[float], b: Sequence[float]) -> float:
    """Intersection over union."""
    across, down = (
        max(0, min(a[i + 2], b[i + 2], (a[i + 2] + b[i + 2]) / 2 - abs(a[i] - b[i]))) for i in (0, 1)
    )
    return across * down / (a[2] * a[3] + b[2] * b[3] - across * down + 1e-9)


def see_photo(picture: Picture) -> Perception:
    found = detect(picture.image)
    # DETR sometimes reports one thing twice.
    found = [
        f
        for i, f in enumerate(found)
        if all(_overlap(f[2], g[2]) < (0.6 if f[0] == g[0] else 0.9) for g in found[:i])
    ]
    found.sort(key=lambda f: f[2][0])
    boxes = [box for *_, box in found]
    objects = [
        _seen(Item(name, main_color(picture.image, box, boxes), *box), picture.size, score)
        for name, score, box in found
    ]
    warnings = []
    if not objects:
        warnings = [
            "The detector found none of its 80 kinds of everyday object here, so do not trust the answer. For CLEVR pictures use clevr-dact, and for a handwritten digit mnist-pondernet."
        ]
    elif len(objects) > MOST_OBJECTS:
        warnings = [
            f"There are {len(objects)} objects, more than the {MOST_OBJECTS} that the model trained on."
        ]
    return Perception(
        picture=picture,
        objects=objects,
        features=object_features(objects),
        warnings=warnings,
        familiar=bool(objects),
    )


def _seen(item: Item, size: tuple[int, int], score: float = 1.0) -> SeenObject:
    corners = [
        (item.x + i * item.width / 2, item.y + j * item.height / 2)
        for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))
    ]
    center, *outline = (
        (round(x * size[0], 1), round(y * size[1], 1)) for x, y in [(item.x, item.y), *corners]
    )
    attributes = {name: item.attributes()[name] for name in ("size", "color", "class")}
    return SeenObject(
        attributes=attributes, center=center, outline=outline, confidence=round(score, 3), place=item[2:]
    )


def items(objects: Sequence[SeenObject]) -> list[Item]:
    return [Item(o.attributes["class"], o.attributes["color"], *o.place) for o in objects]


def object_features(objects: Sequence[SeenObject]) -> NDArray[np.float32]:
    return features(items(objects))


def true_perception(scene: Sequence[Item]) -> Perception:
    """A generated scene, on a sketch of its boxes."""
    image = Image.new("RGB", (600, 400), (205, 205, 200))
    objects, pen = [_seen(item, image.size) for item in scene], ImageDraw.Draw(image)
    for seen in sorted(objects, key=lambda o: -o.place[2] * o.place[3]):
        pen.polygon(seen.outline, seen.attributes["color"], "black")
        pen.text(
            seen.outline[0],
            seen.attributes["class"],
            "black",
            font_size=13,
            stroke_width=2,
            stroke_fill="white",
        )
    return Perception(picture=Picture(image, image.size), objects=objects, features=features(scene))


_TEXT = {
    "say",
    "says",
    "written",
    "write",
    "text",
    "read",
    "word",
    "words",
    "letter",
    "letters",
    "brand",
    "logo",
    "time",
}
_PEOPLE = {
    *KINDS_OF_PERSON,
    *(f"{word}s" for word in KINDS_OF_PERSON),
    "men",
    "women",
    "children",
    "ladies",
    "babies",
}
_POSES = {"sitting", "standing", "lying", "using", "doing"}


def beyond_reach(wording: Wording) -> list[str]:
    """What this question asks that boxes, classes and colours cannot tell."""
    notes, words = [], set(wording.words)
    actions = {word for word in wording.unknown if word.endswith("ing")} | words & _POSES
    if words & _TEXT:
        notes.append("It cannot read text in a picture.")
    if actions:
        notes.append("It cannot see actions or poses, only where boxes are.")
    if set(wording.unknown) - _TEXT - actions:
        notes.append(
            "It sees only the detector's 80 classes, with a colour and a box for each: no clothes, plants, buildings or materials."
        )
    if people := words & _PEOPLE:
        notes.append(f"“{min(people)}” is read as any person: the detector cannot tell age or gender.")
    return notes
