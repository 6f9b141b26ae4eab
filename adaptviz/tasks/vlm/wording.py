"""A typed question in the form that the model knows best, with the word that each token belongs to."""

import re
import unicodedata
from collections.abc import Sequence

import torch
from torch import Tensor

from adaptviz.errors import InputError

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
