"""What the user chooses about a training run."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `adaptviz train`, and `command`, the whole line for the record."""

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
    backbone: str | None = None
    compile: bool = False
    wandb: str | None = None
    save_every: float = 30.0

    def settings(self) -> dict[str, float | None]:
        """The choices that change what is learned, and not only how fast."""
        return {name: getattr(self, name) for name in ("scale", "seed", "devices", "width", "cost")}

    def scaled(self, count: int) -> int:
        """A number of updates or examples, times `scale`."""
        return max(2, round(count * self.scale))

    def path(self, name: str) -> Path:
        """Where this model's checkpoint goes."""
        return self.out / f"{name}.safetensors"
