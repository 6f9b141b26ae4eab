"""Something that a model found in a picture."""

from dataclasses import dataclass

from adaptviz.core.trace_names import plain


@dataclass(frozen=True, kw_only=True)
class SeenObject:
    """Something in the picture. Positions are pixels of the upright picture."""

    attributes: dict[str, str]
    center: tuple[float, float]
    outline: list[tuple[float, float]]
    confidence: float = 1.0
    place: tuple[float, ...] = ()
    """Where the reasoner is told that it is: a position on the ground, or a box."""

    def __post_init__(self) -> None:
        center, *outline = ((float(x), float(y)) for x, y in (self.center, *self.outline))
        # Plain Python values, so that objects compare equal after a save and a load.
        vars(self).update(
            attributes={name: str(plain(value)) for name, value in self.attributes.items()},
            center=center,
            outline=outline,
            confidence=float(self.confidence),
            place=tuple(map(float, self.place)),
        )

    @property
    def name(self) -> str:
        return " ".join(self.attributes.values())
