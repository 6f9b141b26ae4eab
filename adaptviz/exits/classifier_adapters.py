"""Any classifier of texts, pictures or arrays, as blocks to walk."""

import math
import re
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from threading import Lock
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import default_collate

from adaptviz.core.model import Input
from adaptviz.errors import InputError
from adaptviz.exits.attention import FirstTokenAttention, feature_strength, on_patches, on_words
from adaptviz.exits.blocks import Blocks, Inputs, Named
from adaptviz.exits.model import Adapter, first_and_mean
from adaptviz.halting.loop import State, Step

POOLED = 1024
"""A narrow convolution's features are pooled over up to 4 × 4 cells, as long as that gives no more than this."""
_ONLY = "only argument"
_PROBE = ("A short one.", "And a text that is a good deal longer than the other, so that it is padded.")


class ClassifierAdapter(Adapter):
    """The state is the network's inputs, and `hidden`: what the last block that ran has handed on."""

    padding: Mapping[str, float] = MappingProxyType({})
    outline: dict[str, Any] | None = None
    """The shape and type of an array that it takes, for `blank_array`."""

    def __init__(self, network: nn.Module, example: Sequence[Any], named: Named | None) -> None:
        weight = next(network.parameters(), torch.zeros(()))
        self.device, self.dtype = weight.device, weight.dtype
        prepared = self._prepare(example)
        self._names = list(prepared)
        caches = getattr(getattr(network, "config", None), "use_cache", False)
        self.blocks = Blocks(network, self._inputs(prepared), named, **{"use_cache": False} if caches else {})
        self.steps = len(self.blocks)
        if not self.blocks.resumes:
            raise InputError(
                f"The blocks of {self.blocks.label} hand on more than one state, so it cannot be left between them."
            )
        with torch.no_grad():
            shape, states = self.plain(example).shape, self.blocks.states(self._inputs(prepared))
        if any(len(state) != len(example) for state in states):
            raise InputError(
                f"The blocks of {self.blocks.label} do not have the examples as their first axis."
            )
        if len(shape) != 2 or shape[1] < 2:
            raise InputError(
                f"{self.blocks.label} is not a classifier: it gives {list(shape[1:])} numbers an example, not one for each of several classes."
            )
        self.classes = shape[1]

    @abstractmethod
    def given(self, batch: Sequence[Input]) -> list[Any]:
        """The texts, images or arrays themselves."""

    @abstractmethod
    def _prepare(self, given: Sequence[Any]) -> dict[str, Tensor]:
        """The network's inputs as entries of the state."""

    def _inputs(self, state: State) -> Inputs:
        inputs: Inputs = state[_ONLY] if _ONLY in state else {name: state[name] for name in self._names}
        return inputs

    def _moved(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype if tensor.is_floating_point() else None)

    def plain(self, given: Sequence[Any]) -> Tensor:
        """The logits of the network as it came."""
        return self.blocks.plain(self._inputs(self._prepare(given)))

    def start(self, given: Sequence[Any]) -> State:
        """Block 1 makes its own input."""
        return self._prepare(given)

    def looking(self, given: Sequence[Any]) -> dict[str, Any]:
        """What the state needs besides, for `block` to give attention."""
        return {"look": True}

    def block(self, state: State, n: int) -> tuple[State, Step]:
        inputs = self._inputs(state)
        if not state.get("look"):
            return state | {"hidden": self.blocks.advance(inputs, state.get("hidden"), n)}, {}
        with FirstTokenAttention() as attention:
            state = state | {"hidden": self.blocks.advance(inputs, state.get("hidden"), n)}
        return state, self._maps(state, attention.among(state["hidden"]))

    def _maps(self, state: State, attention: Tensor | None) -> Step:
        return {}

    def features(self, state: State) -> Tensor:
        hidden: Tensor = state["hidden"].float()
        if hidden.ndim == 4:
            hidden = F.adaptive_avg_pool2d(hidden, min(4, max(1, math.isqrt(POOLED // hidden.shape[1]))))
        if hidden.ndim == 3:
            hidden = first_and_mean(hidden, state.get("attention_mask"))
        return (hidden.flatten(1) if hidden.ndim < 5 else hidden.flatten(2).mean(2)).cpu()

    def finish(self, state: State) -> Tensor:
        return self.blocks.finish(self._inputs(state), state["hidden"]).float().cpu()


class TextAdapter(ClassifierAdapter):
    """Texts are padded on the right, and the padding that no remaining text needs is cut off before each block."""

    def __init__(self, network: Any, tokenizer: Any, named: Named | None = None) -> None:
        self._tokenizer, self._tokenizing = tokenizer, Lock()  # a tokenizer keeps each call's settings
        config = getattr(network, "config", None)
        self.most_tokens = min(tokenizer.model_max_length, _positions(network))
        pads = (getattr(config, "pad_token_id", None), tokenizer.pad_token_id, 0)
        self._names = list(self._tokenize(_PROBE))
        pad = next(pad for pad in pads if pad is not None)
        self.padding = dict.fromkeys([*self._names, "hidden"], 0) | {"input_ids": pad}
        super().__init__(network, _PROBE, named)
        self._check_padding()

    @torch.no_grad()
    def _check_padding(self) -> None:
        """The longer text leaves after block 1. The other must end as it does alone."""
        state = self.block(self.start(_PROBE), 1)[0]
        fits = state["hidden"].shape[:2] == state["input_ids"].shape
        if fits:
            state = {name: rows[:1] for name, rows in state.items()}
            for n in range(2, self.steps + 1):
                state = self.block(state, n)[0]
            alone = self.plain(_PROBE[:1]).float().cpu()
            rounding = max(1e-3, 20 * torch.finfo(self.dtype).eps) * alone.abs().max()
            fits = (self.finish(state) - alone).abs().max() <= rounding
        if not fits:
            raise InputError(
                f"What {self.blocks.label} makes of a text depends on its padding, so texts cannot leave a batch one by one."
            )

    def _tokenize(self, texts: Sequence[str], **options: Any) -> Any:
        with self._tokenizing:
            return self._tokenizer(
                list(texts),
                truncation=True,
                max_length=self.most_tokens,
                return_attention_mask=True,
                **options,
            )

    def given(self, batch: Sequence[Input]) -> list[Any]:
        return [wording.text for _, wording in batch]

    def _prepare(self, given: Sequence[Any]) -> dict[str, Tensor]:
        tokens = self._tokenize(given)
        return {name: self._padded(tokens[name], self.padding[name]) for name in self._names}

    def _padded(self, rows: Sequence[Sequence[int]], value: float) -> Tensor:
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=value).to(self.device)

    def readable(self, text: str) -> str:
        """As much of a text as the network has room for."""
        if 2 * len(text.encode()) + 8 < self.most_tokens or not self._tokenizer.is_fast:
            return text
        tokens = self._tokenize([text], return_offsets_mapping=True)
        is_cut = len(tokens["input_ids"][0]) == self.most_tokens
        return text[: max(end for _, end in tokens["offset_mapping"][0])] if is_cut else text

    def looking(self, given: Sequence[Any]) -> dict[str, Any]:
        if not self._tokenizer.is_fast:  # it cannot say which word a token came from
            return {}
        spans = self._tokenize(given, return_offsets_mapping=True)["offset_mapping"]
        word = self._padded(list(map(_word_numbers, given, spans)), -1)
        return {"look": True, "word": word, "words": max(len(text.split()) for text in given)}

    def block(self, state: State, n: int) -> tuple[State, Step]:
        mask = state["attention_mask"]
        if (longest := int(mask.sum(1).max())) < mask.shape[1]:
            state = state | {name: state[name][:, :longest].contiguous() for name in self.padding}
        return super().block(state, n)

    def _maps(self, state: State, attention: Tensor | None) -> Step:
        if attention is None or self._is_causal:
            return {}
        return {"word_attention": on_words(attention, state["word"], state["words"]).cpu()}

    @property
    def _is_causal(self) -> bool:
        """Then the first token sees only itself."""
        return any(getattr(module, "is_causal", False) for module in self.blocks.network.modules())


def _word_numbers(text: str, spans: Sequence[tuple[int, int]]) -> list[int]:
    """For each token's span of characters, the word in which it ends, or −1 for a mark such as [SEP]."""
    starts = [word.start() for word in re.finditer(r"\S+", text)]
    return [bisect_right(starts, end - 1) - 1 if end > begin else -1 for begin, end in spans]


def _positions(network: nn.Module) -> int:
    """How many tokens it has positions for. RoBERTa and its like count theirs from after the padding's number."""
    config = getattr(network, "config", None)
    count: int = max(0, getattr(config, "max_position_embeddings", None) or 0) or 10**5
    tables = [table for table in network.modules() if isinstance(table, nn.Embedding)][1:]  # after the words'
    kept = [
        table.padding_idx + 1
        for table in tables
        if table.num_embeddings == count and table.padding_idx is not None
    ]
    return count - max(kept, default=0)


class PictureAdapter(ClassifierAdapter):
    """`processor` is one of Transformers', or a function from an image to a tensor."""

    def __init__(self, network: nn.Module, processor: Callable[..., Any], named: Named | None = None) -> None:
        self._processor = processor
        noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8))
        super().__init__(network, [noise, noise.rotate(90)], named)
        self.resizes = self.pixels([noise.resize((320, 240))]).shape == self.pixels([noise]).shape
        """Whether pictures of any size come out at one size, and so can share a batch."""

    def given(self, batch: Sequence[Input]) -> list[Any]:
        return [perception.picture.image for perception, _ in batch if perception.picture]

    def pixels(self, images: Sequence[Image.Image]) -> Tensor:
        """[batch, channels, height, width]"""
        if hasattr(self._processor, "model_input_names"):
            pixels: Tensor = self._processor(images=list(images), return_tensors="pt")["pixel_values"]
            return pixels
        return torch.stack([self._processor(image) for image in images])

    def _prepare(self, given: Sequence[Any]) -> dict[str, Tensor]:
        return {_ONLY: self._moved(self.pixels(given))}

    def _maps(self, state: State, attention: Tensor | None) -> Step:
        if state["hidden"].ndim == 4:
            return {"image_attention": feature_strength(state["hidden"]).cpu()}
        is_square = state[_ONLY].shape[-1] == state[_ONLY].shape[-2]
        return {"image_attention": on_patches(attention).cpu()} if attention is not None and is_square else {}


class ArrayAdapter(ClassifierAdapter):
    """For a module that takes one tensor with the examples first, or several by name."""

    def __init__(self, network: nn.Module, example: Sequence[Any], named: Named | None = None) -> None:
        super().__init__(network, example, named)
        parts = self._prepare(example).items()
        self.outline = {name: [part.shape[1:], part.is_floating_point()] for name, part in parts}

    def given(self, batch: Sequence[Input]) -> list[Any]:
        return [perception.features for perception, _ in batch]

    def looking(self, given: Sequence[Any]) -> dict[str, Any]:
        return {}  # there are no words or patches to show attention on

    def _prepare(self, given: Sequence[Any]) -> dict[str, Tensor]:
        batch = default_collate(list(given))
        return {
            name: self._moved(part)
            for name, part in (batch if isinstance(batch, Mapping) else {_ONLY: batch}).items()
        }


def blank_array(outline: Mapping[str, Any]) -> dict[str, Tensor]:
    """An example to find the blocks with, where no data is at hand."""
    return {
        name: torch.ones(shape, dtype=torch.float32 if real else torch.long)
        for name, (shape, real) in outline.items()
    }
