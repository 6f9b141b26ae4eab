"""BLIP (Li et al., 2022): a step is a layer of its question encoder, and the last step its decoder.

The weights and modules are Transformers' own. Its `forward` projects the photo's keys and values again
for every question, which costs five times what the question does, so the attention is spelled out here.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from adaptviz import Card, Perception, State, Step, Wording
from adaptviz.exits import Adapter, Exits, Gates, Pretrained, first_and_mean, restore_exits
from adaptviz.tasks.photos.answers import LIKELY, Answers, Written, added, likely_answers, packed, text_of
from adaptviz.tasks.photos.model import (
    Backbone,
    Memory,
    Photo,
    PhotoModel,
    loaded,
    located,
    padded,
    require_family,
    shares,
    with_shipped_exits,
)
from adaptviz.tasks.photos.questions import sentence, telling_words

BLIP = Pretrained(
    "Salesforce/blip-vqa-base",
    "787b3d35d57e49572baabd22884b3d5a05acf072",
    ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"),
    "7a7b8b3627479568",
)
FULL = "blip-full"
"""The model that never stops, and holds the exits."""
ABOUT_NOTHING = ["what", "is", "the"]
FADING = 0.8
"""How much of a step's map is carried into the next."""
_TO_SUGGEST = (
    "Is there a person?",
    "Is this indoors or outdoors?",
    "Is it daytime?",
    "Can you see the {}?",
    "How many people are there?",
    "What color is the {}?",
    "Where is the {}?",
    "What is next to the {}?",
)
_BLUR = torch.tensor([1.0, 4, 6, 4, 1]) / 16
_MEAN = torch.tensor([0.48145466, 0.4578275, 0.40821073])
_SPREAD = torch.tensor([0.26862954, 0.26130258, 0.27577711])


class Layer(NamedTuple):
    """Questions after one layer of the question encoder."""

    hidden: Tensor
    """[batch, tokens, width]"""
    on_tokens: Tensor
    """[batch, heads, tokens, tokens]"""
    on_photo: Tensor
    """[heads, the real tokens of all rows, 1 + patches]"""


class Decoded(NamedTuple):
    """What the decoder makes of questions."""

    answers: list[dict[str, float]]
    state: Tensor
    """[batch, width]: what the vocabulary head reads for an answer's first token"""
    on_tokens: Tensor
    """[batch, tokens]: its attention to the question then, over all layers and heads"""


