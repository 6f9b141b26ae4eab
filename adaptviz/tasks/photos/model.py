"""A frozen vision-language network with exits, as a model that answers any question about a photo."""

import hashlib
import math
import os
import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar

import torch
from PIL import Image, ImageStat
from torch import Tensor

from adaptviz import (
    Card,
    InputError,
    Perception,
    Picture,
    PictureSource,
    Remark,
    State,
    Step,
    Trace,
    Wording,
    checkpoint,
    read_picture,
)
from adaptviz.data import DataFiles, Dataset, question_dataset
from adaptviz.exits import ExitModel, Exits, Gates, Pretrained
from adaptviz.tasks.photos import gqa, questions
from adaptviz.tasks.photos.answers import Answers, unpacked

KEEP = 5
"""Leading answers that a trace keeps of each step."""
BLANK = 3.0
"""A picture whose channels all vary less than this, out of 255, shows nothing."""
_WIDE_OPEN = 20.0
_ONE_AT_A_TIME = Lock()  # tabs that open together must not each load a network, or read a photo


@dataclass(frozen=True, eq=False)
class Photo:
    """A photo as a network's picture encoder leaves it, and a checksum of its pixels."""

    tokens: Tensor
    key: int


@dataclass(frozen=True, eq=False)
class Memory:
    """What all questions about one photo share. It is no tuple, so that a batch's state holds it once."""

    entries: Tensor
    """[layers, 2, heads, tokens, head width]: each layer's keys and values of the photo"""
    usual: Tensor
    """[steps, ...]: how a question that names nothing attends to it"""


class Backbone(ABC):
    """A pretrained network and its tokenizer. All models on the same weights share one."""

    grid: int
    """A photo is so many rows and columns of tokens."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network, self.tokenizer = network, tokenizer
        # Keys and values take 42 MB a photo, so few are kept. Enough tokens are for a photo to outlast
        # the covered copies that Why? makes of it.
        self.memory = lru_cache(2)(self.remember)
        self.recent = deque[Photo](maxlen=16)

    @classmethod
    @abstractmethod
    def load(cls, base: Pretrained) -> "Backbone":
        """With its weights, which are downloaded if need be."""

    @abstractmethod
    def encode(self, image: Image.Image) -> Tensor:
        """[tokens, width] of the whole photo, stretched to a square. This is most of what a new photo costs."""

    @abstractmethod
    def remember(self, photo: Photo) -> Memory:
        """Use `memory`, which keeps the last few."""

    @abstractmethod
    def tokenize(self, question: str) -> tuple[list[int], list[tuple[int, int]]]:
        """A question's tokens, and their spans of characters."""

    @abstractmethod
    def begin(self, wordings: Sequence[Wording]) -> State:
        """The questions' part of the first state."""

    def word_shares(self, wordings: Sequence[Wording]) -> list[Tensor]:
        """For each question, [tokens, the most words of any]: 1 where the token is part of the word."""
        most = max(len(each.words) for each in wordings)
        shares = [
            questions.word_shares(each.words, self.tokenize(questions.sentence(each.words))[1])
            for each in wordings
        ]
        return [torch.nn.functional.pad(own, (0, most - own.shape[1])) for own in shares]


def shares(weights: Tensor) -> Tensor:
    """Weights [..., parts], scaled to sum to 1."""
    return weights / weights.sum(-1, keepdim=True).clamp(min=1e-30)


def padded(tokens: Tensor, real: Tensor) -> Tensor:
    """[batch, tokens, width], from the tokens [all real ones, width] that lie where `real` [batch, tokens] is set."""
    rows = tokens.new_zeros(*real.shape, tokens.shape[-1])
    rows[real] = tokens
    return rows


def require_family(base: Pretrained, family: str, types: Sequence[str]) -> None:
    """Refuse another kind of network, before its weights are downloaded."""
    if (found := base.read_json().get("model_type")) not in types:
        raise InputError(f"{base} is a {found} model, and not of the {family} family.")


def loaded(kind: type[Backbone], base: Pretrained) -> Any:
    """The one copy of this backbone."""
    with _ONE_AT_A_TIME:
        return _loaded(kind, base)


@cache
def _loaded(kind: type[Backbone], base: Pretrained) -> Backbone:
    return kind.load(base)


