"""An answer's first token, with " Yes" and " yes" as one class."""

from typing import Any

import torch
from torch import Tensor


class Vocabulary:
    """Every token of the model is in exactly one class, so no answer is ruled out."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        self.tokenizer = tokenizer
        texts: list[str] = tokenizer.batch_decode([[token] for token in range(size)])
        known = {text: token for token, text in enumerate(texts)}
        capitals = {}
        for token, text in enumerate(texts):
            capital = " " + text[1:].capitalize()
            # Only a plain lower-case word has a capital form, so that no two classes claim one token.
            if text.startswith(" ") and text.isascii() and text[1:].isalpha() and text.islower():
                capitals[token] = known.get(capital, -1)
        merged = set(capitals.values())
        plain = [token for token in range(size) if token not in merged]
        self.forms = torch.tensor([(token, capitals.get(token, -1)) for token in plain])
        """[classes, 2]: each class's token and its capitalised token, or −1 where it has none"""
        self.texts = [texts[token] for token in plain]
        self.special = {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
        self._classes = {token: c for c, pair in enumerate(self.forms.tolist()) for token in pair}

    def __len__(self) -> int:
        return len(self.texts)

    def class_of(self, token: int) -> int:
        """The class that a token is in."""
        return self._classes[token]

    def first_class(self, answer: str) -> int:
        """The class that `answer` begins with, when it follows "Assistant:"."""
        return self._classes[self.tokenizer.encode(" " + answer, add_special_tokens=False)[0]]


def merge_forms(logits: Tensor, forms: Tensor) -> Tensor:
    """Logits [..., classes] from token logits [..., tokens]: the probabilities of a class's forms add up."""
    paired = (forms[:, 1] >= 0).nonzero()[:, 0]
    merged = logits.index_select(-1, forms[:, 0])
    both = torch.logaddexp(merged.index_select(-1, paired), logits.index_select(-1, forms[paired, 1]))
    return merged.index_copy(-1, paired, both)
