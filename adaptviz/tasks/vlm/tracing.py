"""From a question's recorded steps to its trace, with whole words for answers and a doubt if it is due."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.trace import Trace
from adaptviz.halting.loop import Step
from adaptviz.tasks.vlm.decoder import Memory
from adaptviz.tasks.vlm.finishing import Answers, Begun, answer_text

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
        warnings=[*perception.warnings, *wording.warnings],
        key=model.key(perception, wording),
    )


def to_finish(trace: Trace, row: int) -> list[Begun]:
    """Each answer of a `numbered` trace: first the one given, then the likelier ones.

    Whatever leads at some step may be another rule's answer, so it is finished in full.
    """
    own, chances = trace.leaders(KEEP, own=True)
    leading = torch.cat([own[:, 0], trace.leaders()[0][:, 0]])
    order = own.flatten()[chances.flatten().argsort(descending=True, stable=True)].tolist()
    places = dict.fromkeys([trace.answers.index(trace.answer), *order, *range(len(trace.answers))])
    return [Begun(row, int(trace.answers[i]), one_word=i not in leading) for i in places]


def named(model: "VLM", trace: Trace, answers: Answers, begun: Sequence[Begun]) -> Trace:
    """A `numbered` trace with these of its answers finished, its doubt, and the model's present rule."""
    texts, names = model.backbone.vocabulary.texts, dict[int, str]()
    for each in begun:
        text = answers.given(each).text
        # " couch" and " c" + "ouch" are two classes. The likelier one keeps the plain name.
        names[each.first] = f"{text} (from “{texts[each.first].strip()}”)" if text in names.values() else text
    given = answers.given(begun[0])
    chance, warnings = trace.confidence * given.probability, list(trace.warnings)
    if chance < model.doubt:
        warnings.append(
            f"This small model is unsure: it gives “{given.text}” {int(100 * chance)}%. "
            f"On real questions, most of its answers under {model.doubt:.0%} were wrong."
        )
    labels = [names.get(c, f"{texts[c].strip()}…") for c in map(int, trace.answers)]
    trace = trace.replace(answers=labels, warnings=warnings)
    return trace if model.rule == model.own_rule else trace.replace(rule=model.rule)


@torch.inference_mode()
def describe(
    model: "VLM", perception: Perception, wording: Wording, outputs: Step
) -> tuple[Trace, dict[str, int]]:
    """One question's trace, from its outputs [steps, ...], and the class of each of its answers."""
    answers = answers_to(model, perception, [wording], {name: value[None] for name, value in outputs.items()})
    trace = numbered(model, perception, wording, outputs, KEEP)
    begun, classes = to_finish(trace, 0), [int(c) for c in trace.answers]
    answers.prepare(begun, also=begun[:1])
    trace = _with_remarks(named(model, trace, answers, begun), answers, begun[0])
    return trace, dict(zip(trace.answers, classes, strict=True))


def _with_remarks(trace: Trace, answers: Answers, begun: Begun) -> Trace:
    """Says what the later layers did for the answer, or would have done."""
    backbone, given, continued = answers.backbone, answers.given(begun), answers.continued(begun)
    notes = [f"A step is {len(backbone.layers(1))} of the model's {backbone.depth} layers."]
    warnings: list[str] = []
    piece = backbone.vocabulary.texts[begun.first].strip()
    if given.text != answer_text(piece):
        start = f"“{piece}”" if piece else "the space before it"
        notes.append(
            f"The exit chose only the first token of “{given.text}”, {start}, and the charts show that token's "
            f"probability. All {backbone.depth} layers then gave the rest {given.probability:.0%}."
        )
    elif given.passes:
        notes.append(f"All {backbone.depth} layers then ran, to learn that “{given.text}” ends there.")
    elif continued.text != given.text:
        inside_a_word = continued.text.removeprefix(given.text)[:1].isalpha()
        remarks = warnings if inside_a_word else notes
        remarks.append(f"The exit ended at “{given.text}”. The full model would go on: “{continued.text}”.")
    return trace.replace(notes=notes, warnings=[*trace.warnings, *warnings])
