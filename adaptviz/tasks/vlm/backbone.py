"""A frozen model of the SmolVLM family: its picture tokens, its prompt, and its layers in equal groups."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from adaptviz.tasks.vlm.decoder import Memory, Pass, run_layers
from adaptviz.tasks.vlm.vocabulary import Vocabulary

MOST_STEPS = 10
BEFORE_PICTURE = "<|im_start|>User:<fake_token_around_image><global-img>"
AFTER_PICTURE = "<fake_token_around_image>"
AFTER_QUESTION = "\nGive a very brief answer.<end_of_utterance>\nAssistant:"
ABOUT_NOTHING = "What is the?"


def step_count(depth: int) -> int:
    """The most steps, up to `MOST_STEPS`, that split `depth` layers evenly."""
    return max(steps for steps in range(1, MOST_STEPS + 1) if depth % steps == 0)


class Remembered(NamedTuple):
    """What a picture leaves for all questions about it."""

    memory: Memory
    usual: Tensor
    """[steps, grid²]: how a question that names nothing attends to the picture"""


class Backbone:
    """Transformers' model and tokenizer. A picture is one tile, and comes before the question."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network, self.tokenizer = network.eval().requires_grad_(False), tokenizer
        self.text = network.model.text_model
        self.depth: int = len(self.text.layers)
        self.width: int = self.text.config.hidden_size
        self.steps = step_count(self.depth)
        vision = network.config.vision_config
        self.side: int = vision.image_size
        self.grid: int = vision.image_size // vision.patch_size // network.config.scale_factor
        self.before, self.after, self.suffix, self.about_nothing = (
            tokenizer.encode(text, add_special_tokens=False)
            for text in (BEFORE_PICTURE, AFTER_PICTURE, AFTER_QUESTION, ABOUT_NOTHING)
        )

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The classes that an exit chooses between."""
        return Vocabulary(self.tokenizer, self.network.lm_head.out_features)

    def layers(self, n: int) -> range:
        """The layers of step `n`, counted from 1."""
        size = self.depth // self.steps
        return range((n - 1) * size, n * size)

    def pixels(self, image: Image.Image) -> Tensor:
        """[1, 3, side, side], from −1 to 1. The whole picture is stretched to a square."""
        square = image.resize((self.side, self.side), Image.Resampling.LANCZOS)
        return (torch.from_numpy(np.array(square)).permute(2, 0, 1)[None] / 255 - 0.5) / 0.5

    def picture_tokens(self, image: Image.Image) -> Tensor:
        """[grid², width], row by row. This is most of what a new picture costs."""
        model = self.network.model
        tokens: Tensor = model.connector(
            model.vision_model(pixel_values=self.pixels(image)).last_hidden_state
        )
        return tokens[0]

    def remember(self, picture_tokens: Tensor) -> Remembered:
        """Take the prompt up to the question through all layers, with a question about nothing after it."""
        before, after = (
            self.embed(torch.tensor(ids)) for ids in (self.before, self.after + self.about_nothing)
        )
        hidden = torch.cat([before, picture_tokens, after])[None]
        real, end = torch.ones(hidden.shape[:2], dtype=torch.bool), -len(self.about_nothing)
        result = run_layers(self.text, range(self.depth), hidden, real)
        usual = self.on_picture(result.attention[0, :, end:]).unflatten(0, (self.steps, -1)).mean((1, 2))
        return Remembered(Memory(result.entries[..., :end, :], real[:, :end]), usual)

    def on_picture(self, attention: Tensor) -> Tensor:
        """[..., grid²], of attention [..., all tokens of the prompt]."""
        return attention[..., len(self.before) :][..., : self.grid**2]

    def embed(self, ids: Tensor) -> Tensor:
        """[..., width] for token ids [...]."""
        embedded: Tensor = self.text.embed_tokens(ids)
        return embedded

    def encode(self, question: str) -> tuple[list[int], list[tuple[int, int]]]:
        """A question's tokens and their spans of characters. "<image>" in it stays text."""
        encoded = self.tokenizer(
            question, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )
        return encoded["input_ids"], encoded["offset_mapping"]

    def prompts(self, questions: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """The rest of each prompt, padded on the left: [batch, tokens, width], and which are real."""
        rows = [torch.tensor([*ids, *self.suffix]) for ids in questions]
        ids = pad_sequence(rows, batch_first=True, padding_value=-1, padding_side="left")
        return self.embed(ids.clamp(min=0)), ids >= 0

    def step(self, n: int, hidden: Tensor, real: Tensor, picture: Memory) -> Pass:
        """Step `n`'s layers, on prompts [batch, tokens, width]."""
        return run_layers(self.text, self.layers(n), hidden, real, [picture])

    def all_steps(self, hidden: Tensor, real: Tensor, picture: Memory) -> Iterator[Pass]:
        """Each step in turn."""
        for n in range(1, self.steps + 1):
            result = self.step(n, hidden, real, picture)
            hidden = result.hidden
            yield result

    def state(self, hidden: Tensor) -> Tensor:
        """What an exit reads, [batch, width]: the last token's state, scaled to a mean square of 1."""
        return torch.nn.functional.rms_norm(hidden[:, -1], [self.width], eps=self.text.config.rms_norm_eps)

    def token_logits(self, states: Tensor, tokens: Tensor | None = None) -> Tensor:
        """The frozen vocabulary head on states [..., width]: [..., all tokens], or only for `tokens`."""
        weight = self.network.lm_head.weight
        return torch.nn.functional.linear(
            states * self.text.norm.weight, weight if tokens is None else weight[tokens]
        )
