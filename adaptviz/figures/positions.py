"""What the viewer and the exports show of a trace that answers at many positions."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

import torch

from adaptviz.chart import Chart, Series
from adaptviz.core.trace import Trace
from adaptviz.figures.palette import AMBER, NEUTRAL
from adaptviz.figures.wording import Heading, readable

TEXT = Heading("text", "Where each token stops", "Shade and number: the step at which its guess was taken.")
TABLE = Heading(
    "table",
    "The leading guess at each step and token",
    "A stronger shade is a surer guess. The stop is boxed, and steps after it are in italics.",
)
BOARD = Heading("board", "The board at this step", "Each cell holds the network’s leading answer there.")


class Positions(NamedTuple):
    """Tables are [steps][positions]. Guesses are indices into `answers`."""

    names: list[str]
    answers: list[str]
    stops: list[int]
    guesses: list[list[int]]
    chances: list[list[float]]
    standing: list[list[int]]
    """As `guesses`, but a clue keeps its label, and a position that stops by itself keeps its answer."""
    standing_chances: list[list[float]]
    clues: list[bool]
    labels: list[str | None]

    def is_wrong(self, step: int, position: int) -> bool:
        """`step` counts from 0."""
        return self.labels[position] not in (None, self.answers[self.standing[step][position]])

    def has_changed(self, step: int, position: int) -> bool:
        """`step` counts from 0."""
        return step > 0 and self.standing[step][position] != self.standing[step - 1][position]


def positions_of(trace: Trace) -> Positions:
    """The leading guess and its probability at every step and position."""
    guesses, chances = (values[..., 0] for values in trace.leaders())
    chances, stops = chances.double().round(decimals=3), torch.tensor(trace.position_steps)
    rows = torch.arange(trace.max_steps)[:, None].expand_as(guesses)
    if stops.min() < stops.max():
        rows = torch.minimum(rows, stops - 1)
    standing, count = guesses.gather(0, rows), len(trace.positions)
    clues = [False] * count if trace.clues is None else trace.clues.tolist()
    labels = trace.label or [None] * count
    for i, label in enumerate(labels):
        if clues[i] and label in trace.answers:
            standing[:, i] = trace.answers.index(label)
    # A vocabulary has thousands of names that never lead.
    used, numbers = torch.stack([guesses, standing]).unique(return_inverse=True)
    return Positions(
        names=[readable(name) for name in trace.positions],
        answers=[readable(trace.answers[i]) for i in used.tolist()],
        stops=stops.tolist(),
        guesses=numbers[0].tolist(),
        chances=chances.tolist(),
        standing=numbers[1].tolist(),
        standing_chances=chances.gather(0, rows).tolist(),
        clues=clues,
        labels=[None if label is None else readable(label) for label in labels],
    )


def first_position(trace: Trace) -> int:
    """The position of the headline, or else the one that stops, and then settles, last."""
    if trace.answer_at is not None:
        return trace.answer_at
    guesses = trace.leaders()[0][: trace.steps, :, 0]
    unsettled = (guesses != guesses[-1]).sum(0)
    return int((torch.tensor(trace.position_steps) * trace.max_steps + unsettled).argmax())


def same_places(tokens: Sequence[str], others: Sequence[str]) -> list[int]:
    """For each token, the one of `others` that ends at, or holds, the same place in the text.

    Two models cut one text differently, so a token's number says nothing. Where the texts differ, it is
    the last place that they share.
    """
    if list(tokens) == list(others):
        return list(range(len(tokens)))
    text, other = "".join(tokens), "".join(others)
    blocks = SequenceMatcher(None, text, other, autojunk=False).get_matching_blocks()[:-1]
    other_ends, found = list(accumulate(map(len, others))), []
    for end in accumulate(map(len, tokens)):
        block = next((block for block in reversed(blocks) if block.a < end), None)
        found.append(bisect_left(other_ends, block.b + min(end - block.a, block.size)) if block else 0)
    return found


def subject(trace: Trace, position: int) -> str:
    """Says whose charts these are."""
    name = readable(trace.positions[position])
    return f"At cell {name}" if trace.grid else f"At token {position + 1}, “{name}”"


def block_side(trace: Trace) -> int:
    """The side of the blocks that a square board of as many answers as rows falls into, or 0."""
    count = len(trace.answers)
    side = math.isqrt(count)
    return side if trace.grid == (count, count) and side**2 == count else 0


def settling_chart(trace: Trace, table: Positions) -> Chart:
    """All positions but the clues, step by step."""
    free = [i for i, clue in enumerate(table.clues) if not clue] or list(range(len(table.clues)))
    labelled, steps = [i for i in free if table.labels[i] is not None], range(trace.max_steps)
    changed = [sum(table.has_changed(n, i) for i in free) / len(free) for n in steps]
    series = [Series("changed their answer", changed, "bar", AMBER)]
    if labelled:
        right = [sum(not table.is_wrong(n, i) for i in labelled) / len(labelled) for n in steps]
        series.append(Series("right", right, "line", trace.rule.color))
    else:
        sure = [sum(table.standing_chances[n][i] for i in free) / len(free) for n in steps]
        series.append(Series("mean confidence", sure, "line", trace.rule.color))
    if len(set(table.stops)) > 1:
        stopped = [sum(table.stops[i] <= n + 1 for i in free) / len(free) for n in steps]
        series.append(Series("stopped", stopped, "dash", NEUTRAL))
    units = "cells to fill" if trace.grid else "tokens"
    return Chart("settling", "How it settles", f"Shares of all {len(free)} {units}, step by step.", series)
