"""A study: trained models are evaluated, and their results and weights are put where the app reads them."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from adaptviz.core import checkpoint, storage
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.model import CheckpointModel, Model
from adaptviz.errors import InputError
from adaptviz.training.recipe import seeded

Studied = TypeVar("Studied", bound=Model)


@dataclass(frozen=True)
class StudyFolders:
    """The flags of `adaptviz study`."""

    models: Path
    out: Path
    load: Callable[[Path], Any]
    """Opens a checkpoint."""
    scale: float = 1.0
    data: Path | None = None

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def seeds(self, prefix: str, skip: Container[str] = ()) -> dict[str, list[CheckpointModel[Any]]]:
        """Each recipe's models, with seed 0 first. `skip` names stages on the way to them."""
        found: dict[str, list[CheckpointModel[Any]]] = {}
        for path in sorted(self.models.glob(f"{prefix}-*.safetensors"), key=lambda path: path.stem):
            name = re.sub(r"-seed\d+$", "", path.stem)
            if name not in skip and path.stem not in skip:
                found.setdefault(name, []).append(self.load(path))
        if not found:
            raise InputError(
                f"{self.models} has no {prefix} models. Make them with: adaptviz train {prefix}-zoo"
            )
        return found

    def folder(self, name: str) -> Path:
        (self.out / name).mkdir(parents=True, exist_ok=True)
        return self.out / name

    def publish(
        self, model: CheckpointModel[Any], accuracy: float | None, mean_steps: float, data: str
    ) -> None:
        """Copy a model to the output, with its figures on its card."""
        card = replace(model.card, scores={"accuracy": accuracy, "mean_steps": mean_steps, "data": data})
        checkpoint.save(self.folder("") / f"{model.name}.safetensors", card, model.network.state_dict())

    def write(self, name: str, content: dict[str, Any]) -> None:
        storage.write_bytes(self.folder("results") / f"{name}.json", storage.stamp("study", content).encode())


def run_study(
    folders: StudyFolders,
    models: Mapping[str, Sequence[Studied]],
    evaluate: Callable[[Studied], Evaluation],
    *,
    headline: Callable[[Evaluation], Evaluation] = lambda result: result,
    figures: Callable[[Evaluation], dict[str, Any]] = lambda result: {},
    stores: Callable[[str], bool] = lambda name: True,
    ships: Callable[[str], bool] = lambda name: True,
) -> dict[str, dict[str, Any]]:
    """Evaluate every seed of every model, and return a summary by name, for `folders.write`.

    models    each name's seeds, as from `folders.seeds`
    evaluate  gives a model's evaluation, in the form in which it is to be stored
    headline  the part of an evaluation that the summary and the model's card report
    figures   more figures on that part, for each seed's entry in the summary
    stores    whether to keep the evaluation as results/NAME.parquet. Further seeds are named NAME-seed1, ...
    ships     whether to copy the first seed's weights to the output, with its figures on its card
    """
    summary = {}
    for name, seeds in models.items():
        entries = []
        for seed, model in enumerate(seeds):
            result = evaluate(model)
            if stores(seeded(name, seed)):
                result.save(folders.folder("results") / f"{seeded(name, seed)}.parquet")
            part = headline(result)
            entries.append({"accuracy": part.accuracy, "mean_steps": part.mean_steps} | figures(part))
            if seed == 0 and ships(name) and isinstance(model, CheckpointModel):
                folders.publish(model, part.accuracy, part.mean_steps, part.data)
        rule = seeds[0].rule
        first = {figure: entries[0][figure] for figure in ("accuracy", "mean_steps")}
        summary[name] = {"rule": rule.name, "cost": getattr(rule, "cost", None), **first, "seeds": entries}
    return summary
