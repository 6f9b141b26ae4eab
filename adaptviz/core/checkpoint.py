"""The checkpoint format: weights, and a card that says what they are and how they were made."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import safe_open
from torch import Tensor, nn

from adaptviz.core import storage
from adaptviz.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the folder inside the package; a clone holds it beside the package.
SHIPPED = _PACKAGE / "checkpoints" if (_PACKAGE / "checkpoints").is_dir() else _PACKAGE.parent / "checkpoints"
Network = TypeVar("Network", bound=nn.Module)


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
    summary: str = ""
    """One line on how it was trained. By default, what the last stage records."""
    series: str = ""
    """The same for all seeds of one set-up. By default its name, without "-seed2"."""
    method: str = ""
    """The same for all costs and seeds of one curve. By default its series, without a last "-0.5"."""
    pretrained: dict[str, str] = field(default_factory=dict)
    """The network that it sits on: its `name`, and its `revision` or the `fingerprint` of its `weights`."""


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


def fingerprint(weights: Iterable[Tensor]) -> str:
    """Tells one set of weights from another, on any device. A large tensor is sampled, so this is quick."""
    digest = hashlib.blake2b(digest_size=8)
    for weight in weights:
        digest.update(str(tuple(weight.shape)).encode())
        if not weight.is_meta:
            values = weight.detach().flatten()[:: weight.numel() // 2**18 * 2 + 1]
            digest.update(values.dequantize().float().cpu().numpy().tobytes())
    return digest.hexdigest()


def strip_wrappers(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Drop what DataParallel and torch.compile put into the keys."""
    wrappers = {"module", "_orig_mod"}
    return {".".join(p for p in key.split(".") if p not in wrappers): w for key, w in weights.items()}


def restore(architecture: Callable[..., Network], card: Card, weights: dict[str, Tensor]) -> Network:
    """The frozen network that a card describes, or a refusal that says how the weights fail to fit."""
    if "words" in card.config and len(card.vocabulary) != len(weights["embedding.weight"]):
        raise InputError(
            f"The vocabulary has {len(card.vocabulary)} entries with padding, but the embedding has {len(weights['embedding.weight'])}."
        )
    if len(card.answers) != card.config.get("answers", len(card.answers)):
        raise InputError(
            f"There are {len(card.answers)} answers, but the network has {card.config['answers']} outputs."
        )
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        network = architecture(**card.config)
    wanted = {key: w.shape for key, w in network.state_dict().items()}
    if wrong := wanted.items() ^ {key: w.shape for key, w in weights.items()}.items():
        raise InputError(f"The weights do not fit the {card.architecture} architecture at {min(wrong)[0]}.")
    if not all(w.isfinite().all() for w in weights.values()):
        raise InputError("These weights have values that are not finite.")
    network.load_state_dict(weights)
    return network.eval().requires_grad_(False)
