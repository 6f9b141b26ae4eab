"""The paper's MAC as a model."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from adaptviz import (
    Card,
    CheckpointModel,
    InputError,
    Perception,
    PictureSource,
    State,
    Step,
    Wording,
    checkpoint,
)
from adaptviz.data import (
    DataFiles,
    Dataset,
    Vocabulary,
    check_present,
    gqa,
    pad_words,
    question_dataset,
    question_key,
    read_questions,
    split_words,
)
from adaptviz.tasks.paper_mac.network import PaperMAC
from adaptviz.tasks.paper_mac.perception import backbone_of, see_grid


def split_punctuated(text: str) -> list[str]:
    """Lower-case words, commas, semicolons and the endings of contractions."""
    return re.findall(r"n't|'s|\w+?(?=n't)|\w+(?:-\w+)*|[;,&]", text.lower().replace("’", "'"))


class PunctuatedVocabulary(Vocabulary):
    """The DACT authors' words: punctuation counts, and in CLEVR the first word has its capital."""

    def split(self, text: str) -> list[str]:
        words = [
            w
            for t in split_punctuated(text)
            for w in ([t] if t in self.ids else split_words("is" if t == "'s" else t))
        ]
        if words and words[0].capitalize() in self.ids:
            words[0] = words[0].capitalize()
        return [*words, "?"] if "?" in self.ids else words


class PaperModel(CheckpointModel[PaperMAC]):
    """Its perceptions' features are [channels, rows, columns]."""

    kind = "grid"
    batch_size = 32
    regions = 4

    def __init__(self, card: Card, weights: dict[str, Tensor]) -> None:
        super().__init__(card, checkpoint.restore(PaperMAC, card, weights))
        self.channels: int = card.config["features"]

    @cached_property
    def vocabulary(self) -> PunctuatedVocabulary:
        return PunctuatedVocabulary(self.card.vocabulary)

    def see(self, picture: PictureSource) -> Perception:
        """`picture` may also be a .npy file of features."""
        return see_grid(picture, self.channels, backbone_of(self.card.pretrained))

    def read(self, question: str) -> Wording:
        return self.vocabulary.read(question)

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        # The stem costs as much as a dozen steps, and data sets ask many questions of each picture.
        pictures = {id(p): p.features for p in perceptions}
        seen = self.network.see(torch.from_numpy(np.stack(list(pictures.values()))))
        rows = [list(pictures).index(id(p)) for p in perceptions]
        question = self.network.read(pad_words([w.ids for w in wordings]))
        return {name: values[rows] for name, values in seen.items()} | question

    def shape(self, perception: Perception) -> Hashable:
        return tuple(perception.features.shape)

    def key(self, perception: Perception, wording: Wording) -> int:
        return question_key(wording)

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        attention = outputs["image_attention"].unflatten(1, perception.features.shape[-2:])
        return super().arrays(perception, wording, outputs) | {"image_attention": attention}

    def dataset(self, files: DataFiles) -> Dataset:
        """Questions with pictures or .npy files, or with GQA's folder of object features."""
        if not (files.questions and files.images and (files.images / gqa.FEATURE_INDEX).exists()):
            return question_dataset(self, files)
        examples, store = read_questions(files.questions), gqa.ObjectFeatures(files.images)
        check_present(examples, store, f"features in {files.images}")

        def look(image: str) -> Perception:
            if len(features := store[image]) != self.channels:
                raise InputError(
                    f"These features have {len(features)} channels, and {self.name} reads {self.channels}."
                )
            return Perception(features=features)

        return Dataset(f"{files.questions.name}, object features", examples, look)
