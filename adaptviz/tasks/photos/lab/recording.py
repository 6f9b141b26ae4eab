"""What a frozen network computes for GQA's photos and questions, kept on disk so that it is computed once."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import safetensors.torch
import torch
from PIL import Image
from torch import Tensor, nn
from tqdm import tqdm

from adaptviz import InputError, Picture, State, Wording, read_picture
from adaptviz.data import Example
from adaptviz.exits import Pretrained, fingerprint
from adaptviz.tasks.photos import gqa
from adaptviz.tasks.photos.answers import added, spelled
from adaptviz.tasks.photos.lab.open_questions import open_questions
from adaptviz.tasks.photos.model import Backbone, Photo, loaded
from adaptviz.tasks.photos.questions import question_words, sentence
from adaptviz.training import Options

BATCH = 64
LEAST_PHOTOS = 6


class Recorded(NamedTuple):
    """Some questions' way through the network."""

    features: Tensor
    """[questions, exits, width]: what each exit reads"""
    state: Tensor
    """[questions, width]: what the vocabulary head reads, and so what the exits are to guess"""
    answers: list[dict[str, float]]
    """What the network itself writes, where that does not depend on the exits."""


def has_bfloat16() -> bool:
    """Whether the processor multiplies in it. Where it does not, bfloat16 is slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Cache:
    """Files are named after their inputs' content, so a stopped run goes on where it was.

    With `rough`, a processor that has bfloat16 multiplies in it. That takes a third of the time, and
    changes a probability by a point at most, which is near enough to fit on.
    """

    def __init__(
        self,
        kind: type[Backbone],
        base: Pretrained,
        record: Callable[[Any, State], Recorded],
        runs: Path,
        *,
        rough: bool = False,
    ) -> None:
        """`record` takes the backbone and a batch's first state."""
        self.kind, self.base, self.record = kind, base, record
        self.rough = rough and has_bfloat16()
        self.folder = runs / "photo-cache" / str(base.fingerprint) / ("bfloat16" if self.rough else "float32")

    @cached_property
    def backbone(self) -> Backbone:
        if not self.rough:
            shared: Backbone = loaded(self.kind, self.base)
            return shared
        own = self.kind.load(self.base)
        for layer in own.network.modules():
            if isinstance(layer, nn.Linear):  # new tensors, as the head shares its own with the embeddings
                for name, weight in list(layer.named_parameters()):
                    setattr(layer, name, nn.Parameter(weight.bfloat16(), requires_grad=False))
        return own

    def tokens(self, image: Image.Image) -> Tensor:
        """What `Backbone.encode` gives."""
        return self._kept(_content(image), lambda: {"patches": self.backbone.encode(image)})["patches"]

    def recorded(self, image: Image.Image, questions: Sequence[str]) -> Recorded:
        """Of these questions about a photo."""
        words = [question_words(question) for question in questions]
        content = _content(image) + json.dumps([sentence(each).lower() for each in words]).encode()
        kept = self._kept(content, lambda: self._record(image, words))
        answers = json.loads(kept["answers"].numpy().tobytes())
        respelled = [added((spelled(text), chance) for text, chance in own.items()) for own in answers]
        return Recorded(kept["pooled"], kept["state"], respelled)

    def _record(self, image: Image.Image, questions: list[list[str]]) -> dict[str, Tensor]:
        backbone, parts = self.backbone, []
        memory = backbone.remember(Photo(self.tokens(image), 0))
        wordings = [Wording(words=words, ids=backbone.tokenize(sentence(words))[0]) for words in questions]
        for start in range(0, len(wordings), BATCH):
            parts.append(
                self.record(backbone, backbone.begin(wordings[start : start + BATCH]) | {"photo": memory})
            )
        features, states, answers = zip(*parts, strict=True)
        kind = torch.float16 if self.rough else torch.float32
        text = json.dumps([each for part in answers for each in part]).encode()
        return {
            "pooled": torch.cat(features).to(kind),
            "state": torch.cat(states).to(kind),
            "answers": torch.tensor(list(text), dtype=torch.uint8),
        }

    def _kept(self, content: bytes, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        path = self.folder / f"{hashlib.sha256(content).hexdigest()[:24]}.safetensors"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=self.rough):
                safetensors.torch.save_file(compute(), path)  # which is whole or not there
        return safetensors.torch.load_file(path)


