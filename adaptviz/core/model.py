"""A trained model, ready to be asked."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from adaptviz.core import checkpoint, storage
from adaptviz.core.checkpoint import Card
from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import PictureSource, read_picture
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting import Rule, rule_from_json
from adaptviz.halting.loop import State, record
from adaptviz.networks.batches import pad_inputs, pad_words
from adaptviz.networks.mac import ObjectMAC
from adaptviz.networks.words import PunctuatedVocabulary, Vocabulary, Wording
from adaptviz.tasks.boxes.perception import beyond_reach, see_photo
from adaptviz.tasks.clevr.perception import see_clevr
from adaptviz.tasks.digits.network import GlimpseNet, WholeViewNet
from adaptviz.tasks.digits.perception import see_digit
from adaptviz.tasks.paper_mac.network import PaperMAC
from adaptviz.tasks.paper_mac.perception import see_grid

Network = ObjectMAC | PaperMAC | GlimpseNet | WholeViewNet
Kind = Literal["clevr", "photo", "digits", "grid"]
ARCHITECTURES: dict[str, Callable[..., Network]] = {
    "object-mac": ObjectMAC,
    "paper-mac": PaperMAC,
    "glimpse": GlimpseNet,
    "whole-view": WholeViewNet,
}
DEFAULT = "clevr-dact"


def kind_of(card: Card) -> Kind:
    kind: Kind = card.config.get("world", "grid" if card.architecture == "paper-mac" else "digits")
    return kind


def coin_key(ids: Sequence[int]) -> int:
    """A question always gets the same PonderNet coins, and different questions different ones."""
    return zlib.crc32(np.array(ids, "<i4").tobytes())


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A network with its perception, vocabulary and halting rule. Make one with `adaptviz.load`."""

    card: Card
    network: Network
    rule: Rule

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def kind(self) -> Kind:
        """What it looks at: `clevr`, `photo`, `digits`, or a `grid` of features."""
        return kind_of(self.card)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return (PunctuatedVocabulary if self.kind == "grid" else Vocabulary)(self.card.vocabulary)

    def with_rule(self, rule: Rule) -> Self:
        """The same network under another rule."""
        if rule.needs_gates and rule.name != self.card.rule["name"]:
            raise InputError(f"{self.name} has no gate that was trained for {rule.label}.")
        return replace(self, rule=rule)

    def see(self, picture: PictureSource) -> Perception:
        """Look at a picture once, to ask about it many times."""
        if self.kind == "grid":
            return see_grid(picture, self.card.config["features"])
        sees: dict[str, Callable[..., Perception]] = {
            "clevr": see_clevr,
            "photo": see_photo,
            "digits": see_digit,
        }
        return sees[self.kind](read_picture(picture))

    def ask(self, picture: PictureSource | Perception, question: str = "") -> Trace:
        """Run every step and record it. `picture` is a path, bytes, a Pillow image or a `Perception`."""
        wording = self.read(question)
        return self.trace(
            picture if isinstance(picture, Perception) else self.see(picture), question, wording
        )

    def read(self, question: str) -> Wording:
        return Wording([], [], {}, []) if self.kind == "digits" else self.vocabulary.read(question)

    def warnings(self, wording: Wording) -> list[str]:
        return wording.warnings() + (beyond_reach(wording) if self.kind == "photo" else [])

    def start(self, features: Sequence[NDArray[np.float32]], questions: Sequence[Sequence[int]]) -> State:
        """The state before step 1, for a batch of perceptions' features and word ids."""
        if isinstance(self.network, ObjectMAC):
            return self.network.start(**pad_inputs(questions, features))
        stacked = torch.from_numpy(np.stack(features))
        if isinstance(self.network, PaperMAC):
            return self.network.start(pad_words(questions), stacked)
        return self.network.start(stacked)

    def trace(
        self,
        perception: Perception,
        question: str,
        wording: Wording,
        edit: Callable[[State, int], State] | None = None,
    ) -> Trace:
        with torch.inference_mode():
            steps = record(self.network, self.start([perception.features], [wording.ids]), edit=edit)
        out: dict[str, Tensor] = {name: value[0] for name, value in steps.items()}
        details: dict[str, Any] = {}
        if "scores" in out:
            count = len(perception.objects)
            details = {
                "image_attention": out["image_attention"][:, :count],
                "matches": out["scores"][:, :count].sigmoid(),
            }
        elif "image_attention" in out:
            details = {"image_attention": out["image_attention"].unflatten(1, perception.features.shape[-2:])}

        return Trace(
            out["logits"],
            out["gate_logits"] if self.card.rule["name"] != "fixed" else None,
            rule=self.rule,
            answers=self.card.answers,
            model=self.name,
            question=question,
            words=wording.words,
            word_attention=out.get("word_attention"),
            picture=perception.picture,
            objects=perception.objects,
            warnings=[*perception.warnings, *self.warnings(wording)],
            key=coin_key(wording.ids),
            **details,
        )

    def __repr__(self) -> str:
        return f"<Model {self.name}: {self.rule}>"


def build(card: Card, weights: dict[str, Tensor]) -> Model:
    if card.architecture == "detector":
        raise InputError(f"{card.name} only finds objects. `adaptviz models` lists the models that answer.")
    if card.architecture not in ARCHITECTURES:
        raise InputError(
            f"This checkpoint's architecture, {card.architecture!r}, is unknown. Upgrade adaptviz to open it."
        )
    with storage.intact("checkpoint"):
        if "words" in card.config and len(card.vocabulary) != len(weights["embedding.weight"]):
            raise InputError(
                f"The vocabulary has {len(card.vocabulary)} entries with padding, but the embedding has {len(weights['embedding.weight'])}."
            )
        if len(card.answers) != card.config.get("answers", 10):
            raise InputError(
                f"There are {len(card.answers)} answers, but the network has {card.config.get('answers', 10)} outputs."
            )
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
            network = ARCHITECTURES[card.architecture](**card.config)
        wanted = {key: w.shape for key, w in network.state_dict().items()}
        if wrong := wanted.items() ^ {key: w.shape for key, w in weights.items()}.items():
            raise InputError(
                f"The weights do not fit the {card.architecture} architecture at {min(wrong)[0]}."
            )
        if not all(w.isfinite().all() for w in weights.values()):
            raise InputError("These weights have values that are not finite.")
        network.load_state_dict(weights)
        return Model(card, network.eval().requires_grad_(False), rule_from_json(card.rule))


@cache
def _shipped(name: str) -> Model:
    return build(*checkpoint.read(name))


def load(model: storage.Source = DEFAULT) -> Model:
    """A shipped model by name, or a checkpoint file."""
    if isinstance(model, str) and model in checkpoint.shipped_names():
        return _shipped(model)
    return build(*checkpoint.read(model))


@cache
def shipped_cards() -> dict[str, Card]:
    cards = map(checkpoint.shipped_card, checkpoint.shipped_names())
    return {card.name: card for card in cards if card.architecture in ARCHITECTURES}