class Blip(Backbone):
    """Transformers' `BlipForQuestionAnswering`."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__(network, tokenizer)
        self.text, vision = network.config.text_config, network.config.vision_config
        self.layers, self.head = network.text_encoder.encoder.layer, network.text_decoder.cls.predictions
        self.side: int = vision.image_size
        self.grid = vision.image_size // vision.patch_size

    @classmethod
    def load(cls, base: Pretrained) -> Self:
        from transformers import BlipForQuestionAnswering

        require_family(base, "BLIP", ["blip"])
        return cls(base.network(BlipForQuestionAnswering), base.tokenizer())

    def encode(self, image: Image.Image) -> Tensor:
        vision = self.network.vision_model
        square = np.array(image.resize((self.side, self.side), Image.Resampling.BICUBIC))
        pixels = (torch.from_numpy(square) / 255 - _MEAN) / _SPREAD
        hidden = vision.embeddings(pixels.permute(2, 0, 1)[None])
        for layer in vision.encoder.layers:
            attention = layer.self_attn
            mixed = attention.qkv(layer.layer_norm1(hidden)).unflatten(-1, (3, attention.num_heads, -1))
            read = F.scaled_dot_product_attention(*mixed.permute(2, 0, 3, 1, 4))
            hidden = hidden + attention.projection(read.transpose(1, 2).flatten(2))
            hidden = hidden + layer.mlp(layer.layer_norm2(hidden))
        patches: Tensor = vision.post_layernorm(hidden)[0]
        return patches

    def remember(self, photo: Photo) -> Memory:
        entries = torch.stack([self._entries(layer.crossattention, photo.tokens) for layer in self.layers])
        state, usual = (
            self.begin([Wording(words=ABOUT_NOTHING, ids=self.tokenize(sentence(ABOUT_NOTHING))[0])]),
            [],
        )
        for n, own in enumerate(entries, 1):
            state["hidden"], _, on_photo = self.layer(n, state["hidden"], state["real"], own)
            usual.append(_drawn(on_photo, own, state)[0])
        return Memory(entries, torch.stack(usual))

    def tokenize(self, question: str) -> tuple[list[int], list[tuple[int, int]]]:
        encoded = self.tokenizer(question, split_special_tokens=True, return_offsets_mapping=True)
        return encoded["input_ids"], encoded["offset_mapping"]

    def begin(self, wordings: Sequence[Wording]) -> State:
        hidden, real = self.embed([wording.ids for wording in wordings])
        words = pad_sequence(self.word_shares(wordings), batch_first=True)
        telling = pad_sequence(
            [torch.tensor(telling_words(each.words)) for each in wordings], batch_first=True
        )
        return {
            "hidden": hidden,
            "real": real,
            "words": words,
            "telling": shares((words * telling[:, None]).sum(2)),
        }

    def embed(self, questions: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Token ids as [batch, tokens, width], padded on the right, and which tokens are real."""
        ids = pad_sequence([torch.tensor(row) for row in questions], batch_first=True, padding_value=-1)
        return self.network.text_encoder.embeddings(ids.clamp(min=0)), ids >= 0

    def layer(self, n: int, hidden: Tensor, real: Tensor, photo: Tensor) -> Layer:
        """Layer `n`, from 1, with its keys and values of one `photo`. Padding costs almost nothing."""
        layer, tokens = self.layers[n - 1], hidden[real]
        own, cross = layer.attention, layer.crossattention
        query = self._split(padded(own.self.query(tokens), real))
        read, on_tokens = _attend(query, self._entries(own, tokens, real), real)
        tokens = own.output(read[real], tokens)
        read, on_photo = _attend(self._split(cross.self.query(tokens)), photo)
        tokens = layer.feed_forward_chunk(cross.output(read, tokens))
        return Layer(padded(tokens, real), on_tokens, on_photo)

    def decode(self, questions: Tensor, real: Tensor) -> Decoded:
        """The likely answers to the last layer's `questions` [batch, tokens, width]."""
        decoder, tokens = self.network.text_decoder.bert, questions[real]
        asked = [self._entries(layer.crossattention, tokens, real) for layer in decoder.encoder.layer]
        past, owner = [entries[..., :0, :] for entries in asked], torch.arange(len(questions))

        def state_after(rows: Tensor, said: Tensor) -> tuple[Tensor, Tensor]:
            nonlocal owner
            owner, attention = owner[rows], []
            hidden = decoder.embeddings(F.pad(said, (1, 0), value=self.text.bos_token_id))[:, -1:]
            for n, layer in enumerate(decoder.encoder.layer):
                own, cross = layer.attention, layer.crossattention
                past[n] = torch.cat([past[n][:, rows], self._entries(own, hidden)], -2)
                hidden = own.output(_attend(self._split(own.self.query(hidden)), past[n])[0], hidden)
                read, weights = _attend(
                    self._split(cross.self.query(hidden)), asked[n][:, owner], real[owner]
                )
                hidden = layer.feed_forward_chunk(cross.output(read, hidden))
                attention.append(weights.mean((1, 2)))
            return self.head.transform(hidden[:, 0]), torch.stack(attention).mean(0)

        def chances(state: Tensor) -> Tensor:
            logits: Tensor = self.head.decoder(state)
            return logits.float().softmax(-1)

        state, on_tokens = state_after(owner, owner[:, None][:, :0])
        end = self.text.sep_token_id
        found = likely_answers(chances(state), end, lambda *row: chances(state_after(*row)[0]))
        answers = [added((text_of(ids, end, self.tokenizer), p) for ids, p in own.items()) for own in found]
        return Decoded(answers, state, on_tokens)

    def answer_rows(self, answers: Sequence[str]) -> Tensor:
        """[answers, width + 1]: the mean of each answer's tokens' rows in the vocabulary head, and of their biases."""
        head = self.head.decoder
        tokens = self.tokenizer(list(answers), add_special_tokens=False)["input_ids"]
        return torch.stack(
            [torch.cat([head.weight[ids], head.bias[ids, None]], 1).float().mean(0) for ids in tokens]
        )

    def _entries(self, attention: Any, tokens: Tensor, real: Tensor | None = None) -> Tensor:
        """Keys and values [2, ..., heads, tokens, head width]. With `real`, the tokens are laid out in rows."""
        both = [project(tokens) for project in (attention.self.key, attention.self.value)]
        return torch.stack([self._split(each if real is None else padded(each, real)) for each in both])

    def _split(self, tokens: Tensor) -> Tensor:
        """[..., heads, tokens, head width] of [..., tokens, width]."""
        return torch.unflatten(tokens, -1, (self.text.num_attention_heads, -1)).transpose(-2, -3)


