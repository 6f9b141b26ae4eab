"""SmolVLM, the older photo model: a step is a group of its language layers, and an exit guesses a first token.

The weights and modules are Transformers' own. Its `forward` runs all layers at once, and copies a
photo's keys for each question, so the attention is spelled out here.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from adaptviz import Card, InputError, Perception, State, Step, Wording
from adaptviz.exits import Adapter, Pretrained, restore_exits
from adaptviz.tasks.photos.answers import Answers, added, likely_answers, packed, spelled, text_of, unpacked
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

SMOLVLM = Pretrained(
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"),
    "8d40b2c62129244a",
)
FULL = "vlm-full"
"""The model that never stops, and holds the exits."""
MOST_STEPS = 10
BEFORE_PICTURE = "<|im_start|>User:<fake_token_around_image><global-img>"
AFTER_PICTURE = "<fake_token_around_image>"
AFTER_QUESTION = "\nGive a very brief answer.<end_of_utterance>\nAssistant:"
ABOUT_NOTHING = "What is the?"


class Past(NamedTuple):
    """What earlier tokens left for later ones to attend to."""

    entries: Tensor
    """[batch or 1, layers, 2, key heads, tokens, head width]: keys, then values"""
    real: Tensor
    """[batch or 1, tokens]: false at padding"""


class Pass(NamedTuple):
    """New tokens after some layers."""

    hidden: Tensor
    """[batch, tokens, width]"""
    entries: Tensor
    """[batch, layers run, 2, key heads, tokens, head width]"""
    attention: Tensor
    """[batch, layers run, tokens, earlier + new tokens]: the mean of the heads"""


class FirstTokens:
    """The tokens that an answer may begin with, as classes: " Yes" and " yes" are one."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        self.tokenizer = tokenizer
        self.texts: list[str] = tokenizer.batch_decode([[token] for token in range(size)])
        """By token."""
        known = {text: token for token, text in enumerate(self.texts)}
        # Only a plain lower-case word has a capital form, so that no two classes claim one token.
        capitals = {
            token: known.get(" " + text[1:].capitalize(), -1)
            for token, text in enumerate(self.texts)
            if text.startswith(" ") and text.isascii() and text[1:].isalpha() and text.islower()
        }
        merged = set(capitals.values())
        self.forms = torch.tensor([(t, capitals.get(t, -1)) for t in range(size) if t not in merged])
        """[classes, 2]: each class's token and its capitalised token, or −1 where it has none"""
        self.classes = {token: c for c, pair in enumerate(self.forms.tolist()) for token in pair}

    def of(self, answer: str) -> int:
        """The class that `answer` begins with, when it follows "Assistant:"."""
        return self.classes[self.tokenizer.encode(" " + answer, add_special_tokens=False)[0]]

    def text(self, number: int) -> str:
        """Of a class."""
        return self.texts[self.forms[number, 0]]


def merge_forms(logits: Tensor, forms: Tensor) -> Tensor:
    """Logits [..., classes] from token logits [..., tokens]: the probabilities of a class's forms add up."""
    paired = (forms[:, 1] >= 0).nonzero()[:, 0]
    merged = logits.index_select(-1, forms[:, 0])
    both = torch.logaddexp(merged.index_select(-1, paired), logits.index_select(-1, forms[paired, 1]))
    return merged.index_copy(-1, paired, both)


