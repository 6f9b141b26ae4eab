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
    backbone: Backbone, picture: Memory, prompts: Memory, last: Tensor, begun: Sequence[tuple[int, int]]
) -> list[Finished]:
    """Greedy decoding of each (row of `prompts`, first class), for questions about one picture.

    `prompts` has been through all layers, and `last` [rows, width] is its state there.
    """
    finished = []
    for start in range(0, len(begun), BATCH):
        rows, classes = torch.tensor(begun[start : start + BATCH]).unbind(1)
        first = _likelier_form(backbone, last[rows], classes)
        finished += _decode(backbone, picture, _select(prompts, rows), first)
    return finished


def _likelier_form(backbone: Backbone, last: Tensor, classes: Tensor) -> Tensor:
    """A class is " kn" and " Kn". The model goes on best from the one that it would have said."""
    forms = backbone.vocabulary.forms[classes]
    scores = (backbone.network.lm_head.weight[forms] * (last * backbone.text.norm.weight)[:, None]).sum(-1)
    return forms.gather(1, scores.masked_fill(forms < 0, -torch.inf).argmax(1, keepdim=True))[:, 0]


def _decode(backbone: Backbone, picture: Memory, prompts: Memory, tokens: Tensor) -> list[Finished]:
    said, probability = [[token] for token in tokens.tolist()], torch.ones(len(tokens))
    going, past = torch.arange(len(tokens)), [prompts]
    for _ in range(MOST_TOKENS):
        real = torch.ones(len(going), 1, dtype=torch.bool)
        result = run_layers(
            backbone.text, range(backbone.depth), backbone.embed(tokens[:, None]), real, [picture, *past]
        )
        chance, tokens = backbone.token_logits(backbone.state(result.hidden)).softmax(-1).max(-1)
        pairs = zip(going.tolist(), tokens.tolist(), strict=True)
        kept = torch.tensor([not _ends(backbone, said[row], token) for row, token in pairs]).nonzero()[:, 0]
        past.append(Memory(result.entries, real))
        if len(kept) < len(going):
            going, tokens, chance = going[kept], tokens[kept], chance[kept]
            past = [_select(memory, kept) for memory in past]
        if not len(going):
            break
        probability[going] *= chance
        for row, token in zip(going.tolist(), tokens.tolist(), strict=True):
            said[row].append(token)
    return [_finished(backbone, ids, float(p)) for ids, p in zip(said, probability, strict=True)]


def _ends(backbone: Backbone, said: list[int], token: int) -> bool:
    """Whether `token` closes the answer. A point after a digit may be a decimal point."""
    tokenizer = backbone.tokenizer
    if token in backbone.vocabulary.special or said[-1] in backbone.vocabulary.special:
        return True
    text = tokenizer.decode([token])
    return "\n" in text or (text == "." and not tokenizer.decode(said[-1:]).isdigit())


def _finished(backbone: Backbone, ids: list[int], probability: float) -> Finished:
    text = answer_text(backbone.tokenizer.decode(ids, skip_special_tokens=True))
    if len(ids) > MOST_TOKENS:  # cut off, perhaps inside a word
        text = f"{text.rpartition(' ')[0] or text} …"
    return Finished(text, probability, min(len(ids), MOST_TOKENS))


def _select(memory: Memory, rows: Tensor) -> Memory:
    """These rows. A single row stands for all, so it is never copied."""
    return memory if len(memory.real) == 1 else Memory(memory.entries[rows], memory.real[rows])


class Answers:
    """Whole answers to a batch of questions about one picture. Each is worked out once."""

    def __init__(
        self, backbone: Backbone, whole: Tensor, picture: Memory, prompts: Memory, last: Tensor
    ) -> None:
        self.backbone, self.whole = backbone, whole
        self._decode = partial(finish, backbone, picture, prompts, last)
        self._known: dict[tuple[int, int], Finished] = {}

    def prepare(self, begun: Iterable[tuple[int, int]], also: Iterable[tuple[int, int]] = ()) -> None:
        """Finish these (row, first class) together, and those in `also` even if they count as whole."""
        wanted = sorted({*(pair for pair in begun if not self.whole[pair[1]]), *also} - self._known.keys())
        self._known.update(zip(wanted, self._decode(wanted), strict=True))

    def continued(self, row: int, first: int) -> Finished:
        """What the full model makes of this first class."""
        self.prepare([], [(row, first)])
        return self._known[row, first]

    def given(self, row: int, first: int) -> Finished:
        """The answer of an exit that chose this class."""
        if self.whole[first]:
            return Finished(answer_text(self.backbone.vocabulary.texts[first]))
        return self.continued(row, first)
