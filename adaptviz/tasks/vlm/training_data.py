"""A folder of GQA questions and photos, as rows of cached states."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm

from adaptviz.core.examples import Example
from adaptviz.core.pictures import read_picture
from adaptviz.tasks.vlm.backbone import Backbone
from adaptviz.tasks.vlm.cache import Cache
from adaptviz.tasks.vlm.fitting import Rows, Shortlist
from adaptviz.tasks.vlm.open_questions import open_questions
from adaptviz.tasks.vlm.question_text import question_words, sentence
from adaptviz.tasks.vlm.vocabulary import merge_forms

HELD_OUT = 6
"""Every sixth photo is never trained on. Settings are chosen on those."""
NEAR_MISSES = 3


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`held_out` has only questions with real answers."""

    train: Rows
    held_out: Rows
    shortlist: Shortlist


def training_data(cache: Cache, examples: Sequence[Example], paths: dict[str, Path]) -> TrainingData:
    """Runs the frozen model on whatever `cache` lacks: about 6 core-seconds a photo."""
    backbone, by_picture = cache.backbone, defaultdict(list)
    for example in examples:
        by_picture[example.image].append(example)
    states, answers, pictures = [], list[str | None](), []
    for number, name in enumerate(tqdm(sorted(by_picture), "Hidden states", unit=" photos", delay=1)):
        questions = [example.question for example in by_picture[name]]
        extra = open_questions(name, questions)
        asked = [sentence(question_words(question)) for question in questions + extra]
        states.append(cache.states(read_picture(paths[name]).image, asked).float())
        answers += [example.answer for example in by_picture[name]] + [None] * len(extra)
        pictures += [number] * len(states[-1])
    stacked = torch.cat(states)
    leaders = torch.cat([_leaders(backbone, part[:, -1]) for part in stacked.split(256)])
    first = [backbone.vocabulary.first_class(answer) if answer else -1 for answer in answers]
    known = torch.tensor(first) >= 0
    rows = Rows(
        states=stacked,
        labels=torch.where(known, torch.tensor(first), leaders[:, 0]),
        known=known,
        whole=torch.tensor(
            [c >= 0 and backbone.vocabulary.texts[c] == f" {a}" for c, a in zip(first, answers, strict=True)]
        ),
        picture=torch.tensor(pictures),
    )
    apart = rows.picture % HELD_OUT == HELD_OUT - 1
    shortlist = Shortlist(backbone, torch.cat([rows.labels[~apart], leaders[~apart].flatten()]))
    return TrainingData(rows[~apart], rows[apart & known], shortlist)


def _leaders(backbone: Backbone, last: torch.Tensor) -> torch.Tensor:
    """The full model's likeliest classes, [questions, NEAR_MISSES]."""
    return merge_forms(backbone.token_logits(last), backbone.vocabulary.forms).topk(NEAR_MISSES).indices
