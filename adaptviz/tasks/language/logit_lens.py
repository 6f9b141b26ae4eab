"""A Transformers model with an exit after every layer: its own final norm and output layer (the logit lens)."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from adaptviz.analysis.operations import counter
from adaptviz.errors import InputError
from adaptviz.tasks.language.tokens import Tokens

_FINAL_NORMS = (
    "norm",
    "ln_f",
    "final_layer_norm",
    "final_layernorm",
    "final_norm",
    "norm_f",
    "embedding_norm",
)


def check_config(name: str, config: dict[str, Any]) -> None:
    """Refuse what cannot be traced, before its weights are downloaded."""
    causal = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(config.get("model_type"))
    if not causal and "auto_map" in config:
        raise InputError(
            f"{name} needs code from its own repository, which is never run. Load it yourself, and see docs/positions.md."
        )
    classes = config.get("architectures") or [causal]
    if not causal or not (causal in classes or classes[0].endswith("ForCausalLM")):
        raise InputError(
            f"{name} is not a causal language model: it is a {classes[0] or config.get('model_type')}."
        )


class Exits:
    """The network, its tokenizer and its tokens' names."""

    def __init__(self, name: str, network: Any, tokenizer: Any) -> None:
        self.network, self.tokenizer = network.eval().requires_grad_(False), tokenizer
        self.body, self.output = network.base_model, network.get_output_embeddings()
        self.config = network.config.get_text_config()
        self.tokens = Tokens(tokenizer, len(self.output.weight))
        decoder = network.get_decoder()
        norms = [norm for part in _FINAL_NORMS if isinstance(norm := getattr(decoder, part, None), nn.Module)]
        self.norm = norms[0] if norms else nn.Identity()
        if not norms or not self._is_faithful():
            raise InputError(
                f"{name} does not end in a norm and an output layer that could also read its earlier layers. docs/positions.md shows how to trace it with a head of your own."
            )

    @torch.inference_mode()
    def _is_faithful(self) -> bool:
        """Whether an exit after the last layer gives the model's own logits."""
        seen: list[Tensor] = []
        with self.norm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            own = self.network(torch.tensor([[1, 2, 3]]), use_cache=False).logits
        fits = bool(seen) and seen[-1].shape[-1] == self.output.weight.shape[1]
        return fits and torch.allclose(self.logits(seen[-1], last=False), own, atol=1e-4)

    def states(self, ids: Tensor) -> Tensor:
        """Every layer's output [batch, layers, tokens, width]. The last has been through the final norm."""
        out = self.body(ids, output_hidden_states=True, use_cache=False)
        return torch.stack([*out.hidden_states[1:-1], out.last_hidden_state], 1)

    def logits(self, state: Tensor, *, last: bool) -> Tensor:
        """[..., width] → [..., vocabulary]"""
        logits: Tensor = self.output(state if last else self.norm(state))
        # Cohere's and Granite's models scale their logits, and Gemma's bound them.
        scale = (getattr(self.config, "logit_scale", None) or 1) / getattr(self.config, "logits_scaling", 1)
        if scale != 1:
            logits = logits * scale
        if cap := getattr(self.config, "final_logit_softcapping", None):
            logits = (logits / cap).tanh() * cap
        return logits

    @cached_property
    @torch.inference_mode()
    def _rates(self) -> tuple[float, float]:
        """All layers' operations for each token, and for each pair of tokens. Two short texts give both."""
        counts = []
        for length in (2, 4):
            with counter() as counting:
                self.states(torch.ones(1, length, dtype=torch.long))
            counts.append(counting.get_total_flops() / length)
        return 2 * counts[0] - counts[1], (counts[1] - counts[0]) / 2

    def operations(self, tokens: int) -> tuple[float, float]:
        """The floating-point operations of all layers, and of one exit head, on a text of this length."""
        each, pair = self._rates
        return tokens * (each + pair * tokens), 2 * tokens * self.output.weight.numel()

    def continued(self, ids: list[int], count: int) -> list[int]:
        """`ids` and up to `count` more, each the likeliest at full depth."""
        given, end = torch.tensor([ids]), self.tokenizer.eos_token_id
        # Not the model's own settings, which may sample or penalise repeats.
        self.network.generation_config = GenerationConfig(eos_token_id=end, pad_token_id=end)
        whole = self.network.generate(given, attention_mask=torch.ones_like(given), max_new_tokens=count)
        return list(whole[0].tolist())


@lru_cache(maxsize=2)
def open_exits(name: str, folder: Path) -> Exits:
    """The model in `folder`, in float32."""
    options = {"trust_remote_code": False, "local_files_only": True}
    try:
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            network, report = AutoModelForCausalLM.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **options
            )
        tokenizer = AutoTokenizer.from_pretrained(folder, **options)
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        raise InputError(f"Cannot load {name}: {' '.join(str(error).split())[:300]}") from error
    if missing := report["missing_keys"]:  # Transformers would fill them with random numbers
        raise InputError(f"The weights of {name} are incomplete: {min(missing)} is missing.")
    if not tokenizer("a", add_special_tokens=False).input_ids:
        raise InputError(f"{name} has no tokenizer files.")
    return Exits(name, network, tokenizer)