def _content(image: Image.Image) -> bytes:
    return repr(image.size).encode() + image.tobytes()


def by_photo(folder: Path, examples: Sequence[Example]) -> Iterator[tuple[str, Picture, list[Example]]]:
    """Each photo of a GQA folder in the order of their names, with its questions."""
    paths, asked = gqa.photos_in(folder, list(examples)), defaultdict(list)
    for example in examples:
        asked[example.image].append(example)
    for name in tqdm(sorted(asked), "Reading photos", unit=" photos", delay=1):
        yield name, read_picture(paths[name]), asked[name]


@dataclass(frozen=True, eq=False)
class TuningSet:
    """GQA's questions and our open ones, as the exits see them."""

    recorded: Recorded
    labels: list[str | None]
    """GQA's answer. An open question has none."""
    photo: Tensor
    """[questions]: its photo's number"""
    name: str

    @staticmethod
    def examples_in(folder: Path | None) -> list[Example]:
        """The answered questions of a GQA folder, if they are enough."""
        if folder is None:
            raise InputError(f"The photo recipes need --data, {gqa.LAYOUT}.")
        examples = [example for example in gqa.questions_in(folder).values() if example.answer]
        if (count := len({example.image for example in examples})) < LEAST_PHOTOS:
            raise InputError(
                f"Training needs answered questions about {LEAST_PHOTOS} photos or more, not {count}."
            )
        return examples

    @classmethod
    def read(cls, cache: Cache, folder: Path | None) -> Self:
        """Runs the network on whatever `cache` lacks: a few core-seconds a photo."""
        examples = cls.examples_in(folder)
        assert folder
        parts, labels = [], list[str | None]()
        for name, picture, own in by_photo(folder, examples):
            questions = [example.question for example in own]
            extra = open_questions(name, questions)
            parts.append(cache.recorded(picture.image, questions + extra))
            labels += [spelled(str(example.answer)) for example in own] + [None] * len(extra)
        features, states, answers = zip(*parts, strict=True)
        recorded = Recorded(
            torch.cat(features), torch.cat(states).float(), [a for part in answers for a in part]
        )
        photo = torch.arange(len(parts)).repeat_interleave(torch.tensor([len(part) for part in states]))
        name = f"{len(examples):,} GQA questions about {len(parts)} photos of {folder.resolve().name}"
        return cls(recorded, labels, photo, name)

    @cached_property
    def known(self) -> Tensor:
        """[questions]: whether it has a label"""
        return torch.tensor([label is not None for label in self.labels])

    def features(self, rows: Tensor | slice = slice(None)) -> list[Tensor]:
        """As `adaptviz.exits` takes them."""
        return list(self.recorded.features[rows].unbind(1))

    def stage(self, options: Options, **figures: Any) -> dict[str, Any]:
        """For a card's record of training."""
        told = {"command": options.command, "seed": options.seed, "settings": options.settings()}
        return told | {"examples": len(self.labels), "data": self.name} | figures


class Weights(nn.Module):
    """A checkpoint's tensors, as a recipe returns them."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.tensors = tensors

    def state_dict(self, *args: Any, **options: Any) -> Any:
        return {name: tensor.detach().contiguous() for name, tensor in self.tensors.items()}


def pinned(kind: type[Backbone], default: Pretrained, source: str) -> Pretrained:
    """The network that `--backbone` names, with its revision and its weights' fingerprint."""
    if source == default.name:
        return default
    base = replace(Pretrained.named(source), files=default.files).pinned()
    return replace(base, fingerprint=fingerprint(kind.load(base).network))
