"""The shipped models have one set of heads, which only one of their files holds."""

import hashlib
from functools import cache

from torch import Tensor

from adaptviz.core import checkpoint
from adaptviz.core.checkpoint import Card
from adaptviz.core.checkpoint_model import restore
from adaptviz.errors import InputError
from adaptviz.tasks.vlm.exits import Exits

FULL = "vlm-full"
"""The model that runs every layer, and holds the heads."""


def digest(weights: dict[str, Tensor]) -> str:
    """Of the heads among these weights, as they are stored."""
    content = (weights[key].half().numpy().tobytes() for key in sorted(weights) if key.startswith("heads."))
    return hashlib.sha256(b"".join(content)).hexdigest()[:16]


@cache
def _shipped() -> tuple[str, dict[str, Tensor]]:
    weights = checkpoint.read(FULL)[1]
    return digest(weights), {key: w for key, w in weights.items() if key.startswith("heads.")}


def restore_exits(card: Card, weights: dict[str, Tensor]) -> Exits:
    """A card that names its `heads` by their digest has only gates, and takes the shipped heads."""
    if "heads" in card.config:
        known, heads = _shipped()
        if card.config["heads"] != known:
            raise InputError(f"{card.name} has only gates, for other heads than those of the shipped {FULL}.")
        weights = weights | heads
    return restore(lambda sizes, **_: Exits(**sizes), card, weights)
