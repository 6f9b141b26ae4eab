"""When not to believe the reasoner: the question is unlike those that it learned, or a phrase fits no one object.

The reasoner answers any string of known words, and is as sure of a form that it never met as of any other. So a
small language model of the training questions judges the wording. The reasoner's own reference check judges
the phrases, and its word attention picks the one at fault. No object is looked at here.
"""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

import torch
from torch import Tensor, nn

from adaptviz import checkpoint
from adaptviz.data import NUMBER_WORDS
from adaptviz.tasks.clevr.questions.lexicon import ALIKE, DESCRIBING, NOUNS
from adaptviz.tasks.reasoner.references import ABSENT, AMBIGUOUS, SOUND, verdicts

EVERYDAY, OFFICIAL = "clevr-phrasing", "clevr-phrasing-official"
EDGE = "<edge>"
"""Stands before the first word and after the last."""
MOST_SURPRISE = 10.0
"""The negative log-probability of one word. About one in eleven of the questions that people type goes past it."""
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
def _shipped(name: str) -> tuple[Phrasing, dict[str, int]]:
    card, weights = checkpoint.read(name)
    return checkpoint.restore(Phrasing, card, weights), {token: i for i, token in enumerate(card.vocabulary)}


def phrasing_of(vocabulary: Sequence[str]) -> str:
    """Which language model is of a reasoner's questions. One that lacks any everyday word is held to the official forms."""
    return EVERYDAY if _shipped(EVERYDAY)[1].keys() <= set(tokens(vocabulary)) else OFFICIAL


@torch.inference_mode()
def surprises(words: Sequence[str], phrasing: str = EVERYDAY) -> Tensor:
    """[words + 1]: the negative log-probability of each word, and of the end. Infinite for an unknown word."""
    network, known = _shipped(phrasing)
    ids = torch.tensor([known.get(token, -1) for token in tokens(words)])
    logits = network(ids[None, :-1].clamp(min=0))[0]
    surprise = nn.functional.cross_entropy(logits, ids[1:].clamp(min=0), reduction="none")
    return surprise.masked_fill(ids[1:] < 0, torch.inf)


def phrasing_warnings(words: Sequence[str], phrasing: str = EVERYDAY) -> list[str]:
    """Quotes the first place at which the question leaves the forms that were learned."""
    places = (surprises(words, phrasing) > MOST_SURPRISE).nonzero()
    if not len(places):
        return []
    end = int(places[0]) + 1
    quoted = " ".join(words[:end][-_QUOTED:])
    verb = "ends with" if end > len(words) else "says"
    return [
        f"The model seldom or never met a question that {verb} “{quoted}”, so it may be answering another one. Try other words."
    ]


LEAST_SOUND = 0.5
_RELATIONS = frozenset("left right front behind back same different between next near beside by".split())  # noqa: SIM905


def _phrases(words: Sequence[str]) -> list[range]:
    """Runs such as "small red cube". In "is the cube red" the phrase ends at its noun."""
    phrases = []
    for inside, places in groupby(range(len(words)), lambda i: words[i] in DESCRIBING):
        run = list(places)
        # In "the shape of" and "what shape is", "shape" is no object.
        if inside and [words[i] for i in run] not in (["shape"], ["finish"]):
            last = max((i for i in run if words[i] in NOUNS), default=run[-1])
            phrases.append(range(run[0], last + 1))
    return phrases


def _words_at_fault(attention: Tensor, words: Sequence[str]) -> tuple[range, bool]:
    """What the last step of `attention` [steps, words] read, and whether that is a whole phrase of its own."""
    phrases = _phrases(words)
    if not phrases:
        return range(len(words)), False
    *earlier, first = (
        max(range(len(phrases)), key=lambda p: float(row[phrases[p]].sum())) for row in attention
    )
    if first in earlier:  # the phrase itself passed then, so the fault lies in what is asked of it
        before = range(phrases[first - 1].stop if first else 0, phrases[first].start)
        start = next((i for i in before if words[i] in _RELATIONS), phrases[first].start)
        return range(start, phrases[first].stop), False
    last = first
    while last + 1 < len(phrases):  # with its clause, if earlier steps found what the clause names
        link = set(words[phrases[last].stop : phrases[last + 1].start])
        if "not" not in link and not (last + 1 in earlier and link & {*_RELATIONS, "to"}):
            break
        last += 1
    return range(phrases[first].start, phrases[last].stop), True


def reference_warnings(by_step: Tensor, attention: Tensor, words: Sequence[str]) -> list[str]:
    """From one question's reference check [steps, 3] and word attention [steps, words]."""
    overall = verdicts(by_step[None])[0].exp()
    if overall[SOUND] >= LEAST_SOUND:
        return []
    kind = ABSENT if overall[ABSENT] > overall[AMBIGUOUS] else AMBIGUOUS
    step = int(by_step[:, kind].argmax()) + 1
    places, whole = _words_at_fault(attention[:step], words)
    phrase, lead = " ".join(words[i] for i in places), f"At step {step} the model found"
    if kind == AMBIGUOUS:
        return [
            f"{lead} that several objects fit “{phrase}”, so its answer may be about any of them. Say which one you mean."
        ]
    if whole:
        return [f"{lead} no “{phrase}” in the picture, so its answer is a guess."]
    return [f"{lead} no one object that fits “{phrase}”, so its answer is a guess."]
