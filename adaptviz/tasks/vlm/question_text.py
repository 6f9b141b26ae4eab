"""A typed question in the form that the model knows best, with the word that each token belongs to."""

import re
import unicodedata
from collections.abc import Sequence

import torch
from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.networks.words import english_words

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


def warning_about(foreign: Sequence[str]) -> list[str]:
    """The model answers whatever it is given, so the user is told."""
    named = ", ".join(f"“{word[:30]}”" for word in foreign[:4])
    return [f"This model reads only English well, and may have misread {named}."] if foreign else []


def sentence(words: Sequence[str]) -> str:
    """The words as GQA would write them."""
    return " ".join(words).capitalize() + "?"


def word_shares(words: Sequence[str], spans: Sequence[tuple[int, int]]) -> Tensor:
    """[tokens, words]: 1 where a token of their `sentence`, at these spans, ends inside that word."""
    text = sentence(words)
    owners = [text[:end].count(" ") for _, end in spans]
    shares = torch.nn.functional.one_hot(torch.tensor(owners), len(words)).float()
    if spans[-1][0] == len(text) - 1:  # the question mark belongs to no word
        shares[-1] = 0
    return shares