class SmolVLM(Backbone, Adapter):
    """Transformers' model. A photo is one tile, and comes before the question."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__(network, tokenizer)
        self.text, vision = network.model.text_model, network.config.vision_config
        self.depth = len(self.text.layers)
        self.steps = max(steps for steps in range(1, MOST_STEPS + 1) if self.depth % steps == 0)
        self.side: int = vision.image_size
        self.grid = vision.image_size // vision.patch_size // network.config.scale_factor
        self.first_tokens = FirstTokens(tokenizer, network.lm_head.out_features)
        self.before, self.after, self.suffix, self.about_nothing = (
            tokenizer.encode(text, add_special_tokens=False)
            for text in (BEFORE_PICTURE, AFTER_PICTURE, AFTER_QUESTION, ABOUT_NOTHING)
        )

    @classmethod
    def load(cls, base: Pretrained) -> Self:
        from transformers import AutoModelForImageTextToText

        require_family(base, "SmolVLM", ["idefics3", "smolvlm"])
        tokenizer = base.tokenizer()
        if not {AFTER_PICTURE, "<|im_start|>", "<global-img>"} <= tokenizer.get_added_vocab().keys():
            raise InputError(f"The tokenizer of {base} lacks the marks of SmolVLM's prompt.")
        return cls(base.network(AutoModelForImageTextToText), tokenizer)

    def pixels(self, image: Image.Image) -> Tensor:
        """[1, 3, side, side], from −1 to 1."""
        square = image.resize((self.side, self.side), Image.Resampling.LANCZOS)
        return (torch.from_numpy(np.array(square)).permute(2, 0, 1)[None] / 255 - 0.5) / 0.5

    def encode(self, image: Image.Image) -> Tensor:
        model = self.network.model
        tokens: Tensor = model.connector(
            model.vision_model(pixel_values=self.pixels(image)).last_hidden_state
        )
        return tokens[0]

    def remember(self, photo: Photo) -> Memory:
        """The prompt up to the question goes through all layers, with a question about nothing after it."""
        before, after = (
            self.text.embed_tokens(torch.tensor(ids))
            for ids in (self.before, self.after + self.about_nothing)
        )
        hidden, end = torch.cat([before, photo.tokens, after])[None], -len(self.about_nothing)
        result = self._layers(range(self.depth), hidden, torch.ones(hidden.shape[:2], dtype=torch.bool))
        usual = self._on_photo(result.attention[0, :, end:]).unflatten(0, (self.steps, -1)).mean((1, 2))
        return Memory(result.entries[0, ..., :end, :], shares(usual))

    def tokenize(self, question: str) -> tuple[list[int], list[tuple[int, int]]]:
        encoded = self.tokenizer(
            question, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )
        return encoded["input_ids"], encoded["offset_mapping"]

    def begin(self, wordings: Sequence[Wording]) -> State:
        """The rest of each prompt, padded on the left."""
        rows = [torch.tensor([*wording.ids, *self.suffix]) for wording in wordings]
        ids = pad_sequence(rows, batch_first=True, padding_value=-1, padding_side="left")
        words = pad_sequence(self.word_shares(wordings), batch_first=True, padding_side="left")
        return {
            "hidden": self.text.embed_tokens(ids.clamp(min=0)),
            "real": ids >= 0,
            "words": F.pad(words, (0, 0, 0, len(self.suffix))),
            "entries": [],
        }

    def block(self, state: State, n: int) -> tuple[State, Step]:
        size, (_, tokens) = self.depth // self.steps, state["real"].shape
        layers = range((n - 1) * size, n * size)
        result = self._layers(layers, state["hidden"], state["real"], [_past(state["photo"])])
        state = state | {"hidden": result.hidden, "entries": [*state["entries"], result.entries]}
        if not state.get("look"):
            return state, {}
        attention = result.attention.mean(1)
        asking = state["real"] & (torch.arange(tokens) < tokens - len(self.suffix))
        # Plain attention falls on the same few cells whatever is asked, so the map is Pearson's residual.
        observed, usual = (
            shares((self._on_photo(attention) * asking[..., None]).sum(1)),
            state["photo"].usual[n - 1],
        )
        residual = (observed - usual) / usual.sqrt().clamp(min=1e-6)
        return state, {
            "word_attention": shares((attention[:, -1:, -tokens:] @ state["words"])[:, 0]),
            "image_attention": shares(residual.clamp(min=1e-6)).view(-1, self.grid, self.grid),
        }

    def features(self, state: State) -> Tensor:
        """The last token's state, scaled to a mean square of 1."""
        last = state["hidden"][:, -1]
        return F.rms_norm(last, last.shape[1:], eps=self.text.config.rms_norm_eps)

    def finish(self, state: State) -> Tensor:
        return self.head(self.features(state))

    def head(self, guess: Tensor) -> Tensor:
        return merge_forms(self.token_logits(guess), self.first_tokens.forms)

    def token_logits(self, states: Tensor, tokens: Tensor | None = None) -> Tensor:
        """The frozen vocabulary head on states [..., width]: [..., all tokens], or only for `tokens`."""
        weight = self.network.lm_head.weight
        return F.linear(states * self.text.norm.weight, weight if tokens is None else weight[tokens])

    def write(self, state: State, first: Tensor, whole: Tensor) -> list[list[tuple[str, int, float]]]:
        """The likely answers, after the last block: each with its first class, and the probability of its rest.

        first  [batch, classes]: the probabilities that they begin with
        whole  [classes]: those that are an answer as they stand, unless their word goes on
        """
        forms, classes, texts = self.first_tokens.forms, self.first_tokens.classes, self.first_tokens.texts
        end, closing, in_word = self._marks
        # A class is " kn" and " Kn". The network goes on best from the one that it would have said.
        own = self.token_logits(self.features(state))
        likelier = torch.where(
            (forms[:, 1] >= 0) & (own[:, forms[:, 1]] > own[:, forms[:, 0]]), forms[:, 1], forms[:, 0]
        )
        past = [Past(torch.cat(state["entries"], 1), state["real"])]

        def go_on(rows: Tensor, said: Tensor) -> Tensor:
            past[:] = [Past(each.entries[rows], each.real[rows]) for each in past]
            real, last = torch.ones(len(rows), 1, dtype=torch.bool), said[:, -1].tolist()
            hidden = self.text.embed_tokens(said[:, -1:])
            result = self._layers(range(self.depth), hidden, real, [_past(state["photo"]), *past])
            past.append(Past(result.entries, real))
            chances = self.token_logits(self.features({"hidden": result.hidden})).softmax(-1)
            ends = closing.repeat(len(rows), 1)
            ends[[texts[token].isdigit() for token in last], texts.index(".")] = False  # a decimal point
            if said.shape[1] == 1:
                ends[whole[[classes[token] for token in last]]] = ~in_word
            return chances.masked_fill(ends, 0).index_copy(
                1, torch.tensor([end]), (chances * ends).sum(1, True)
            )

        found = likely_answers(torch.zeros_like(own).scatter(1, likelier, first), end, go_on)
        return [
            [
                (text_of(ids, end, self.tokenizer), classes[ids[0]], chance / float(begun[classes[ids[0]]]))
                for ids, chance in answers.items()
            ]
            for answers, begun in zip(found, first, strict=True)
        ]

    @cached_property
    def _marks(self) -> tuple[int, Tensor, Tensor]:
        """The end token; and for each token, whether it closes an answer, and whether it goes on within a word."""
        texts = self.first_tokens.texts
        special = {token for token, added in self.tokenizer.added_tokens_decoder.items() if added.special}
        closing = [token in special or "\n" in text or text == "." for token, text in enumerate(texts)]
        in_word = [text[:1].isalpha() for text in texts]
        return texts.index("<end_of_utterance>"), torch.tensor(closing), torch.tensor(in_word)

    def _on_photo(self, attention: Tensor) -> Tensor:
        """[..., grid²], of attention [..., all tokens of the prompt]."""
        return attention[..., len(self.before) :][..., : self.grid**2]

    def _layers(self, layers: range, hidden: Tensor, real: Tensor, past: Sequence[Past] = ()) -> Pass:
        """Take `hidden` [batch, tokens, width] through these layers. Padding costs almost nothing."""
        batch, count = real.shape
        visible = torch.cat([*(each.real.expand(batch, -1) for each in past), real], 1)
        turn = self.text.rotary_emb(hidden, visible.cumsum(1)[:, -count:] - 1)
        causal = real.new_ones(count, visible.shape[1]).tril(visible.shape[1] - count)
        mask = torch.where(visible[:, None] & causal, 0.0, torch.finfo(hidden.dtype).min)
        tokens, entries, attention = hidden[real], [], []
        for index in layers:
            layer = self.text.layers[index]
            earlier = [each.entries[:, index].expand(batch, -1, -1, -1, -1) for each in past]
            read, own, weights = _attend(
                layer.self_attn, layer.input_layernorm(tokens), real, turn, mask, earlier
            )
            tokens = tokens + read
            tokens = tokens + layer.mlp(layer.post_attention_layernorm(tokens))
            entries.append(own)
            attention.append(weights)
        return Pass(padded(tokens, real), torch.stack(entries, 1), torch.stack(attention, 1))


