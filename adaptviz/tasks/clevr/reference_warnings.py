"""The reference check's verdict in words: which phrase fits nothing, or too much, and at which step.

The network gives the verdict and the step, and its word attention picks the phrase. No object is looked at here.
"""

from collections.abc import Sequence
from itertools import groupby

from torch import Tensor

from adaptviz.networks.references import ABSENT, AMBIGUOUS, SOUND, verdicts
from adaptviz.tasks.clevr.lexicon import DESCRIBING, NOUNS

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
