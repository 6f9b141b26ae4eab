"""A question takes for granted that what it asks about is there. The model is asked whether it is.

These word lists only find the thing's name in the question. The verdict is the network's.
"""

import re
from collections.abc import Sequence

ABSENT = 0.8
"""The probability of "no" from which a warning is given. `benchmarks/vlm.py premises` measures it."""
_POINTING = {"the", "this", "that", "these", "those"}
_BEFORE_A_VERB = {"do", "does", "did", "can", "could", "will", "would"}
_ENDS_A_NAME = (
    _POINTING
    | _BEFORE_A_VERB
    | set(
        """a an is are was were be has have had and or but not of in on at to by for from with without near next
    close behind above below under over inside outside beside between around along across like than which
    who what where made there here very too both all it he she they you i""".split()  # noqa: SIM905
    )
)
_NO_THING = set(
    """picture photo photograph image scene background foreground left right top bottom middle center centre
    front back side part half corner edge main subject color shape size material name kind type number
    weather time day season mood style setting place location answer same other one thing object""".split()  # noqa: SIM905
)


def thing_asked_about(words: Sequence[str]) -> str | None:
    """ "old man", in "what is the old man holding". None where the question names no thing."""
    parts = re.findall(r"[\w-]+|'s\b|[^\w\s]", " ".join(words))
    for start in (i + 1 for i, part in enumerate(parts) if part in _POINTING):
        end = start
        while end < min(len(parts), start + 4) and _continues_name(parts[end], first=end == start):
            end += 1
        before = parts[start - 2] if start > 1 else ""
        # The last word is no part of the name in "does the sign say" and "is the bird white".
        described = start == 2 and before in ("is", "are") and parts[end : end + 1] in ([], ["or"], ["and"])
        if end - start > 1 and (before in _BEFORE_A_VERB or described):
            end -= 1
        if end > start and _NO_THING.isdisjoint({parts[end - 1], parts[end - 1].removesuffix("s")}):
            return " ".join(parts[start:end])
    return None


def _continues_name(word: str, *, first: bool) -> bool:
    participle = len(word) > 5 and word.endswith(("ing", "ed")) and word != "building"
    return (
        word[0].isalpha()
        and word.isascii()
        and len(word) < 25
        and word not in _ENDS_A_NAME
        and (first or not participle)
    )


def question_about(thing: str) -> str:
    """It needs no article, and suits a plural too."""
    return f"Is there any {thing} in the picture?"


def warning_about(thing: str, absent: float) -> list[str]:
    """`absent` is the probability of "no" to `question_about` it."""
    if absent < ABSENT:
        return []
    return [
        f"Asked whether there is any “{thing}” in the picture, the model says no. Its answer may be a guess."
    ]
