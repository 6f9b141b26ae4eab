"""Whole answers as classes: a fixed list for the exits, and slots for whatever else the last step writes."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

LIKELY = 0.03
"""The last step writes out every answer that is at least this probable."""
LONGEST = 12
"""An answer is cut after so many tokens."""
SLOTS = 64
"""More than the answers that can be `LIKELY` at once."""
_NOTE_BYTES = 4096
_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS)}

Written = Mapping[str, float]
"""Answers, each with the probability of all its tokens and of its ending there."""


def likely_answers(
    first: Tensor, end: int, go_on: Callable[[Tensor, Tensor], Tensor]
) -> list[dict[tuple[int, ...], float]]:
    """Each question's answers as tokens: the greedy one, and all that are `LIKELY`.

    first  [questions, tokens]: the probabilities of an answer's first token
    end    the token that closes an answer. One that was cut has it as its own last token
    go_on  (rows, beginnings [rows, tokens so far]) → the next token's probabilities. `rows` says
           which of the call before, or at first which question, each beginning continues
    """
    answers: list[dict[tuple[int, ...], float]] = [{} for _ in first]
    owner, greedy = torch.arange(len(first)), torch.ones(len(first), dtype=torch.bool)
    said, chances = owner[:, None][:, :0], first.index_fill(1, torch.tensor(end), 0)
    while True:
        best, followed = chances.argmax(1), chances >= LIKELY
        followed[greedy, best[greedy]] = True
        for row in followed[:, end].nonzero()[:, 0].tolist():
            answers[owner[row]][tuple(said[row].tolist())] = float(chances[row, end])
        followed[:, end] = False
        if said.shape[1] == LONGEST:
            for row in followed.any(1).nonzero()[:, 0].tolist():
                answers[owner[row]][(*said[row].tolist(), end)] = float(
                    chances[row].sum() - chances[row, end]
                )
            return answers
        rows, tokens = followed.nonzero().T
        if not len(rows):
            return answers
        owner, greedy = owner[rows], greedy[rows] & (tokens == best[rows])
        said = torch.cat([said[rows], tokens[:, None]], 1)
        chances = chances[rows, tokens, None] * go_on(rows, said)


def spelled(text: str) -> str:
    """An answer as it is shown and scored: in lower case, with no full stop, and a number in digits."""
    printable = "".join(filter(str.isprintable, " ".join(text.split())))
    plain = printable.strip().removesuffix(".").lower().replace(" - ", "-").replace(" ' ", "'")
    return _DIGITS.get(plain, plain)[:80] or "(nothing)"


def text_of(tokens: Sequence[int], end: int, tokenizer: Any) -> str:
    """One of `likely_answers`, `spelled`."""
    text = spelled(tokenizer.decode(tokens, skip_special_tokens=True))
    return f"{text} …" if tokens[-1] == end else text


def added(answers: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The probabilities of one answer's spellings add up, as those of "two" and "2" do."""
    sums = defaultdict[str, float](float)
    for text, chance in answers:
        sums[text] += chance
    return dict(sums)


class Answers:
    """The classes of a photo model's logits: `listed`, and then `SLOTS`."""

    def __init__(self, listed: Sequence[str]) -> None:
        self.listed = list(listed)
        self._classes = {text: number for number, text in enumerate(listed)}

    def classes(self, texts: Sequence[str]) -> dict[str, int]:
        """An unlisted answer's slot follows from its text, so that it keeps it when the input is edited."""
        found: dict[str, int] = {}
        for text in texts:
            slot = zlib.crc32(text.encode())
            while len(self.listed) + slot % SLOTS in found.values():
                slot += 1
            found[text] = self._classes.get(text, len(self.listed) + slot % SLOTS)
        return found

    def with_empty_slots(self, logits: Tensor) -> Tensor:
        """[..., classes] of logits [..., listed]. A slot is less likely than any listed answer."""
        empty = logits.amin(-1, keepdim=True) - 1
        return torch.cat([logits, empty.expand(*logits.shape[:-1], SLOTS)], -1)

    def logits(self, chances: Tensor, written: Sequence[Written] = ()) -> Tensor:
        """[batch, classes], from the listed answers' probabilities [batch, listed] and each row's `written`.

        What these leave of 1 belongs to answers that nobody wrote out. It is spread over the list, so that
        it lowers the confidence and is no guess of its own.
        """
        rest = 1 - chances.sum(1, keepdim=True)
        if written:
            rest = rest - torch.tensor([[sum(own.values())] for own in written])
        logits = self.with_empty_slots((chances + rest.clamp(min=1e-6) / len(self.listed)).log())
        for row, own in zip(logits, written, strict=False):
            if own:
                # A long answer may be less likely than a listed one's share of the rest, and is still meant.
                share, places = row[: len(self.listed)].min().exp(), list(self.classes(list(own)).values())
                row[places] = (torch.tensor(list(own.values())) + 1.01 * share).log()
        return logits

    def names(self, written: Sequence[str]) -> Callable[[int], str]:
        """A class's text, for a question to which these answers were written."""
        slots = {number: text for text, number in self.classes(written).items()}
        return lambda number: self.listed[number] if number < len(self.listed) else slots.get(number, "")


def packed(values: Sequence[Any]) -> Tensor:
    """[batch, bytes]: a JSON value for each row, as a step's outputs must be tensors of one shape."""
    rows = [json.dumps(value, ensure_ascii=False).encode().ljust(_NOTE_BYTES) for value in values]
    return torch.frombuffer(bytearray(b"".join(rows)), dtype=torch.uint8).view(len(rows), -1)


def unpacked(row: Tensor) -> Any:
    """One row of `packed`."""
    return json.loads(row.numpy().tobytes())