def _past(photo: Memory) -> Past:
    return Past(photo.entries[None], torch.ones(1, photo.entries.shape[-2], dtype=torch.bool))


def _attend(
    module: Any,
    tokens: Tensor,
    real: Tensor,
    turn: tuple[Tensor, Tensor],
    mask: Tensor,
    earlier: list[Tensor],
) -> tuple[Tensor, Tensor, Tensor]:
    """What each real token reads, the new keys and values, and the mean of the heads' weights."""
    (batch, count), width = real.shape, module.head_dim
    query, key, value = (
        padded(project(tokens), real).unflatten(-1, (-1, width)).transpose(1, 2)
        for project in (module.q_proj, module.k_proj, module.v_proj)
    )
    own = torch.stack([_rotate(key, *turn), value], 1)
    keys, values = torch.cat([*earlier, own], 3).unbind(1)
    # Several query heads share each key head, so they are laid end to end as if they were more tokens.
    queries = (_rotate(query, *turn) * module.scaling).reshape(batch, keys.shape[1], -1, width)
    scores = (queries @ keys.mT).view(batch, -1, count, keys.shape[2])
    weights = (scores + mask[:, None]).softmax(-1)
    read = (weights.view(batch, keys.shape[1], -1, keys.shape[2]) @ values).view(batch, -1, count, width)
    return module.o_proj(read.transpose(1, 2)[real].flatten(1)), own, weights.mean(1)


