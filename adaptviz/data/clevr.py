"""A reader for question files in the official layout of CLEVR (Johnson et al., 2017)."""

from collections.abc import Iterator
from pathlib import Path

from adaptviz.core.examples import Example, answer_text
from adaptviz.data.jsonstream import entries
from adaptviz.errors import InputError


def read_questions(path: Path) -> Iterator[Example]:
    """One at a time, so that a file of any length can be read."""
    number = 0
    for number, entry in enumerate(entries(path, "questions"), 1):
        for key in ("question", "image_filename"):
            if not isinstance(entry, dict) or not isinstance(entry.get(key), str):
                raise InputError(f'Question {number} of {path.name} has no text under "{key}".')
        answer, family, program = (entry.get(key) for key in ("answer", "question_family_index", "program"))
        family = None if family in (None, "") else answer_text(family)
        index = int(family) if family and family.isdecimal() else None
        yield Example(
            entry["question"],
            entry["image_filename"].strip(),
            None if answer in (None, "") else answer_text(answer),
            family if index is None else index,
            "",
            "",
            len(program) if isinstance(program, list) and program else None,
        )
    if not number:
        raise InputError(f'{path.name} has no questions: it needs a list under "questions".')
