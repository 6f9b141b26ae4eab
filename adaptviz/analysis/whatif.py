"""Edits to an example, after which the model runs again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from adaptviz.core.capabilities import EditsObjects
from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.pictures import cover
from adaptviz.core.trace import Trace
from adaptviz.core.trace_inputs import object_numbers
from adaptviz.core.wrap import require_model
from adaptviz.errors import InputError


class Remove(NamedTuple):
    """Takes an object out of what the model is told."""

    object: int


class Change(NamedTuple):
    """Tells the model another value for one of an object's attributes."""

    object: int
    attribute: str
    value: str


class Reword(NamedTuple):
    """Puts `text` in a word's place. Empty text leaves the word out."""

    word: int
    text: str


class Block(NamedTuple):
    """Keeps one step's attention off an object."""

    object: int
    step: int


class Cover(NamedTuple):
    """Paints over a box of the picture, in its pixels, with the picture's mean colour."""

    left: float
    top: float
    right: float
    bottom: float


class StopAt(NamedTuple):
    """Stops at this step, whatever the rule says."""

    step: int


Edit = Remove | Change | Reword | Block | Cover | StopAt
"""Objects and words are counted from 0 in the trace that is edited, and steps from 1."""


def possible_edits(model: Model, trace: Trace) -> list[type[Edit]]:
    """The kinds of edit that this model can run on this trace."""
    kinds: list[type[Edit]] = []
    if isinstance(model, EditsObjects):
        kinds += [Remove, Change, Block] if trace.objects else []
    elif trace.picture and "picture" in model.takes:
        kinds.append(Cover)
    if trace.words and "question" in model.takes:
        kinds.append(Reword)
    return [*kinds, StopAt]


def describe(edit: Edit, trace: Trace) -> str:
    """Words that complete "What if we …"."""
    match edit:
        case Remove(i):
            return f"remove the {trace.objects[i].name}"
        case Change(i, _, value):
            return f"make the {trace.objects[i].name} {value}"
        case Reword(i, text):
            return f"read “{trace.words[i]}” as “{text}”" if text.strip() else f"leave out “{trace.words[i]}”"
        case Block(i, step):
            return f"hide the {trace.objects[i].name} from step {step}"
        case Cover(left, top, right, bottom):
            return f"cover the picture from ({left:.0f}, {top:.0f}) to ({right:.0f}, {bottom:.0f})"
    return f"stop at step {edit.step}"


def _check(edit: Edit, model: Model, trace: Trace) -> None:
    if not isinstance(edit, Edit):
        raise InputError(f"{edit!r} is not an edit, such as Reword(0, 'is') or StopAt(2).")
    allowed = {
        "object": range(len(trace.objects)),
        "word": range(len(trace.words)),
        "step": range(1, len(trace.logits) + 1),
    }
    for name, value in edit._asdict().items():
        if name in allowed and not (hasattr(value, "__index__") and value in allowed[name]):
            raise InputError(f"This trace has no {name} {value!r}.")
        if name == "text" and not isinstance(value, str):
            raise InputError(f"A word is replaced by text, not by {value!r}.")
    if type(edit) not in (possible := possible_edits(model, trace)):
        names = ", ".join(kind.__name__ for kind in possible)
        raise InputError(f"{model.name} cannot take {type(edit).__name__} here. It can take: {names}.")
    choices = model.choices() if isinstance(model, EditsObjects) else {}
    if isinstance(edit, Change) and edit.value not in choices.get(edit.attribute, ()):
        raise InputError(f"{edit.value!r} is not a {edit.attribute} that {model.name} knows.")


def _edited_objects(model: EditsObjects, trace: Trace, edits: Sequence[Edit]) -> Perception:
    objects, blocked = dict(enumerate(trace.objects)), set(trace.blocked)
    for edit in edits:
        match edit:
            case Remove(i):
                objects.pop(i, None)
            case Change(i, attribute, value) if i in objects:
                attributes = objects[i].attributes | {attribute: value}
                objects[i] = replace(objects[i], attributes=attributes, confidence=1.0)
            case Block(i, step):
                blocked.add((i, step))
    place = {i: now for now, i in enumerate(objects)}
    return replace(
        model.perceive_objects(list(objects.values())),
        picture=trace.picture,
        blocked=sorted((place[i], step) for i, step in blocked if i in place),
    )


def _edited_picture(model: Model, trace: Trace, edits: Sequence[Edit]) -> Perception:
    boxes, picture = [edit for edit in edits if isinstance(edit, Cover)], trace.picture
    if not boxes or picture is None:
        return model.recall(trace)
    for box in boxes:
        picture = cover(picture, box)
    return model.recall(trace.replace(picture=picture))


def what_if(model: Model, trace: Trace, edits: Sequence[Edit]) -> Trace:
    """The trace that `model` gives after the edits, which add to any that made `trace`."""
    require_model(model)
    edits, words, stop_at = (
        [edits] if isinstance(edits, Edit) else list(edits),
        list(trace.words),
        trace.stop_at,
    )
    for edit in edits:
        _check(edit, model, trace)
        if isinstance(edit, Reword):
            words[edit.word] = edit.text
        elif isinstance(edit, StopAt):
            stop_at = edit.step
    if all(isinstance(edit, StopAt) for edit in edits):
        return trace.replace(stop_at=stop_at)
    if isinstance(model, EditsObjects):
        perception = _edited_objects(model, trace, edits)
    else:
        perception = _edited_picture(model, trace, edits)
    # What the picture was doubted for still holds. Doubts about the words and the answer arise anew.
    perception = replace(perception, warnings=perception.warnings or _picture_warnings(model, trace))
    wording = model.read(trace.question if words == trace.words else model.join(words))
    numbers = object_numbers(trace.objects, trace.removed)
    removed = {edit.object for edit in edits if isinstance(edit, Remove)}
    return (
        model.with_rule(trace.rule)
        .trace(perception, wording)
        .replace(
            stop_at=stop_at,
            key=trace.key,  # the same coins, so that only the edits differ
            blocked=perception.blocked,
            removed=[
                *trace.removed,
                *(replace(trace.objects[i], number=numbers[i]) for i in sorted(removed)),
            ],
        )
    )


def _picture_warnings(model: Model, trace: Trace) -> list[str]:
    """Those of the trace's warnings that running it again, with its picture taken on trust, does not give."""
    if not trace.warnings:
        return []
    trusted = replace(model.recall(trace), warnings=[])
    again = model.with_rule(trace.rule).trace(trusted, model.read(trace.question))
    again = again.replace(stop_at=trace.stop_at, key=trace.key)  # a doubt about the stop is not the picture's
    return [warning for warning in trace.warnings if warning not in again.warnings]
