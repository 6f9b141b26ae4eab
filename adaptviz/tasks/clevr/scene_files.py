"""Readers for question and scene files in the official CLEVR layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from adaptviz.core.examples import Example
from adaptviz.data.jsonstream import entries
from adaptviz.errors import InputError
from adaptviz.networks.programs import answer_text
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, Thing, to_ground


class SceneRecord(NamedTuple):
    things: list[Thing]
    centers: list[tuple[float, float]]
    """In pixels; empty if the file has none."""


def read_scenes(path: Path) -> dict[str, SceneRecord]:
    """Scenes by `image_filename`."""
    scenes = {}
    for number, entry in enumerate(entries(path, "scenes"), 1):
        try:
            objects = entry["objects"]
            centers = [tuple(o["pixel_coords"][:2]) for o in objects if "pixel_coords" in o]
            scenes[str(entry["image_filename"]).strip()] = SceneRecord([_thing(o) for o in objects], centers)
        except KeyError as error:
            raise InputError(f"Scene {number} of {path.name} has no {error}.") from error
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"Scene {number} of {path.name} is malformed: {error}.") from error
    if not scenes:
        raise InputError(f'{path.name} has no scenes: it needs a list under "scenes".')
    return scenes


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
        known = CLEVR.families[index] if index is not None and index < len(CLEVR.families) else None
        yield Example(
            entry["question"],
            entry["image_filename"].strip(),
            None if answer in (None, "") else answer_text(answer),
            family if index is None else index,
            known.name if known else "",
            known.group if known else "",
            len(program) if isinstance(program, list) and program else None,
        )
    if not number:
        raise InputError(f'{path.name} has no questions: it needs a list under "questions".')


def _thing(entry: dict[str, Any]) -> Thing:
    found = {name: str(entry[name]).strip().lower() for name in ATTRIBUTES}
    for name, value in found.items():
        if value not in ATTRIBUTES[name]:
            raise ValueError(f"{value!r} is not a CLEVR {name}")
    x, y = to_ground(float(entry["3d_coords"][0]), float(entry["3d_coords"][1]))
    return Thing(**found, x=x, y=y, rotation=float(entry.get("rotation") or 0))
