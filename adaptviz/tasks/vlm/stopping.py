"""Questions that really stop: no layer runs after the exit, unless the answer has to be finished."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from adaptviz.core.inputs import Perception, Wording
from adaptviz.halting.stepping import Carry, Stepper
from adaptviz.tasks.vlm.backbone import Backbone
from adaptviz.tasks.vlm.decoder import Memory
from adaptviz.tasks.vlm.finishing import Answers, Begun, Finished

if TYPE_CHECKING:
    from adaptviz.tasks.vlm.model import VLM


class Stop(NamedTuple):
    """Where one question stopped, and with what."""

    step: int
    confidence: float
    """The probability of the first token."""
    answer: Finished

    def layers(self, backbone: Backbone, wording: Wording) -> float:
        """The layers that its prompt went through. A further token counts as its share of the prompt."""
        if not self.answer.passes:
            return backbone.layers(self.step).stop
        return backbone.depth * (1 + self.answer.passes / (len(wording.ids) + len(backbone.suffix)))


@torch.inference_mode()
def stop_early(model: "VLM", perception: Perception, wordings: Sequence[Wording]) -> list[Stop]:
    """The stops and answers that `ask` would give to these questions about one picture."""
    backbone, picture, whole = model.backbone, perception.features.memory, model.exits.heads.whole
    hidden, real = backbone.prompts([words.ids for words in wordings])
    count, shape = len(wordings), picture.entries.shape
    entries = hidden.new_empty(count, *shape[1:-2], real.shape[1], shape[-1])
    states = hidden.new_zeros(count, model.max_steps, backbone.width)
    going, confidence = torch.arange(count), torch.zeros(count)
    steps, first = torch.zeros_like(going), torch.zeros_like(going)
    keys = torch.tensor([model.key(perception, words) for words in wordings])
    stepper, carry = Stepper(model.rule, model.max_steps, keys), Carry()
    for n in range(1, model.max_steps + 1):
        result, layers = backbone.step(n, hidden, real[going], picture), backbone.layers(n)
        entries[going, layers.start : layers.stop] = result.entries
        states[going, n - 1] = backbone.state(result.hidden)
        if len(deciding := going[steps[going] == 0]):
            carry = stepper.advance(carry, model.answer(states[deciding, :n]), n)
            stop = carry["stop"] | (n == model.max_steps)
            steps[deciding[stop]] = n
            confidence[deciding[stop]], first[deciding[stop]] = carry["answer"][stop].max(-1)
            carry = {name: value[~stop] for name, value in carry.items()}
        needed = (steps[going] == 0) | ~whole[first[going]]
        going, hidden = going[needed], result.hidden[needed]
        if not len(going):
            break
    answers = Answers(backbone, whole, picture, Memory(entries, real), states[:, -1])
    return finished_stops(answers, steps, confidence, first)


def finished_stops(answers: Answers, steps: Tensor, confidence: Tensor, first: Tensor) -> list[Stop]:
    """From each question's stop, and the probability and class of its first token: each [batch]."""
    begun = [Begun(row, c) for row, c in enumerate(first.tolist())]
    answers.prepare(begun)
    return list(map(Stop, steps.tolist(), confidence.tolist(), map(answers.given, begun)))
