"""What every model is, ours or a user's. `capabilities` has what a model may offer besides."""

import copy
import os
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from torch import nn

from adaptviz.core.arrays import whole
from adaptviz.core.checkpoint import Card, Network, fingerprint
from adaptviz.core.inputs import (
    Perception,
    Wording,
    array_bytes,
    array_picture,
    array_shape,
    array_text,
    read_array,
)
from adaptviz.core.labels import Answers, answer_names
from adaptviz.core.pictures import Picture, PictureSource, read_picture
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting import Rule, rule_from_json
from adaptviz.halting.loop import State, Step, record
from adaptviz.halting.rule import checked_rule

Input = tuple[Perception, Wording]
MOST_CHARACTERS = 10_000
_ARRAYS = ("logits", "gate_logits", "word_attention", "image_attention")


class Predictions(NamedTuple):
    """One entry an example, in the data's order. Each is what a `Trace` has under that name."""

    answers: list[str]
    steps: list[int]
    probabilities: list[dict[str, float]]


class Model(ABC):
    """A network that answers in steps. Make one with `adaptviz.load` or `adaptviz.wrap`.

    A subclass gives `start` and `step`. Every other method has a default that it may refine.
    """

    kind = ""
    """Models of one kind perceive alike, so they can share a `Perception` and stand side by side."""
    takes: tuple[str, ...] = ("picture", "question")
    """Those two, one of them, or "array". A question is any text."""
    prompt = "Ask about the picture, and press Enter"
    multiline = False
    """Whether a question may have several lines."""
    card: Card | None = None
    """What its checkpoint says of it."""
    batch_size = 16
    alone = False
    """Whether it takes one example at a time. An evaluation then calls `trace`, which it may refine to save memory."""
    own_names = False
    """Whether `describe` names the answers anew for each example. They are then free text, marked as in VQA."""
    regions = 6
    """Attribution covers a picture in so many rows and columns, and runs the model on each."""
    padding: Mapping[str, float] = MappingProxyType({})
    """The state's entries whose second axis may be padded, and with what, so that thin batches can be pooled.
    As rows stop, `step` may cut off the padding that the others do not need."""
    in_place = False
    """Whether every tensor of its state is made anew for the batch, so that stopping may reorder it without a copy."""

    def __init__(self, *, name: str, rule: Rule, max_steps: int, answers: Answers = ()) -> None:
        self.kind = self.kind or f"your own {' and '.join(self.takes)}"
        self.name, self.max_steps, self.answers = name, max_steps, answer_names(answers)
        self.rule = rule
        self.own_rule = rule
        """The rule that it was trained for, which says what its gates mean."""

    @abstractmethod
    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        """The state before step 1: any nest of tensors, one row an example."""

    @abstractmethod
    def step(self, state: State, n: int) -> tuple[State, Step]:
        """Take step `n`, from 1. The outputs are `logits` [batch, classes], and any of `gate_logits`
        [batch], `word_attention` [batch, words] and `image_attention` [batch, rows, columns].
        """

    def see(self, picture: PictureSource) -> Perception:
        """Look at a picture once, to ask about it many times. A model that takes arrays sees one of those."""
        if "array" not in self.takes:
            return Perception(picture=read_picture(picture))
        if isinstance(picture, str | bytes | os.PathLike | Image.Image | Picture):
            shown = read_picture(picture)
            pixels = torch.from_numpy(np.array(shown.image)).permute(2, 0, 1).contiguous() / 255
            return Perception(picture=shown, features=pixels)
        array = read_array(picture)
        return Perception(picture=array_picture(array), features=array)

    def read(self, question: str) -> Wording:
        """The question's words, or a refusal that says what is wrong with it."""
        if "question" not in self.takes:
            return Wording()
        if len(question) > MOST_CHARACTERS:
            raise InputError(f"This question is too long: the limit is {MOST_CHARACTERS:,} characters.")
        if not question.strip():
            raise InputError("Type a question.")
        return Wording(question, self.split(question))

    def split(self, question: str) -> list[str]:
        """The words that attention and attribution are about."""
        return question.split()

    def join(self, words: Sequence[str]) -> str:
        """The question that has these words."""
        return " ".join(word for word in words if word)

    def ask(self, picture: PictureSource | Perception | None = None, question: str = "") -> Trace:
        """Run every step and record it. `picture` is a path, bytes, an image, an array or what `see` gave."""
        wording = self.read(question)
        return self.trace(self._perceive(picture), wording)

    def predict(self, data: Any, batch_size: int | None = None) -> Predictions:
        """Answer many examples, in any form that `evaluate` takes. No step after a stop is computed."""
        from adaptviz.analysis.predict import predict  # against the flow, as reading data needs a model

        return predict(self, data, batch_size)

    def _perceive(self, picture: PictureSource | Perception | None) -> Perception:
        if isinstance(picture, Perception):
            return picture
        if "array" in self.takes and picture is None:
            raise InputError(f"{self.name} needs an array. Evaluate it, and open an example from Compare.")
        if "picture" in self.takes and picture is None:
            raise InputError(f"{self.name} needs a picture.")
        if self.takes == ("question",) and picture is not None:
            raise InputError(f"{self.name} takes no picture. Give it only a question.")
        return Perception() if picture is None else self.see(picture)

    def trace(self, perception: Perception, wording: Wording) -> Trace:
        """`ask`, for inputs that have been seen and read."""
        outputs = self.run([(perception, wording)])
        return self.describe(perception, wording, {name: rows[0] for name, rows in outputs.items()})

    @torch.inference_mode()
    def run(self, batch: Sequence[Input]) -> Step:
        """Every step's outputs, [batch, steps, ...]."""
        perceptions, wordings = zip(*batch, strict=True)
        return record(self, self.start(perceptions, wordings))

    def batches(self, inputs: Iterable[Input]) -> Iterator[list[Input]]:
        """The inputs in their order, cut into batches that `start` can take."""
        for _, alike in groupby(inputs, lambda pair: self.shape(pair[0])):
            while batch := list(islice(alike, 1 if self.alone else self.batch_size)):
                yield batch

    def shape(self, perception: Perception) -> Hashable:
        """Only inputs that agree in this can share a batch."""
        if "array" in self.takes:
            return array_shape(perception.features)
        return perception.picture and perception.picture.image.size

    def describe(self, perception: Perception, wording: Wording, outputs: Step) -> Trace:
        """The trace of one example's outputs, [steps, ...]."""
        given: dict[str, Any] = {
            "rule": self.rule,
            "gate_meaning": self.own_rule.gate_meaning,
            "answers": self.answers or None,
            "model": self.name,
            "question": wording.text,
            "label": wording.label,
            "words": wording.words,
            "picture": perception.picture,
            "objects": perception.objects,
            "warnings": [*perception.warnings, *wording.warnings],
            "key": self.key(perception, wording),
        }
        if "array" in self.takes and perception.picture is None:
            given["question"] = array_text(perception.features)
        return Trace(**given | self.arrays(perception, wording, outputs))

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        """The arguments of `Trace` that come from the outputs, without the batch's padding."""
        arrays: dict[str, Any] = {name: values for name, values in outputs.items() if name in _ARRAYS}
        arrays["signals"] = {name: values for name, values in outputs.items() if name not in _ARRAYS}
        if "word_attention" in arrays:
            arrays["word_attention"] = arrays["word_attention"][:, : len(wording.words)]
        return arrays

    def key(self, perception: Perception, wording: Wording) -> int:
        """Seeds an example's random stops: the same in any batch, and another for other examples."""
        if "array" in self.takes:
            return zlib.crc32(array_bytes(perception.features))
        pixels = perception.picture.image.tobytes() if perception.picture else b""
        return zlib.crc32(wording.text.encode(errors="replace"), zlib.crc32(pixels))

    def recall(self, trace: Trace) -> Perception:
        """What the model had perceived when it made this trace, so that it can run again."""
        if "picture" in self.takes and trace.picture is None:
            raise InputError(f"This trace has no picture, so {self.name} cannot run on it again.")
        return self._perceive(trace.picture if "picture" in self.takes else None)

    def expected(self, wording: Wording) -> object:
        """The label that an input brings with it, such as each next token, for a data set that gives none."""
        return None

    def answer_class(self, trace: Trace, answer: str) -> int:
        """Where one of a trace's answers is in the logits of `step`."""
        return trace.answers.index(answer)

    def networks(self) -> list[nn.Module]:
        """The modules whose weights tell it from another model of the same name."""
        return [value for value in vars(self).values() if isinstance(value, nn.Module)]

    def details(self) -> dict[str, Any]:
        """What an evaluation records of the model. What is not known is empty.

        weights    a fingerprint of `networks`
        training   one line on how it was trained
        series     the same for all seeds of one set-up
        method     the same for all costs and seeds of one curve
        seed       of its training
        start      the same for models whose last stage of training began from one network
        """
        card = self.card or Card(name=self.name, architecture="", config={})
        stage = card.training[-1] if card.training else {}
        named = re.fullmatch(r"(.*?)(?:-seed(\d+))?", self.name, re.DOTALL)
        assert named
        series = card.series or (named[1] if self.card else "")
        method = card.method or re.sub(r"-\d[\d.]*(e-\d+)?$", "", series)
        weights = [w for net in self.networks() for w in net.state_dict().values() if torch.is_tensor(w)]
        return {
            "kind": self.kind,
            "takes": list(self.takes),
            "weights": fingerprint(weights) if weights else "",
            "training": card.summary or (f"Last trained on {stage['data']}." if "data" in stage else ""),
            "series": series,
            "method": method,
            "seed": stage.get("seed", named[2] and int(named[2])),
            "start": f"{zlib.crc32(repr(card.training[:-1]).encode()):08x}" if card.training[:-1] else "",
        }

    def with_rule(self, rule: Rule) -> Self:
        """The same network under another rule."""
        rule = checked_rule(rule)
        if not rule.fits(self.own_rule.gate_meaning):
            raise InputError(f"{self.name} has no gate that was trained for {rule.label}.")
        other = copy.copy(self)
        other.rule = rule
        return other

    def with_batch_size(self, batch_size: int) -> Self:
        """The same model, which runs so many examples at a time."""
        if (batch_size := whole("batch_size", batch_size)) < 1:
            raise InputError(f"batch_size is at least 1, not {batch_size}.")
        other = copy.copy(self)
        other.batch_size = batch_size
        return other

    def __repr__(self) -> str:
        return f"<Model {self.name}: {self.rule}>"


class CheckpointModel(Model, Generic[Network]):
    """A model whose network comes from a checkpoint. `network` has `max_steps` and `step`. A subclass gives `start`."""

    card: Card

    def __init__(self, card: Card, network: Network) -> None:
        steps: Any = network.max_steps
        super().__init__(
            name=card.name, rule=rule_from_json(card.rule), max_steps=steps, answers=card.answers
        )
        self.card, self.network = card, network

    def step(self, state: State, n: int) -> tuple[State, Step]:
        return self.network.step(state, n)  # type: ignore[operator, no-any-return]

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        arrays = super().arrays(perception, wording, outputs)
        if not self.own_rule.needs_gates:  # the network has a gate, but nothing trained it
            arrays.pop("gate_logits", None)
        return arrays

    def networks(self) -> list[nn.Module]:
        return [self.network]

    def details(self) -> dict[str, Any]:
        return super().details() | {
            "gated": self.card.config.get("memory_gate", False),
            "curves": [stage.get("curve", []) for stage in self.card.training[-1:]],
        }
