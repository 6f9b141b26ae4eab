"""A typed question in the form that the networks know best, and the thing that it takes for granted."""

import re
import unicodedata
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz import InputError
from adaptviz.data import english_words

MOST_WORDS = 60
MOST_TOKENS = 160
_SPELLINGS = {"colour": "color", "colours": "colors", "grey": "gray", "what's": "what is"}
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def question_words(question: str) -> list[str]:
    """Letter case, quotes, spacing and the closing mark make no difference."""
    text = unicodedata.normalize("NFKC", question).encode(errors="ignore").decode().translate(_QUOTES).lower()
    words = (
        re.sub(r"[\w']+", lambda word: _SPELLINGS.get(word[0], word[0]), text).rstrip("?.! \t\r\n").split()
    )
    if not any(character.isalnum() for character in text):
        raise InputError("Type a question.")
    if len(words) > MOST_WORDS:
        raise InputError(f"This question has {len(words)} words, over the limit of {MOST_WORDS}.")
    return words


def foreign_words(words: Sequence[str]) -> list[str]:
    """Those that no English dictionary has: another language's, slips of the hand, and rare names."""
    parts = re.findall(r"[^\W\d_]{2,}(?![\w'])|[^\W\d_]{2,}(?='s)", " ".join(words))
    return [part for part in dict.fromkeys(parts) if part not in english_words()]


def sentence(words: Sequence[str]) -> str:
    """The words as GQA would write them."""
    return " ".join(words).capitalize() + "?"


def word_shares(words: Sequence[str], spans: Sequence[tuple[int, int]]) -> Tensor:
    """[tokens, words]: 1 where a token of their `sentence`, at these spans, ends inside that word.

    The question mark belongs to no word, nor does a token that the tokenizer adds.
    """
    text = sentence(words)
    owners = torch.tensor([text[:end].count(" ") for _, end in spans])
    typed = torch.tensor([start < min(end, len(text) - 1) for start, end in spans])
    return F.one_hot(owners, len(words)) * typed[:, None].float()


# These word lists only find the thing's name in a question. Whether it is there is the network's verdict.
_POINTING = {"the", "this", "that", "these", "those", "my", "our", "your"}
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
    counted = [2] if parts[:2] == ["how", "many"] else []
    for start in counted + [i + 1 for i, part in enumerate(parts) if part in _POINTING]:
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


def telling_words(words: Sequence[str]) -> list[bool]:
    """For each word, whether it is more than grammar, as "the" and "is" are. All are, if none is."""
    telling = [word not in _ENDS_A_NAME for word in words]
    return telling if any(telling) else [True] * len(words)


def question_about(thing: str) -> str:
    """Whether it is there. This needs no article, and suits a plural too."""
    return f"Is there any {thing} in the picture?"
