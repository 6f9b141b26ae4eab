"""A user's files, as the examples and the inputs that `evaluate` needs."""

import json
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from adaptviz.data import gqa
from adaptviz.data.clevr import files
from adaptviz.data.clevr.questions import CLEVR
from adaptviz.data.digits import turn
from adaptviz.data.examples import Example
from adaptviz.data.mnist import read_mnist
from adaptviz.data.photos.questions import PHOTOS
from adaptviz.errors import InputError
from adaptviz.models.model import Model
from adaptviz.models.perception.objects import WORLDS

Look = tuple[NDArray[np.float32], str | None]
"""A picture's features, and its objects as JSON where it has objects."""


@dataclass(frozen=True)
class Dataset:
    name: str
    examples: Sequence[Example]
    look: Callable[[str], Look]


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
    return Dataset(f"{questions.name}, from pixels", examples, _pictures(model, examples, images))


def _fitting(model: Model, features: NDArray[np.float32]) -> NDArray[np.float32]:
    if len(features) != model.card.config["features"]:
        raise InputError(
            f"These features have {len(features)} channels, and {model.name} reads {model.card.config['features']}."
        )
    return features


def _pictures(model: Model, examples: Sequence[Example], folder: Path) -> Callable[[str], Look]:
    # The official download has a subfolder for each split. GQA names pictures without a suffix,
    # and a .npy file of features may stand in for a picture.
    found = [path for pattern in ("*/*", "*") for path in sorted(folder.glob(pattern)) if path.is_file()]
    paths = {path.stem: path for path in found} | {path.name: path for path in found}
    paths = {e.image: path for e in examples if (path := paths.get(e.image) or paths.get(Path(e.image).stem))}
    _check_present(examples, paths, f"picture in {folder}")

    def look(image: str) -> Look:
        try:
            sight = model.see(paths[image])
        except InputError as error:
            raise InputError(f"{paths[image].name}: {error}") from error
        return (
            scene_look(model.kind, WORLDS[model.kind].scene(sight.objects))
            if model.kind in WORLDS
            else (sight.features, None)
        )

    return look


def _check_present(examples: Sequence[Example], found: Container[str], what: str) -> None:
    missing = [(number, e.image) for number, e in enumerate(examples, 1) if e.image not in found]
    if missing:
        names = list(dict.fromkeys(image for _, image in missing))
        more = f" and {len(names) - 3} more" * (len(names) > 3)
        raise InputError(
            f"No {what} for {', '.join(names[:3])}{more}, needed by {len(missing)} of the questions, first by question {missing[0][0]}."
        )
