"""The results that ship with the models. `adaptviz study` writes them."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from adaptviz.core import storage
from adaptviz.core.checkpoint import SHIPPED
from adaptviz.core.training_run import TrainingRun

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation

RESULTS = SHIPPED / "results"


def evaluation_names() -> list[str]:
    """The shipped evaluations, each named after its model."""
    return sorted(path.stem for path in RESULTS.glob("*.parquet"))


def set_up_of(name: str) -> str:
    return re.sub(r"-seed\d+$", "", name)


def set_ups() -> dict[str, list[str]]:
    """The shipped evaluations by set-up: NAME, if it ships, and each NAME-seedN."""
    found: dict[str, list[str]] = {}
    for name in evaluation_names():
        found.setdefault(set_up_of(name), []).append(name)
    return found


@cache
def evaluation(name: str) -> "Evaluation":
    from adaptviz.core.evaluation import Evaluation  # pandas, which Ask opens without

    return Evaluation.load(RESULTS / f"{name}.parquet")


@cache
def families(name: str) -> set[str]:
    """Those of a shipped evaluation, without reading the rest of it."""
    import pyarrow.parquet as pq

    return set(pq.ParquetFile(RESULTS / f"{name}.parquet").read(["family"])["family"].unique().to_pylist())


@cache
def training_runs() -> dict[str, TrainingRun]:
    return {path.stem: TrainingRun.load(path) for path in sorted(RESULTS.glob("*.run"))}


def read_study(source: storage.Source) -> dict[str, Any]:
    return storage.check_stamp("study", storage.read_bytes(source))


@cache
def study(name: str) -> dict[str, Any]:
    return read_study(RESULTS / f"{name}.json")
