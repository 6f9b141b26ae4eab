"""Attribution for any model: leave out one word or cover one region, and run it again."""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise, product

import torch
from torch import Tensor

from adaptviz.analysis.integration import Score
from adaptviz.core.model import Input, Model
from adaptviz.core.pictures import Box, cover
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting.arrays import finite

Progress = Callable[[float], object]


def _drops(
    model: Model, trace: Trace, altered: Iterator[Input], count: int, score: Score, progress: Progress
) -> Tensor:
    """[N, count]: how much the score falls from the trace's own input to each altered one."""
    whole = model.recall(trace), model.read(trace.question)
    scores: list[Tensor] = []
    for batch in model.batches(chain([whole, whole], altered)):
        scores.extend(finite(score(model.run(batch))))  # infinity less infinity would be NaN
        progress(len(scores) / (count + 2))
    first, again, *others = scores
    if not first.allclose(again, rtol=1e-2, atol=1e-2):
        raise InputError(
            f"{model.name} gave two results for one input, so differences would be noise. Call .eval() on its modules."
        )
    return (first - torch.stack(others)).T.clone()


def word_credit(model: Model, trace: Trace, score: Score, progress: Progress) -> Tensor:
    """[N, words]"""
    if len(trace.words) < 2:
        raise InputError("Leaving out a word needs a question of at least two.")
    perception, words = model.recall(trace), trace.words
    shorter = ((perception, model.read(model.join(words[:i] + words[i + 1 :]))) for i in range(len(words)))
    return _drops(model, trace, shorter, len(words), score, progress)


def region_credit(model: Model, trace: Trace, score: Score, progress: Progress) -> Tensor:
    """[N, rows, columns], over the whole picture."""
    if (picture := trace.picture) is None:
        raise InputError("This trace has no picture.")
    wording, side = model.read(trace.question), model.regions
    across, down = (list(pairwise(i * length / side for i in range(side + 1))) for length in picture.size)
    boxes: list[Box] = [(left, top, right, bottom) for (top, bottom), (left, right) in product(down, across)]
    covered = ((model.see(cover(picture, box)), wording) for box in boxes)
    return _drops(model, trace, covered, len(boxes), score, progress).reshape(-1, side, side)
