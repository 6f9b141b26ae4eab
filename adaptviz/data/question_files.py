"""A user's files, as the examples and the inputs that `evaluate` needs."""

import json
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from adaptviz.core.examples import Example
from adaptviz.core.model import Model
from adaptviz.data import gqa
from adaptviz.data.mnist import read_mnist
from adaptviz.errors import InputError
from adaptviz.networks.object_model import WORLDS
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.tasks.clevr import scene_files as files
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.digits.preparation import turn

Look = tuple[NDArray[np.float32], str | None]
"""A picture's features, and its objects as JSON where it has objects."""


@dataclass(frozen=True)
class Dataset:
    name: str
    examples: Sequence[Example]
    look: Callable[[str], Look]
    unfamiliar: set[str] = field(default_factory=set)
    """Filled by `look`: pictures that are not of the kind that the model knows."""


def scene_look(kind: str, scene: Sequence[Any]) -> Look:
    rounded = [[round(v, 4) if isinstance(v, float) else v for v in thing] for thing in scene]
    return (CLEVR if kind == "clevr" else PHOTOS).features(scene), json.dumps(rounded, separators=(",", ":"))


def digit_dataset(folder: Path, degrees: float = 0.0) -> Dataset:
    images, labels = read_mnist(folder, "t10k")
    images = turn(images, torch.full([len(images)], float(degrees))) if degrees else images
    examples = [
        Example("", str(i), str(label), label, f"digit {label}") for i, label in enumerate(labels.tolist())
    ]
    return Dataset(
        "MNIST's test set" + f", turned {degrees:g}°" * bool(degrees),
        examples,
        lambda image: (images[int(image)].numpy(), None),
    )


def question_dataset(model: Model, questions: Path, scenes: Path | None, images: Path | None) -> Dataset:
    """CLEVR or GQA questions, with scenes for true objects or a folder to look at."""
    is_gqa = gqa.is_gqa(questions)
    examples = list((gqa if is_gqa else files).read_questions(questions))
    if not examples:
        raise InputError(
            f'{questions.name} has no questions: it needs a list under "questions", or GQA entries.'
        )
    if scenes is not None and images is None:
        if model.kind != ("photo" if is_gqa else "clevr"):
            raise InputError(
                f"{model.name} cannot read {'GQA' if is_gqa else 'CLEVR'} scenes. Give it --images."
            )
        found = (
            gqa.read_scene_graphs(scenes)
            if is_gqa
            else {name: r.things for name, r in files.read_scenes(scenes).items()}
        )
        _check_present(examples, found, f"scene in {scenes.name}")
        return Dataset(
            f"{questions.name}, true objects", examples, lambda image: scene_look(model.kind, found[image])
        )
    if images is None or scenes is not None:
        raise InputError("Give either --scenes, for true objects, or --images, to look at the pictures.")
    if not images.is_dir():
        raise InputError(f"{images} is not a folder.")
    if model.kind == "grid" and (images / "gqa_objects_info.json").exists():
        store = gqa.ObjectFeatures(images)
        _check_present(examples, store, f"features in {images}")
        return Dataset(
            f"{questions.name}, object features",
            examples,
            lambda image: (_fitting(model, store[image]), None),
        )
    return _pictures(model, examples, f"{questions.name}, from pixels", images)


def _fitting(model: Model, features: NDArray[np.float32]) -> NDArray[np.float32]:
    if len(features) != model.card.config["features"]:
        raise InputError(
            f"These features have {len(features)} channels, and {model.name} reads {model.card.config['features']}."
        )
    return features


def _picture_paths(examples: Sequence[Example], folder: Path) -> dict[str, Path]:
    """By path, name or stem. The official download has a subfolder for each split, GQA names
    pictures without a suffix, and a .npy file of features may stand in for a picture.
    """
    index = defaultdict(set)
    for path in (path for pattern in ("*", "*/*") for path in folder.glob(pattern) if path.is_file()):
        for key in (path.name, path.stem):
            index[key].add(path)
    paths = {}
    for image in {e.image for e in examples}:
        named = Path(image)
        found = {folder / image} if (folder / image).is_file() else index[named.name] or index[named.stem]
        if len(found) > 1:
            raise InputError(f"{image} could be any of {', '.join(sorted(map(str, found)))}.")
        if found:
            (paths[image],) = found
    _check_present(examples, paths, f"picture in {folder}")
    return paths


def _pictures(model: Model, examples: Sequence[Example], name: str, folder: Path) -> Dataset:
    paths, unfamiliar = _picture_paths(examples, folder), set[str]()

    def look(image: str) -> Look:
        try:
            perception = model.see(paths[image])
        except InputError as error:
            raise InputError(f"{paths[image].name}: {error}") from error
        if not perception.familiar:
            unfamiliar.add(image)
        return (
            scene_look(model.kind, WORLDS[model.kind].scene(perception.objects))
            if model.kind in WORLDS
            else (perception.features, None)
        )

    return Dataset(name, examples, look, unfamiliar)


def _check_present(examples: Sequence[Example], found: Container[str], what: str) -> None:
    missing = [(number, e.image) for number, e in enumerate(examples, 1) if e.image not in found]
    if missing:
        names = list(dict.fromkeys(image for _, image in missing))
        more = f" and {len(names) - 3} more" * (len(names) > 3)
        raise InputError(
            f"No {what} for {', '.join(names[:3])}{more}, needed by {len(missing)} of the questions, first by question {missing[0][0]}."
        )
