"""An exit chooses an answer's first token. Where that is not all of it, the full model says the rest."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from adaptviz.tasks.vlm.backbone import Backbone
from adaptviz.tasks.vlm.decoder import Memory, run_layers

MOST_TOKENS = 12
BATCH = 48


class Begun(NamedTuple):
    """An answer to finish: to the question in `row`, from the class `first`."""

    row: int
    first: int
    one_word: bool = False
    """Whether to stop at the end of its first word, which is enough to name a runner-up."""


class Finished(NamedTuple):
    """A whole answer."""

    text: str
    probability: float = 1.0
    """Of its later tokens, given the first."""
    passes: int = 0
    """How many tokens went through all the layers to find it."""


def answer_text(text: str) -> str:
    """An answer as it is shown and scored: in lower case, without a full stop."""
    printable = "".join(filter(str.isprintable, " ".join(text.split())))
    return printable.strip().removesuffix(".").lower() or "(nothing)"


def finish(
    backbone: Backbone, picture: Memory, prompts: Memory, last: Tensor, begun: Sequence[Begun]
) -> list[Finished]:
    """Greedy decoding, for questions about one picture.

    `prompts` has been through all layers, and `last` [rows, width] is its state there.
    """
    finished = []
    for start in range(0, len(begun), BATCH):
        rows, classes, one_word = torch.tensor(begun[start : start + BATCH]).unbind(1)
        first = _likelier_form(backbone, last[rows], classes)
        finished += _decode(backbone, picture, _select(prompts, rows), first, one_word.tolist())
    return finished


def _likelier_form(backbone: Backbone, last: Tensor, classes: Tensor) -> Tensor:
    """A class is " kn" and " Kn". The model goes on best from the one that it would have said."""
    forms = backbone.vocabulary.forms[classes]
    scores = (backbone.network.lm_head.weight[forms] * (last * backbone.text.norm.weight)[:, None]).sum(-1)
    return forms.gather(1, scores.masked_fill(forms < 0, -torch.inf).argmax(1, keepdim=True))[:, 0]


def _decode(
    backbone: Backbone, picture: Memory, prompts: Memory, tokens: Tensor, one_word: Sequence[bool]
) -> list[Finished]:
    said, probability = [[token] for token in tokens.tolist()], [1.0] * len(tokens)
    going, past, finished = list(range(len(tokens))), [prompts], dict[int, Finished]()
    while going:
        real = torch.ones(len(going), 1, dtype=torch.bool)
        hidden = backbone.embed(torch.tensor([said[row][-1:] for row in going]))
        result = run_layers(backbone.text, range(backbone.depth), hidden, real, [picture, *past])
        past.append(Memory(result.entries, real))
        chances, tokens = backbone.token_logits(backbone.state(result.hidden)).softmax(-1).max(-1)
        for row, chance, token in zip(going, chances.tolist(), tokens.tolist(), strict=True):
            ids, ended = said[row], _ends(backbone, said[row], token)
            new_word = backbone.tokenizer.decode([token]).startswith(" ")
            if ended or len(ids) == MOST_TOKENS or (one_word[row] and new_word):
                text = answer_text(backbone.tokenizer.decode(ids, skip_special_tokens=True))
                if not (ended or new_word):  # cut off inside a word
                    text = text.rpartition(" ")[0] or text
                finished[row] = Finished(text if ended else f"{text} …", probability[row], len(ids))
            else:
                ids.append(token)
                probability[row] *= chance
        kept = [i for i, row in enumerate(going) if row not in finished]
        if len(kept) < len(going):
            going, past = [going[i] for i in kept], [_select(memory, kept) for memory in past]
    return [finished[row] for row in range(len(said))]


def _ends(backbone: Backbone, said: list[int], token: int) -> bool:
    """Whether `token` closes the answer. A point after a digit may be a decimal point."""
    tokenizer = backbone.tokenizer
    if token in backbone.vocabulary.special or said[-1] in backbone.vocabulary.special:
        return True
    text = tokenizer.decode([token])
    return "\n" in text or (text == "." and not tokenizer.decode(said[-1:]).isdigit())


def _select(memory: Memory, rows: Tensor | list[int]) -> Memory:
    """These rows. A single row stands for all, so it is never copied."""
    return memory if len(memory.real) == 1 else Memory(memory.entries[rows], memory.real[rows])


class Answers:
    """Whole answers to a batch of questions about one picture. Each is worked out once."""

    def __init__(
        self, backbone: Backbone, whole: Tensor, picture: Memory, prompts: Memory, last: Tensor
    ) -> None:
        self.backbone, self.whole = backbone, whole
        self._decode = partial(finish, backbone, picture, prompts, last)
        self._known: dict[Begun, Finished] = {}

    def prepare(self, begun: Iterable[Begun], also: Iterable[Begun] = ()) -> None:
        """Finish these together, and those in `also` even if their first token counts as whole."""
        wanted = sorted({*(each for each in begun if not self.whole[each.first]), *also} - self._known.keys())
        self._known.update(zip(wanted, self._decode(wanted), strict=True))

    def continued(self, begun: Begun) -> Finished:
        """What the full model makes of this first class."""
        self.prepare([], [begun])
        return self._known[begun]

    def given(self, begun: Begun) -> Finished:
        """The answer of an exit that chose this class."""
        if self.whole[begun.first]:
            return Finished(answer_text(self.backbone.vocabulary.texts[begun.first]))
        return self.continued(begun)
