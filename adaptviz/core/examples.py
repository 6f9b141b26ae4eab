"""A question to evaluate on, from whichever data set."""

from typing import Any, NamedTuple


class Example(NamedTuple):
    question: str
    image: str
    answer: str | None = None
    family: Any = None
    """A family's number, or a type's name."""
    family_name: str = ""
    group: str = ""
    program_length: int | None = None
