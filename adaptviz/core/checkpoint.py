"""The checkpoint format: weights, and a card that says what they are and how they were made."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from adaptviz.core import storage
from adaptviz.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the folder inside the package; a clone holds it beside the package.
SHIPPED = _PACKAGE / "checkpoints" if (_PACKAGE / "checkpoints").is_dir() else _PACKAGE.parent / "checkpoints"


@dataclass(frozen=True, kw_only=True)
class Card:
    name: str
    architecture: str
    config: dict[str, Any]
    """The architecture's keyword arguments."""
    rule: dict[str, Any] = field(default_factory=lambda: {"name": "fixed"})
    vocabulary: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    training: list[dict[str, Any]] = field(default_factory=list)
    """One record a stage, oldest first: command, seed, examples seen, data and curve."""
    scores: dict[str, Any] = field(default_factory=dict)
    """`accuracy` and `mean_steps`, and the held-out `data` that they were measured on."""


def save(path: str | Path, card: Card, weights: dict[str, Tensor], *, half: bool = True) -> None:
    dtype = torch.float16 if half else torch.float32
    stored = {k: w.to(dtype) if w.is_floating_point() else w for k, w in weights.items()}
    storage.write_bytes(path, storage.pack("checkpoint", asdict(card), stored))


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.safetensors"))


def shipped_card(name: str) -> Card:
    """A shipped model's card, without reading its weights."""
    with safe_open(SHIPPED / f"{name}.safetensors", "pt") as file:
        return Card(**storage.check_stamp("checkpoint", file.metadata()[storage.HEADER_KEY]))


def read(source: storage.Source) -> tuple[Card, dict[str, Tensor]]:
    """`source` is a shipped model's name, a path, or a file's content."""
    if isinstance(source, str) and source in shipped_names():
        source = SHIPPED / f"{source}.safetensors"
    if not isinstance(source, bytes) and not Path(source).exists():
        raise InputError(f"No model or file is named {str(source)!r}. `adaptviz models` lists the models.")
    header, weights = storage.unpack("checkpoint", source)
    with storage.intact("checkpoint"):
        return Card(**header), strip_wrappers(weights)


def strip_wrappers(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Drop what DataParallel and torch.compile put into the keys."""
    wrappers = {"module", "_orig_mod"}
    return {".".join(p for p in key.split(".") if p not in wrappers): w for key, w in weights.items()}
