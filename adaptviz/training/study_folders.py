"""Where a study finds its models and puts its results."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adaptviz.core import checkpoint, storage
from adaptviz.core.checkpoint_model import CheckpointModel
from adaptviz.errors import InputError


@dataclass(frozen=True)
class StudyFolders:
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
            if path.stem not in skip:
                found.setdefault(re.sub(r"-seed\d+$", "", path.stem), []).append(self.load(path))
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
