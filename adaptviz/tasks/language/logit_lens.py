"""A Transformers model with an exit after every layer: the rest of its own forward pass (the logit lens)."""

from functools import cached_property, lru_cache
from typing import Any

import torch
from torch import Tensor

from adaptviz import InputError
from adaptviz.exits import Blocks, Pretrained
from adaptviz.tasks.language.tokens import Tokens


def layer_count(source: Pretrained) -> int:
    """From its configuration alone, so that what cannot be traced is refused before its weights are downloaded."""
    config = source.read_json()  # first, as it says what to install if Transformers is missing
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

    causal = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(config.get("model_type"))
    if not causal and "auto_map" in config:
        raise InputError(
            f"{source} needs code from its own repository, which is never run. Load it yourself, and see docs/positions.md."
        )
    found = (config.get("architectures") or [causal])[0] or str(config.get("model_type"))
    if not causal or not (found == causal or found.endswith("ForCausalLM")):
        advice = (
            f" For exits on it, run: adaptviz add-exits hf:{source.name}" if "Classification" in found else ""
        )
        raise InputError(f"{source} is not a causal language model: it is a {found}.{advice}")
    return getattr(source.config().get_text_config(decoder=True), "num_hidden_layers", 1)


class Lens:
    """The network as blocks, its tokenizer and its tokens' names."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        from transformers import GenerationConfig

        self.tokenizer, self.config = tokenizer, network.config.get_text_config()
        ends = [
            network.generation_config.eos_token_id,
            getattr(self.config, "eos_token_id", None),
            tokenizer.eos_token_id,
        ]
        ends = sorted(
            {end for some in ends if some is not None for end in torch.tensor(some).flatten().tolist()}
        )
        # Not the model's other settings, which may sample or penalise repeats.
        network.generation_config = GenerationConfig(
            eos_token_id=ends or None, pad_token_id=ends[0] if ends else 0
        )
        example = torch.tensor([[1, 2, 3]])
        self.blocks = Blocks(network, example, use_cache=False)
        self.network: Any = self.blocks.network
        with torch.no_grad():
            if len({state.shape for state in self.blocks.states(example)}) > 1:
                raise InputError(
                    f"The layers of {self.blocks.label} differ in width, so its head cannot read the earlier ones. "
                    "docs/positions.md shows how to trace it with heads of your own."
                )
            self.tokens = Tokens(tokenizer, self.blocks.plain(example).shape[-1])
        marked = tokenizer("a", return_special_tokens_mask=True)
        self._opening: list[int] = marked.input_ids[: marked.special_tokens_mask.index(0)]

    def encode(self, text: str) -> list[int]:
        """With the tokenizer's start token once, and without an end token, after which there is nothing to predict."""
        ids: list[int] = self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids
        return ids if not ids or ids[: len(self._opening)] == self._opening else self._opening + ids

    @cached_property
    def _rates(self) -> Tensor:
        """The layers' and the head's operations for each token, and for each pair. Two short texts give them."""
        short, long = (torch.tensor(self._counted(tokens), dtype=torch.float64) / tokens for tokens in (2, 4))
        return torch.stack([2 * short - long, (long - short) / 2])

    def _counted(self, tokens: int) -> tuple[float, float]:
        return self.blocks.operations(torch.ones(1, tokens, dtype=torch.long))

    def operations(self, tokens: int) -> tuple[float, float]:
        """The floating-point operations of all layers, and of one exit head, on a text of this length."""
        each, pair = self._rates
        if (pair < 0).any():  # it pads a text to whole chunks, so no formula holds
            return self._counted(tokens)
        layers, head = (tokens * (each + pair * tokens)).tolist()
        return layers, head

    def continued(self, ids: list[int], count: int) -> list[int]:
        """`ids` and up to `count` more, each the likeliest at full depth."""
        given = torch.tensor([ids])
        whole = self.network.generate(given, attention_mask=torch.ones_like(given), max_new_tokens=count)
        return list(whole[0].tolist())


@lru_cache(maxsize=2)
def open_lens(source: Pretrained) -> Lens:
    """All models on one network share it."""
    from transformers import AutoModelForCausalLM

    tokenizer = source.tokenizer()
    with torch.inference_mode(False):
        return Lens(source.network(AutoModelForCausalLM), tokenizer)
