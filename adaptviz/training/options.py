"""What the user chooses about a training run."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Options:
    command: str = ""
    out: Path = Path("runs/checkpoints")
    runs: Path = Path("runs")
    data: Path | None = None
    scale: float = 1.0
    seed: int = 0
    accelerator: str = "auto"
    devices: int = 1
    workers: int = 0
    width: int = 512
    cost: float | None = None
    compile: bool = False
    wandb: str | None = None
    save_every: float = 30.0

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def path(self, name: str) -> Path:
        return self.out / f"{name}.safetensors"
