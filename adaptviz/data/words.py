"""From what a person typed to the words that a model knows."""

import re
import unicodedata
import zlib
from collections.abc import Container, Sequence
from functools import cache

import numpy as np
import torch
from rapidfuzz import process
from rapidfuzz.distance import DamerauLevenshtein
from torch import Tensor

from adaptviz.core.inputs import Wording
from adaptviz.errors import InputError

PAD, UNKNOWN = "<pad>", "<unk>"
BREAK = ";"
"""Stands between two sentences, for a model that has it among its words."""
MOST_WORDS = 60
MOST_CHARACTERS = 1000
NUMBER_WORDS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
).split()
_SPELLINGS = {
    "grey": "gray",
    "colour": "color",
    "colours": "colors",
    "coloured": "colored",
    "centre": "center",
    "matt": "matte",
    "whats": "what is",
    "isnt": "is not",
    "arent": "are not",
    "doesnt": "does not",
    "dont": "do not",
    "cannot": "can not",
    "can't": "can not",
    "inbetween": "in between",
    "cant": "can not",
    "won't": "will not",
    "&": "and",
    "#": "number",
    "1st": "first",
    "2nd": "second",
    "3rd": "third",
    **{str(n): word for n, word in enumerate(NUMBER_WORDS)},
}
_TOKEN = re.compile(
    r"""
    (?:(?<!\w)[-−.])?\d+(?:[-–.,/*]\d+)+ | (?<![\w.-])[-−.]\d+   # 2.5, 2-3 and -1 are not whole numbers
    | [^\W_]+(?:'[^\W_]+)?
    | != | [^\w\s]
    """,
    re.VERBOSE,
)


def _is_punctuation(token: str) -> bool:
    """Signs that carry a meaning, such as < or %, are not: they stay, to be named as unknown."""
    return len(token) == 1 and token not in "&#%" and unicodedata.category(token).startswith(("P", "M", "C"))


@cache
def english_words() -> Container[str]:
    from spellchecker import SpellChecker  # 160,000 words, needed only once a word looks like a typo

    return frozenset(SpellChecker().word_frequency.dictionary)


def split_words(text: str, *, breaks: bool = False) -> list[str]:
    """Lower-case words, without punctuation, contractions or variant spellings. `breaks` keeps each `BREAK`."""
    text = re.sub("[’‘ʼ`´]", "'", text)
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    text = re.sub(r"(?<=[a-z]{2}) ?/ ?(?=[a-z]{2})", " or ", text.lower().replace("and/or", "or"))
    words: list[str] = []
    for word in _TOKEN.findall(text):
        if _is_punctuation(word):
            if breaks and word in ";.?!" and words and words[-1] != BREAK:
                words.append(BREAK)
            continue
        word = _SPELLINGS.get(word, word)
        if "'" in word:
            word = re.sub(r"^(what|that|it|there|which|where|who)'s$", r"\1 is", word)
            word = word.replace("n't", " not").replace("'re", " are").removesuffix("'s")
        words += word.split()
    return words[:-1] if words[-1:] == [BREAK] else words


def pad_words(questions: Sequence[Sequence[int]]) -> Tensor:
    """Word ids [questions, longest], padded with 0."""
    words = np.zeros((len(questions), max(map(len, questions))), np.int64)
    for row, ids in zip(words, questions, strict=True):
        row[: len(ids)] = ids
    return torch.from_numpy(words)


def question_key(wording: Wording) -> int:
    """A question always gets the same PonderNet coins, and different questions different ones."""
    return zlib.crc32(np.array(wording.ids, "<i4").tobytes())


def _warnings(corrected: dict[str, str], unknown: list[str]) -> list[str]:
    notes = [f"Read “{typed}” as “{word}”." for typed, word in corrected.items()]
    if unknown:
        names = ", ".join(f"“{word}”" for word in dict.fromkeys(unknown))
        notes.append(f"The model never learned {names}, so its answer may not fit your question.")
    return notes


class Vocabulary:
    """A model's words. Id 0 is padding."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ids = {word: i for i, word in enumerate(words)}

    def split(self, text: str) -> list[str]:
        """The words as typed, with "nonblue" as "non", "blue"."""
        words = []
        for word in split_words(text, breaks=BREAK in self.ids):
            joined = (
                word.startswith("non") and word not in self.ids and len(word) > 5 and word[3:] in self.ids
            )
            words += ["non", word[3:]] if joined else [word]
        return words

    def read(self, text: str) -> Wording:
        """What the model is given for a typed question, with a warning for each word that it lacks."""
        if len(text) > MOST_CHARACTERS or len(typed := self.split(text)) > MOST_WORDS:
            raise InputError(
                f"This question is too long: the limit is {MOST_WORDS} words and {MOST_CHARACTERS} characters."
            )
        if not typed or not any(character.isalnum() for character in text):
            raise InputError("Type a question, such as “How many objects are there?”")
        corrected = {w: near for w in typed if w not in self.ids and (near := self._nearest(w))}
        words = [corrected.get(word, word) for word in typed]
        unknown = [word for word in words if word not in self.ids]
        if UNKNOWN not in self.ids:  # an imported model has no way to take them in
            words = [word for word in words if word in self.ids]
        if not words:
            raise InputError("The model knows none of these words.")
        warnings = _warnings(corrected, unknown)
        if re.search(r"\?.*\w.*\?", text, re.S):
            warnings.append(
                "This is several questions, and the model gives one answer. Ask them one at a time."
            )
        return Wording(text, words, self.encode(words), warnings, unknown, corrected)

    def encode(self, words: Sequence[str]) -> list[int]:
        """Each word's id."""
        return [self.ids[word if word in self.ids else UNKNOWN] for word in words]

    def _nearest(self, word: str) -> str | None:
        """The commonest known word one slip away, or two for a long word, if this is no real word.

        A short word is one slip from many real ones (cat, can), so there only swaps count, and
        for four letters a dropped one.
        """
        if not word.isalpha() or word.removeprefix("un") in self.ids:
            return None  # "3cubes" and "unmetallic" do not mean "cubes" and "metallic"
        slips = 1 if len(word) < 9 else 2
        for near, *_ in process.extract(
            word, self.words, scorer=DamerauLevenshtein.distance, score_cutoff=slips
        ):
            if sorted(near) == sorted(word) or (len(word) + len(near) >= 9 and near.isalpha()):
                return None if word in english_words() else near
        return None
