"""What a diagnosis consists of."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Something that is wrong with how a model stops."""

    kind: str
    message: str
    """What is wrong, with the figures that show it."""
    advice: str
    """What to try."""
    evidence: dict[str, float] = field(default_factory=dict)
    examples: list[int] = field(default_factory=list)
    """Rows of the evaluation that show it, for `evaluation.trace`."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.message} {self.advice}"


def some(rows: NDArray[Any]) -> list[int]:
    """A few of these rows, spread over them all."""
    rows = np.unique(rows)
    places = np.linspace(0, len(rows) - 1, min(SHOWN, len(rows))).astype(int)
    return [int(row) for row in rows[places]]
