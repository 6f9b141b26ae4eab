"""Layer-by-layer exits of a language model: how deep must it go to know the next word?

Needs the photos extra, for Transformers, and downloads distilgpt2 (350 MB):
python examples/language_model.py "The Eiffel Tower is in the city of"
"""

import sys
from typing import Any

import torch

import adaptviz

NAME = "distilbert/distilgpt2"


@torch.no_grad()
def layer_trace(model: Any, tokenizer: Any, prompt: str) -> adaptviz.Trace:
    """Each layer's state goes through the final norm and the output layer, as if it were the last."""
    ids = tokenizer(prompt, return_tensors="pt").input_ids
    out = model(ids, output_hidden_states=True, output_attentions=True)
    *inner, last = (state[0, -1] for state in out.hidden_states[1:])  # the last is normed already
    return adaptviz.Trace(
        model.lm_head(torch.stack([*map(model.transformer.ln_f, inner), last])),
        rule=adaptviz.Patience(threshold=2),
        answers=[tokenizer.decode([i]) for i in range(len(tokenizer))],
        model="distilgpt2",
        question=prompt,
        words=[tokenizer.decode([i]) for i in ids[0].tolist()],
        word_attention=[layer[0, :, -1].mean(0) for layer in out.attentions],
    )


if __name__ == "__main__":
    from transformers import AutoModelForCausalLM, AutoTokenizer

    network = AutoModelForCausalLM.from_pretrained(NAME, attn_implementation="eager")
    trace = layer_trace(network, AutoTokenizer.from_pretrained(NAME), sys.argv[1])
    adaptviz.export(trace, "layers.html")
    print(trace)