def located(base: Pretrained, default: Pretrained, variable: str) -> Pretrained:
    """For a machine that is offline, this environment variable may name a folder with the default weights."""
    folder = os.environ.get(variable)
    return replace(base, name=folder, revision=None) if folder and base.name == default.name else base


def with_shipped_exits(card: Card, weights: dict[str, Tensor], holder: str) -> dict[str, Tensor]:
    """The shipped models of one network share their exits, which only the file of `holder` has.

    The others name them by their digest, as `heads`.
    """
    if "heads" not in card.config:
        return weights
    digest, shared = _shipped_exits(holder)
    if card.config["heads"] != digest:
        raise InputError(f"{card.name} has only gates, for other exits than those of the shipped {holder}.")
    return shared | weights


@cache
def _shipped_exits(holder: str) -> tuple[str, dict[str, Tensor]]:
    shared = shared_weights(checkpoint.read(holder)[1])
    return weights_digest(shared), shared


def shared_weights(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Those that are the same under every rule."""
    return {key: weight for key, weight in weights.items() if key.startswith(("heads.", "exits.each."))}


def weights_digest(weights: Mapping[str, Tensor]) -> str:
    """Of these weights as they are stored."""
    content = (weights[key].half().numpy().tobytes() for key in sorted(weights))
    return hashlib.sha256(b"".join(content)).hexdigest()[:16]


class PhotoModel(ExitModel):
    """Every step guesses a whole answer. The network is fetched and loaded when it is first needed.

    Beside the usual outputs, a step gives `written`: the answers that it wrote out, `packed`.
    """

    prompt = "Ask anything about the photo, and press Enter"
    own_names = True
    batch_size = 48
    regions = 3  # each covered region is a new photo, which takes seconds
    card: Card
    base: Pretrained
    backbone_kind: ClassVar[type[Backbone]]
    absent: ClassVar[float]
    """The probability of "no" from which a thing is doubted to be there. `benchmarks/photos.py` chooses it."""
    notes: ClassVar[Sequence[str]]

    def __init__(self, card: Card, exits: Exits, gates: Gates | None) -> None:
        super().__init__(replace(card, answers=[]), exits, gates)  # its classes are named for each question
        self.card, self.doubt = card, float(card.config["doubt"])

    @property
    def backbone(self) -> Backbone:
        backbone: Backbone = loaded(self.backbone_kind, self.base)
        return backbone

    @property
    @abstractmethod
    def classes(self) -> Answers: ...

    def download_size(self) -> int:
        return self.base.download_size()

    def download(self, progress: Callable[[float], object]) -> None:
        self.base.download(progress)

    @torch.inference_mode()
    def see(self, picture: PictureSource) -> Perception:
        picture, backbone = read_picture(picture), self.backbone
        with _ONE_AT_A_TIME:
            photo = Photo(backbone.encode(picture.image), checksum(picture))
        backbone.recent.appendleft(photo)
        return perceived(picture, photo)

    def recall(self, trace: Trace) -> Perception:
        if trace.picture:
            key = checksum(trace.picture)
            if photo := next((each for each in list(self.backbone.recent) if each.key == key), None):
                return perceived(trace.picture, photo)
        return super().recall(trace)

    def split(self, question: str) -> list[str]:
        return questions.question_words(question)

    def read(self, question: str) -> Wording:
        wording = super().read(question)
        ids, _ = self.backbone.tokenize(questions.sentence(wording.words))
        if len(ids) > questions.MOST_TOKENS:
            raise InputError(
                f"This question has {len(ids)} tokens, over the limit of {questions.MOST_TOKENS}."
            )
        foreign = questions.foreign_words(wording.words)
        named = ", ".join(f"“{word[:30]}”" for word in foreign[:4])
        warnings = [f"This model reads only English well, and may have misread {named}."] if foreign else []
        return replace(wording, ids=ids, unknown=foreign, warnings=warnings)

    def shape(self, perception: Perception) -> Hashable:
        return int(perception.features.key)  # a batch is one photo's questions, so they share its memory

    def key(self, perception: Perception, wording: Wording) -> int:
        return zlib.crc32(repr(wording.ids).encode(), perception.features.key)

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        if len(set(map(self.shape, perceptions))) > 1:
            raise InputError(f"A batch of {self.name} is about one photo. `batches` cuts inputs that way.")
        return self.backbone.begin(wordings) | {"photo": self.backbone.memory(perceptions[0].features)}

    def run(self, batch: Sequence[tuple[Perception, Wording]]) -> Step:
        """In the same batch, the network is asked whether the things that the questions name are there.

        `absent` [batch, steps] is its last step's probability of "no" against "yes".
        """
        things = [questions.thing_asked_about(wording.words) for _, wording in batch]
        asked = list(dict.fromkeys(filter(None, things)))
        checks = [(batch[0][0], self.read(questions.question_about(thing))) for thing in asked]
        outputs = super().run([*batch, *checks])
        denials = dict(zip(asked, self.denial(outputs["logits"][len(batch) :, -1]).tolist(), strict=True))
        absent = torch.tensor([[denials.get(thing or "", 0.0)] * self.max_steps for thing in things])
        return {name: rows[: len(batch)] for name, rows in outputs.items()} | {"absent": absent}

    def held_open(self, gate_logits: Tensor, rows: Tensor) -> Tensor:
        """Gate logits [batch] that say "go on" wherever `rows` is set."""
        return gate_logits.masked_fill(rows, math.copysign(_WIDE_OPEN, self.own_rule.open_gate_bias))

    def denial(self, logits: Tensor) -> Tensor:
        """[batch]: the probability of "no" against "yes"."""
        no, yes = self.classes.classes(["no", "yes"]).values()
        return (logits[:, no] - logits[:, yes]).sigmoid()

    def describe(self, perception: Perception, wording: Wording, outputs: Step) -> Trace:
        words, every_step = outputs.get("word_attention"), len(outputs["logits"]) == self.max_steps
        trace = Trace.leading(
            outputs["logits"],
            outputs.get("gate_logits"),
            keep=KEEP,
            answers=self.classes.names(unpacked(outputs["written"][-1])),
            rule=self.own_rule if every_step and not self.rule.needs_all_classes else self.rule,
            gate_meaning=self.own_rule.gate_meaning,
            model=self.name,
            question=wording.text,
            words=wording.words,
            word_attention=None if words is None else words[:, : len(wording.words)],
            image_attention=outputs.get("image_attention"),
            picture=perception.picture,
            warnings=[*perception.warnings, *wording.warnings, *self._doubts(wording, outputs)],
            notes=self.notes,
            key=self.key(perception, wording),
        )
        return trace if trace.rule == self.rule else trace.replace(rule=self.rule)

    def _doubts(self, wording: Wording, outputs: Step) -> list[str | Remark]:
        unsure = f"It is unsure: it gives “{{answer}}” {{confidence}}. Under {self.doubt:.0%}, answers are often wrong."
        doubts: list[str | Remark] = [Remark(unsure, below=self.doubt)]
        if "absent" in outputs and outputs["absent"][-1] >= self.absent:
            thing = questions.thing_asked_about(wording.words)
            doubts.insert(0, f"Asked whether there is any “{thing}” in the photo, the model says no.")
        return doubts

    def answer_class(self, trace: Trace, answer: str) -> int:
        """Two written answers may want one slot, so the question is asked again to see who has it."""
        outputs = self.run([(self.recall(trace), self.read(trace.question))])
        return self.classes.classes(list(dict.fromkeys([*unpacked(outputs["written"][0, -1]), answer])))[
            answer
        ]

    def dataset(self, files: DataFiles) -> Dataset:
        """From `--questions` and `--images`, or from `--data`, a GQA folder."""
        if files.data is None or files.questions:
            return question_dataset(self, files)
        examples = list(gqa.questions_in(files.data).values())
        photos = gqa.photos_in(files.data, examples)
        return Dataset(f"GQA, {files.data.resolve().name}", examples, lambda image: self.see(photos[image]))

    def reopen(self, row: Mapping[str, Any], folder: Path | None = None) -> Perception:
        photo, question = gqa.example_in(folder, row)
        return replace(self.see(photo), question=question)


def checksum(picture: Picture) -> int:
    """Of its pixels."""
    return zlib.crc32(picture.image.tobytes(), picture.image.width)


def perceived(picture: Picture, photo: Photo) -> Perception:
    """A picture whose tokens are known."""
    blank = max(ImageStat.Stat(picture.image).stddev) < BLANK
    warnings = ["This picture is blank, so the answer is a guess from the question alone."] if blank else []
    return Perception(picture=picture, features=photo, warnings=warnings)