def _attend(query: Tensor, entries: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """What each query reads, [..., queries, width], and the weights [..., heads, queries, keys]."""
    keys, values = entries
    scores = query * query.shape[-1] ** -0.5 @ keys.mT
    weights = (scores if real is None else scores.masked_fill(~real[:, None, None], -torch.inf)).softmax(-1)
    return (weights @ values).transpose(-2, -3).flatten(-2), weights


def _drawn(on_photo: Tensor, photo: Tensor, state: State) -> Tensor:
    """[batch, patches]: how much a question's telling words take from each patch, over all heads.

    That is their attention times the length of the patch's value. Attention alone rests on empty patches.
    """
    taken = (on_photo * photo[1].norm(dim=-1)[:, None]).sum(0)[:, 1:]
    telling: Tensor = state["telling"]
    return (telling[:, None] @ padded(taken, state["real"]))[:, 0]


class BlipAdapter(Adapter):
    """An exit guesses the decoder's state, which the frozen vocabulary head reads as one of `answers`."""

    def __init__(self, blip: Blip, answers: Answers) -> None:
        self.blip, self.answers, self.steps = blip, answers, len(blip.layers) + 1
        rows = blip.answer_rows(answers.listed)
        self.rows, self.bias = rows[:, :-1].contiguous(), rows[:, -1]

    def block(self, state: State, n: int) -> tuple[State, Step]:
        real, written = state["real"], [dict[str, float]()] * len(state["real"])
        if n == self.steps:
            written, decoded, on_tokens = self.blip.decode(state["hidden"], real)
            state = state | {"logits": self.last_logits(written, decoded)}
        else:
            photo = state["photo"].entries[n - 1]
            hidden, among_tokens, on_photo = self.blip.layer(n, state["hidden"], real, photo)
            state, on_tokens = state | {"hidden": hidden}, (among_tokens.mean(1) * real[..., None]).sum(1)
            if state.get("look"):
                usual = state["photo"].usual[n - 1]
                unusual = (_drawn(on_photo, photo, state) - usual).clamp(min=0) / (
                    usual + usual.mean()
                ).sqrt()
                state["map"] = FADING * state.get("map", 0) + unusual
        outputs = {"written": packed([list(own) for own in written])}
        if state.get("look"):
            outputs["word_attention"] = shares((on_tokens[:, None] @ state["words"])[:, 0])
            outputs["image_attention"] = self._blurred(state["map"])
        return state, outputs

    def features(self, state: State) -> Tensor:
        return first_and_mean(state["hidden"], state["real"])

    def head(self, guess: Tensor) -> Tensor:
        return self.answers.with_empty_slots(F.linear(guess, self.rows, self.bias))

    def finish(self, state: State) -> Tensor:
        logits: Tensor = state["logits"]
        return logits

    def last_logits(self, written: Sequence[Written], decoded: Tensor) -> Tensor:
        """The decoder's answers, and what they leave shared among the listed ones as an exit would share it."""
        logits = F.linear(decoded, self.rows, self.bias)
        for row, own in zip(logits, written, strict=True):
            row[[c for c in self.answers.classes(list(own)).values() if c < len(row)]] = -1e4
        rest = torch.tensor([[1 - sum(own.values())] for own in written]).clamp(min=0)
        most = torch.tensor([[min(LIKELY, max(own.values()) / 2)] for own in written])
        return self.answers.logits((rest * logits.softmax(1)).minimum(most), written)

    def _blurred(self, cells: Tensor) -> Tensor:
        """[batch, grid, grid], summing to 1. One patch is smaller than most things, and noisy."""
        grid = self.blip.grid
        blurred = F.conv2d(cells.view(-1, 1, grid, grid), _BLUR.outer(_BLUR)[None, None], padding="same")
        return shares(blurred.flatten(1) + 1e-12).view(-1, grid, grid)


@lru_cache(4)
def _adapter(blip: Blip, listed: tuple[str, ...]) -> BlipAdapter:
    return BlipAdapter(blip, Answers(listed))


class BlipModel(PhotoModel):
    """The exits choose among the card's `answers`. Any other comes from the decoder, as the last step."""

    backbone_kind = Blip
    absent = 0.66
    notes = (
        "A step is a layer of BLIP, in which the question’s words attend to the photo. The last step is its "
        "decoder, which can write any answer and does not look again.",
        "The map shows the patches that the words drew on more than those of a question about nothing would. "
        "Earlier steps stay in it and fade, and it is slightly blurred.",
    )

    def __init__(self, card: Card, exits: Exits, gates: Gates | None) -> None:
        super().__init__(card, exits, gates)
        base = Pretrained(**card.pretrained)
        self.base = located(base, BLIP, "ADAPTVIZ_BLIP")
        self.kind = "blip" if base.name == BLIP.name else f"blip on {base.name}"

    @cached_property
    def adapter(self) -> BlipAdapter:
        return _adapter(loaded(Blip, self.base), tuple(self.card.answers))

    @cached_property
    def classes(self) -> Answers:
        return Answers(self.card.answers)

    @cached_property
    def _numbers(self) -> Tensor:
        return torch.tensor(
            [c for c, text in enumerate(self.card.answers) if text.isdecimal()], dtype=torch.long
        )

    def step(self, state: State, n: int) -> tuple[State, Step]:
        state, outputs = super().step(state, n)
        return state, self.decide(outputs, n)

    def decide(self, outputs: Step, n: int) -> Step:
        """With this rule's gate. GQA has no counts to fit a gate on, so a number is left to the decoder."""
        if self.gates is None:
            return outputs
        counting = torch.isin(outputs["logits"].argmax(1), self._numbers)
        return outputs | {"gate_logits": self.held_open(self.gates(outputs["logits"], n), counting)}

    def suggest(self, perception: Perception) -> list[str]:
        """Questions that it answers with no doubt, some about what it takes the photo to show."""
        thing = self.ask(perception, "What is the main object in the photo?").answer
        wordings = [self.read(question.format(thing)) for question in _TO_SUGGEST]
        outputs = self.run([(perception, wording) for wording in wordings])
        traces = [
            self.describe(perception, wording, {name: rows[i] for name, rows in outputs.items()})
            for i, wording in enumerate(wordings)
        ]
        return [trace.question for trace in traces if not trace.warnings] or [wordings[0].text]


def build(card: Card, weights: dict[str, Tensor]) -> BlipModel:
    """The model of a checkpoint. Nothing is downloaded yet."""
    return BlipModel(card, *restore_exits(with_shipped_exits(card, weights, FULL)))
