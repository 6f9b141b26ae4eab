"""What a user can set for an export."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real

from adaptviz.errors import InputError

WIDTHS, FONT_SIZES, FONT_SIZE = (1.5, 30.0), (4.0, 36.0), 9.0


@dataclass(frozen=True, kw_only=True)
class Options:
    """`adaptviz.export` says what each means. None stands for the usual."""

    width: float | None = None
    font_size: float | None = None
    models: Sequence[str] | None = None
    steps: Sequence[int] | None = None
    chart: str | None = None
    step: int | None = None
    position: int | None = None
    cost: bool | None = None
    captions: bool | None = None

    def __post_init__(self) -> None:
        for name, value, (least, most), unit in (
            ("width", self.width, WIDTHS, "inches"),
            ("font size", self.font_size, FONT_SIZES, "points"),
        ):
            if value is not None and not (isinstance(value, Real) and least <= float(value) <= most):
                raise InputError(f"The {name} is from {least:g} to {most:g} {unit}, not {value!r}.")
        if self.steps is not None and not self.steps:
            raise InputError("Choose at least one step.")
        for step in (*(self.steps or ()), self.step):
            if step is not None and not (isinstance(step, Integral) and step >= 1):
                raise InputError(f"Steps are whole numbers, counted from 1, not {step!r}.")

    def only(self, what: str, *usable: str) -> None:
        """Refuse a setting that would have no effect on `what`."""
        for field in fields(self):
            if field.name not in usable and getattr(self, field.name) is not None:
                raise InputError(f"The setting {field.name} does not apply to {what}.")


def parse_steps(text: str) -> list[int]:
    """Steps as people write them: "1-4, 8"."""
    steps: set[int] = set()
    for part in re.split(r"[,\s]+", re.sub(r"\s*[-–]\s*", "-", text).strip(", ")):
        found = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise InputError(f"Cannot read the steps {text!r}. Write them like 1-4,8.")
        steps.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(steps)
