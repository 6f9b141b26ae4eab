"""The results and pictures that ship with the models. `adaptviz study` writes them."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any

from adaptviz.core import storage
from adaptviz.core.checkpoint import SHIPPED
from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import Picture, read_picture
from adaptviz.networks.object_model import WORLDS
from adaptviz.tasks.clevr.perception import true_perception

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation

RESULTS, SCENES = SHIPPED / "results", SHIPPED / "scenes"


def evaluation_names() -> list[str]:
    return sorted(path.stem for path in RESULTS.glob("*.parquet"))


@cache
def evaluation(name: str) -> "Evaluation":
    from adaptviz.core.evaluation import Evaluation  # pandas, which Ask opens without

    return Evaluation.load(RESULTS / f"{name}.parquet")


def read_study(source: storage.Source) -> dict[str, Any]:
    return storage.check_stamp("study", storage.read_bytes(source))


@cache
def study(name: str) -> dict[str, Any]:
    return read_study(RESULTS / f"{name}.json")


def scene_picture(image: str) -> Picture | None:
    path = next((path for path in SCENES.glob("*.webp") if path.name == image), None)
    return read_picture(path) if path else None


def example_perception(result: "Evaluation", row: int) -> Perception:
    """The objects that an evaluated question was asked about, on their picture or a sketch."""
    world, example = WORLDS[result.details["kind"]], result.table.iloc[row]
    with storage.intact("evaluation"):
        scene = [world.thing(*values) for values in json.loads(example["scene"])]
        picture = scene_picture(example["image"])
        return true_perception(scene, picture) if picture else world.true_perception(scene)
