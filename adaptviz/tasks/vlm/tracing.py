"""From a question's recorded steps to its trace, with whole words for answers and a doubt if it is due."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.trace import Trace
from adaptviz.halting.loop import Step
from adaptviz.tasks.vlm.decoder import Memory
from adaptviz.tasks.vlm.finishing import Answers, answer_text

if TYPE_CHECKING:
    from adaptviz.tasks.vlm.model import VLM

KEEP = 4
"""Leading answers kept at each step. Each may need finishing."""


def answers_to(model: "VLM", perception: Perception, wordings: Sequence[Wording], outputs: Step) -> Answers:
    """For questions about one picture, from their outputs [batch, steps, ...]."""
    backbone, entries = model.backbone, outputs["entries"].flatten(1, 2)
    lengths = torch.tensor([len(words.ids) + len(backbone.suffix) for words in wordings])
    real = torch.arange(entries.shape[-2], 0, -1) <= lengths[:, None]
    picture, last = perception.features.memory, outputs["state"][:, -1]
    return Answers(backbone, model.exits.heads.whole, picture, Memory(entries, real), last)


def numbered(model: "VLM", perception: Perception, wording: Wording, outputs: Step, keep: int) -> Trace:
    """The trace of outputs [steps, ...] under the model's own rule. Its answers are still class numbers."""
    return Trace.leading(
        outputs["logits"],
        outputs.get("gate_logits"),
        keep=keep,
        answers=str,
        rule=model.own_rule,
        gate_meaning=model.own_rule.gate_meaning,
        model=model.name,
        question=wording.text,
        words=wording.words,
        word_attention=outputs["word_attention"][:, : len(wording.words)],
        image_attention=outputs["image_attention"],
        picture=perception.picture,
        warnings=perception.warnings,
        key=model.key(perception, wording),
    )


def named(model: "VLM", trace: Trace, answers: Answers, row: int, notes: Sequence[str] = ()) -> Trace:
    """A `numbered` trace with whole answers, its doubt, and the rule that the model was given."""
    first, texts = int(trace.answer), model.backbone.vocabulary.texts
    leaders, chances = (values.flatten().tolist() for values in trace.leaders(KEEP, own=True))
    likeliest = [int(trace.answers[i]) for _, i in sorted(zip(chances, leaders, strict=True), reverse=True)]
    names: dict[int, str] = {}
    for c in dict.fromkeys([first, *likeliest, *map(int, trace.answers)]):
        text = answers.given(row, c).text
        # " couch" and " c" + "ouch" are two classes. The likelier one keeps the plain name.
        names[c] = f"{text} (from “{texts[c].strip()}”)" if text in names.values() else text
    chance, warnings = trace.confidence * answers.given(row, first).probability, list(trace.warnings)
    if chance < model.doubt:
        warnings.append(
            f"This small model is unsure: it gives “{names[first]}” {int(100 * chance)}%. "
            f"On real questions, most of its answers under {model.doubt:.0%} were wrong."
        )
    trace = trace.replace(answers=[names[int(c)] for c in trace.answers], warnings=warnings, notes=notes)
    return trace if model.rule == model.own_rule else trace.replace(rule=model.rule)


@torch.inference_mode()
def describe(
    model: "VLM", perception: Perception, wording: Wording, outputs: Step
) -> tuple[Trace, dict[str, int]]:
    """One question's trace, from its outputs [steps, ...], and the class of each of its answers."""
    answers = answers_to(model, perception, [wording], {name: value[None] for name, value in outputs.items()})
    trace = numbered(model, perception, wording, outputs, KEEP)
    classes, first = [int(c) for c in trace.answers], int(trace.answer)
    answers.prepare([(0, c) for c in classes], also=[(0, first)])
    trace = named(model, trace, answers, 0, _notes(model, answers, first))
    return trace, dict(zip(trace.answers, classes, strict=True))


def _notes(model: "VLM", answers: Answers, first: int) -> list[str]:
    backbone = model.backbone
    given, continued = answers.given(0, first), answers.continued(0, first)
    notes = [f"A step is {len(backbone.layers(1))} of the model's {backbone.depth} layers."]
    piece = backbone.vocabulary.texts[first].strip()
    if given.text != answer_text(piece):
        begun = f"“{piece}”" if piece else "a space"
        notes.append(
            f"The exit chose only the first token of “{given.text}”, {begun}, and the charts show that token's "
            f"probability. All {backbone.depth} layers then gave the rest {given.probability:.0%}."
        )
    elif given.passes:
        notes.append(f"All {backbone.depth} layers then ran, to learn that the answer ends here.")
    elif continued.text != given.text:
        notes.append(f"Left to go on, the full model would say “{continued.text}”.")
    return notes
