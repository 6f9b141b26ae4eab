"""What a model makes of a picture, before any question."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from adaptviz.core.pictures import Picture
from adaptviz.core.trace import SeenObject


@dataclass(frozen=True, kw_only=True)
class Perception:
    features: NDArray[np.float32]
    """[objects, features], a digit [28, 28], or a grid [channels, rows, columns]"""
    picture: Picture | None = None
    objects: list[SeenObject] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    familiar: bool = True
    """Whether this is the kind of picture that the model knows."""
