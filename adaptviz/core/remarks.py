"""Warnings and notes that depend on where a trace stops."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, NamedTuple

from adaptviz.core.labels import text_of


class Stop(NamedTuple):
    """What a remark may depend on."""

    step: int
    answer: str
    confidence: float
    wrong: int
    """How many of its answers, one for each position, are not their label."""


@dataclass(frozen=True)
class Remark:
    """A warning or note for some stops only. A trace stores all of them, and shows those that hold where
    it stops, under whichever rule is replayed. Every condition that is given must hold.

    text    `{step}`, `{answer}`, `{confidence}` and `{wrong}`, a count, stand for those at the stop
    steps   it stopped at one of these, from 1
    answer  it gave this answer
    below   its confidence is under this
    wrong   the answer is not the label; with positions, at least one is not
    """

    text: str
    _: KW_ONLY
    steps: Sequence[int] | None = None
    answer: str | None = None
    below: float | None = None
    wrong: bool = False

    def __post_init__(self) -> None:
        if self.steps is not None:  # as JSON gives them back, so that a saved remark compares equal
            object.__setattr__(self, "steps", tuple(map(int, self.steps)))

    def at(self, stop: Stop) -> str | None:
        """What it says of this stop, or None if it does not hold there."""
        holds = (
            (self.steps is None or stop.step in self.steps)
            and self.answer in (None, stop.answer)
            and (self.below is None or stop.confidence < self.below)
            and (stop.wrong > 0 or not self.wrong)
        )
        if not holds:
            return None
        # "Under 50%" is never said of "50%". Other braces may be a user's text.
        percent = min(round(100 * stop.confidence), math.ceil(round(100 * (self.below or 1), 6)) - 1)
        values = {"step": stop.step, "wrong": stop.wrong, "confidence": f"{percent}%"}
        text = self.text
        for name, value in (values | {"answer": stop.answer}).items():
            text = text.replace(f"{{{name}}}", str(value))
        return text


Remarks = Sequence[str | Remark]
"""Plain text holds at every stop."""


def read_remarks(values: Iterable[Any] | str | Remark | None) -> list[str | Remark]:
    """A list, also from one alone."""
    values = [values] if isinstance(values, str | Remark) else [] if values is None else values
    return [value if isinstance(value, Remark) else text_of(value) for value in values]


def shown(remarks: Remarks, stop: Stop) -> list[str]:
    """The texts that hold at this stop."""
    texts = (remark if isinstance(remark, str) else remark.at(stop) for remark in remarks)
    return [text for text in texts if text is not None]


def rewritten(remarks: Remarks, given: Remarks, stop: Stop) -> list[str | Remark]:
    """`remarks` after what they show at this stop is edited into `given`.

    A text that is handed back keeps its condition, and the remarks for other stops stay.
    """
    conditional = [remark for remark in remarks if isinstance(remark, Remark)]
    origins: dict[str | Remark | None, Remark] = {remark.at(stop): remark for remark in conditional}
    hidden = [remark for remark in conditional if remark.at(stop) is None]
    return list(dict.fromkeys([*(origins.get(each, each) for each in given), *hidden]))


def to_json(remarks: Remarks) -> list[Any]:
    return [remark if isinstance(remark, str) else asdict(remark) for remark in remarks]


def from_json(entries: Iterable[Any]) -> list[str | Remark]:
    return [entry if isinstance(entry, str) else Remark(**entry) for entry in entries]
