"""A small language model of the training questions, which says when a question is unlike them.

The reasoner answers any string of known words, and is as sure of a form that it never met as of any other.
"""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor, nn

from adaptviz.core import checkpoint
from adaptviz.networks.words import NUMBER_WORDS
from adaptviz.tasks.clevr.lexicon import ALIKE

NAME = "clevr-phrasing"
EDGE = "<edge>"
"""Stands before the first word and after the last."""
MOST_SURPRISE = 7.25
"""The negative log-probability of one word. About 2% of the training questions go past it."""
_QUOTED = 4
_KINDS = {word: kind for kind, words in {**ALIKE, "<number>": NUMBER_WORDS[3:]}.items() for word in words}


def tokens(words: Sequence[str]) -> list[str]:
    """What the language model reads: two more than there are words."""
    return [EDGE, *(_KINDS.get(word, word) for word in words), EDGE]


class Phrasing(nn.Module):
    """Token ids [batch, length] → logits of each next token [batch, length, tokens]."""

    def __init__(self, *, words: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width // 2)
        self.reader = nn.LSTM(width // 2, width, batch_first=True)
        self.next = nn.Linear(width, words)

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.next(self.reader(self.embedding(ids))[0])
        return logits


@cache
def _shipped() -> tuple[Phrasing, dict[str, int]]:
    card, weights = checkpoint.read(NAME)
    network = Phrasing(**card.config).eval()
    network.load_state_dict(weights)
    return network, {token: i for i, token in enumerate(card.vocabulary)}


@torch.inference_mode()
def surprises(words: Sequence[str]) -> Tensor:
    """[words + 1]: the negative log-probability of each word, and of the end. Infinite for an unknown word."""
    network, known = _shipped()
    ids = torch.tensor([known.get(token, -1) for token in tokens(words)])
    logits = network(ids[None, :-1].clamp(min=0))[0]
    surprise = nn.functional.cross_entropy(logits, ids[1:].clamp(min=0), reduction="none")
    return surprise.masked_fill(ids[1:] < 0, torch.inf)


def phrasing_warnings(words: Sequence[str]) -> list[str]:
    """Quotes the first place at which the question leaves the forms that were learned."""
    places = (surprises(words) > MOST_SURPRISE).nonzero()
    if not len(places):
        return []
    end = int(places[0]) + 1
    quoted = " ".join(words[:end][-_QUOTED:])
    verb = "ends with" if end > len(words) else "says"
    return [
        f"The model seldom or never met a question that {verb} “{quoted}”, so it may be answering another one. Try other words."
    ]