def _rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary positions (Su et al., 2021) on [batch, heads, tokens, head width]."""
    first, second = heads.chunk(2, -1)
    return heads * cos[:, None] + torch.cat([-second, first], -1) * sin[:, None]


class SmolVLMModel(PhotoModel):
    """An exit's guess is a whole answer if its first token nearly always was one in training, as "yes" or "red".

    Any other token only begins an answer, so the gate stays open, and the last step writes the rest.
    """

    backbone_kind = SmolVLM
    absent = 0.8
    notes = (
        "A step is a group of SmolVLM’s layers. Steps before the last can give only common one-word answers.",
    )

    def __init__(self, card: Card, weights: dict[str, Tensor]) -> None:
        super().__init__(card, *restore_exits(weights))
        self.max_steps = len(self.exits)  # its last step has an exit too
        self.mix, self.whole = weights["heads.mix"].float().tril(), weights["heads.whole"]
        self.from_state = weights.get("from_state", torch.zeros(self.max_steps, 1)).float()
        source = card.config["backbone"]
        own = Pretrained(**card.pretrained) if card.pretrained else Pretrained(source, files=SMOLVLM.files)
        self.base = located(
            SMOLVLM if own == Pretrained(SMOLVLM.name, files=SMOLVLM.files) else own, SMOLVLM, "ADAPTVIZ_VLM"
        )
        self.kind = "vlm" if source == SMOLVLM.name else f"vlm on {source}"

    @property
    def adapter(self) -> SmolVLM:
        backbone: SmolVLM = loaded(SmolVLM, self.base)
        found = backbone.steps, backbone.text.config.hidden_size, len(backbone.first_tokens.forms)
        if found != (self.max_steps, len(self.exits[0].bias), len(self.whole)):
            raise InputError(f"{self.base} is not the model that {self.name} was trained on.")
        return backbone

    @cached_property
    def classes(self) -> Answers:
        return Answers([spelled(self.adapter.first_tokens.text(c)) for c in self.whole.nonzero()[:, 0]])

    def step(self, state: State, n: int) -> tuple[State, Step]:
        state, walked = self.walk(state, n)
        return state, self.decide(walked, n)

    def walk(self, state: State, n: int) -> tuple[State, Step]:
        """What is the same under every rule. An exit's `guess` mixes in the earlier ones, whose errors partly cancel."""
        adapter = self.adapter
        state, maps = adapter.block(state, n)
        features = adapter.features(state)
        guesses = [*state.get("guesses", []), self.exits[n - 1](features)]
        guess = self.mix[n - 1, :n] @ torch.stack(guesses, 1)
        last = n == self.max_steps
        written = (
            adapter.write(state, adapter.head(guess).softmax(-1), self.whole) if last else [[]] * len(guess)
        )
        return state | {"guesses": guesses}, maps | {
            "features": features,
            "guess": guess,
            "written": packed(written),
        }

    def decide(self, walked: Step, n: int) -> Step:
        """This rule's temperature and gate, on what `walk` gave."""
        first = self.adapter.head(walked["guess"])
        chances = (first / self.exits.temperature[n - 1]).softmax(-1)
        rests = [unpacked(row) for row in walked["written"]]
        written = [
            added((text, float(p[c]) * rest) for text, c, rest in own)
            for own, p in zip(rests, chances, strict=True)
        ]
        for row, own in zip(chances, rests, strict=True):
            row[[c for _, c, _ in own]] = 0
        outputs = {name: maps for name, maps in walked.items() if name.endswith("attention")}
        outputs["logits"] = self.classes.logits(chances[:, self.whole], written)
        outputs["written"] = packed([list(own) for own in written])
        if self.gates is not None and self.own_rule.needs_gates:
            standard = self.exits[n - 1].standardise(walked["features"])
            gate = self.gates(first, n) + (standard * self.from_state[n - 1]).sum(1) / math.sqrt(
                standard.shape[1]
            )
            outputs["gate_logits"] = self.held_open(gate, ~self.whole[first.argmax(1)])
        return outputs

    def suggest(self, perception: Perception) -> list[str]:
        return ["Is this indoors or outdoors?", "Is there a person?", "What color is the background?"]


def build(card: Card, weights: dict[str, Tensor]) -> SmolVLMModel:
    """The model of a checkpoint. Nothing is downloaded yet."""
    weights = with_shipped_exits(card, weights, FULL)
    return SmolVLMModel(card, _migrated(weights) if "heads.down" in weights else weights)


def _migrated(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """From the layout of the first checkpoints, whose gates also read the state."""
    exits = {
        f"exits.each.{n}.{part}": row
        for part in ("mean", "spread", "down", "up", "bias", "scale")
        for n, row in enumerate(weights[f"heads.{part}"])
    }
    return exits | {
        "heads.mix": weights["heads.mix"],
        "heads.whole": weights["heads.whole"],
        "exits.temperature": F.pad(-weights["gates.log_sharpness"].float(), (0, 1)).exp(),
        "gates.weight": F.pad(weights["gates.from_leaders"], (0, 1, 0, 1)),
        "gates.bias": F.pad(weights["gates.bias"], (0, 1)),
        "from_state": weights["gates.from_state"],
    }
