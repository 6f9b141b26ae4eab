"""Scoring a free answer against people's reference answers, as VQA does (Antol et al., 2015)."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLINGS = {word: str(number) for number, word in enumerate(_NUMBERS)} | {"none": "0"}
_ARTICLES = {"a", "an", "the"}
ENOUGH = 3
"""An answer that so many people gave gets full marks."""
RIGHT_FROM = 0.5
"""Where an answer must be either right or wrong, the least score that counts as right."""


def normal_answer(answer: str) -> str:
    """Without case, punctuation and articles, and with numbers in digits: "Two." is "2"."""
    text = re.sub(r"['’]|(?<=\d),(?=\d{3}\b)", "", answer.casefold())
    words = [_SPELLINGS.get(word, word) for word in re.findall(r"(?<!\w)-?\d+(?:\.\d+)?\b|\w+", text)]
    return " ".join([word for word in words if word not in _ARTICLES] or words) or answer.strip()


def stored(references: Sequence[str]) -> str:
    """As an evaluation's table holds them."""
    return json.dumps(sorted(references), ensure_ascii=False)


@lru_cache(maxsize=2**16)
def score(answer: str, references: str) -> float:
    """From 0 to 1, against `stored` references.

    It is min(people who gave it / 3, 1), as the mean over leaving each person out. With too few people
    for that, it is the share who gave it.
    """
    gave = [normal_answer(reference) == normal_answer(answer) for reference in json.loads(references)]
    if len(gave) <= ENOUGH:
        return sum(gave) / len(gave)
    return sum(min((sum(gave) - left_out) / ENOUGH, 1) for left_out in gave) / len(gave)
