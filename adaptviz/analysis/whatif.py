"""Edits to an example, after which the model runs again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from adaptviz.core.inputs import Perception
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting.loop import State
from adaptviz.networks.mac import MASKED
from adaptviz.networks.object_model import WORLDS


class Remove(NamedTuple):
    object: int


class Change(NamedTuple):
    object: int
    attribute: str
    value: str


class Reword(NamedTuple):
    word: int
    text: str


class Block(NamedTuple):
    """Keeps one step's attention off an object."""

    object: int
    step: int


class StopAt(NamedTuple):
    step: int


Edit = Remove | Change | Reword | Block | StopAt
"""Objects and words are counted from 0 in the original trace, and steps from 1."""


def describe(edit: Edit, trace: Trace) -> str:
    match edit:
        case Remove(i):
            return f"remove the {trace.objects[i].name}"
        case Change(i, _, value):
            return f"make the {trace.objects[i].name} {value}"
        case Reword(i, text):
            return f"read “{trace.words[i]}” as “{text}”" if text.strip() else f"leave out “{trace.words[i]}”"
        case Block(i, step):
            return f"hide the {trace.objects[i].name} from step {step}"
    return f"stop at step {edit.step}"


def _check(edit: Edit, model: Model, trace: Trace) -> None:
    allowed = {
        "object": range(len(trace.objects)),
        "word": range(len(trace.words)),
        "step": range(1, len(trace.logits) + 1),
    }
    for name, value in edit._asdict().items():
        if name in allowed and value not in allowed[name]:
            raise InputError(f"This trace has no {name} {value}.")
    if isinstance(edit, Change) and edit.value not in WORLDS[model.kind].choices.get(edit.attribute, ()):
        raise InputError(f"{edit.value!r} is not a {edit.attribute} that {model.name} knows.")


def what_if(model: Model, trace: Trace, edits: Sequence[Edit]) -> Trace:
    """The trace that `model` gives after the edits. They change what it is told, not the pixels."""
    objects, words, stop_at = dict(enumerate(trace.objects)), list(trace.words), None
    for edit in edits:
        _check(edit, model, trace)
        match edit:
            case Remove(i):
                objects.pop(i, None)
            case Change(i, attribute, value) if i in objects:
                objects[i] = replace(
                    objects[i], attributes=objects[i].attributes | {attribute: value}, confidence=1.0
                )
            case Reword(i, text):
                words[i] = text
            case StopAt(step):
                stop_at = step
    if all(isinstance(edit, StopAt) for edit in edits):
        return trace.replace(stop_at=stop_at)
    if model.kind not in WORLDS:
        raise InputError(f"{model.name} has no objects to edit; it can only be stopped early.")
    world, kept = WORLDS[model.kind], list(objects.values())
    perception = Perception(
        picture=trace.picture, objects=kept, features=world.domain.features(world.scene(kept))
    )
    blocked = {(edit.object, edit.step) for edit in edits if isinstance(edit, Block)}

    def block(state: State, n: int) -> State:
        return state | {
            "object_mask": MASKED * torch.tensor([[(i, n) in blocked for i in objects] or [True]])
        }

    question = trace.question if words == trace.words else " ".join(words)
    after = model.with_rule(trace.rule).trace(perception, question, model.read(question), block)
    about_words = model.warnings(model.read(trace.question))
    warnings = [w for w in trace.warnings if w not in about_words] + after.warnings
    return after.replace(
        stop_at=stop_at, warnings=warnings, key=trace.key
    )  # the same coins, so that only the edits differ
