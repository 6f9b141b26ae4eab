"""Tiny language models with random weights, saved as Transformers saves real ones."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

TEXT = "the cat sat on the mat and the dog sat on the cat"


def byte_level():
    """GPT-2's kind: bytes in disguise, where a space is Ġ."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    letters = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(initial_alphabet=letters, special_tokens=["</s>"], show_progress=False)
    tokenizer.train_from_iterator([TEXT], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>")


def sentence_piece():
    """Llama 2's kind: a space is ▁, a rare character falls back to bytes, and <s> comes first."""
    pieces = ["</s>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁theca", "▁c", "at", "▁cat"]
    merges = [("▁", "c"), ("a", "t"), ("▁c", "at")]
    tokenizer = Tokenizer(
        models.BPE({piece: i for i, piece in enumerate(pieces)}, merges, byte_fallback=True)
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>", bos_token="<s>")


def save_tiny(folder, architecture="gpt2", tokenizer=None, shard="1GB", **changes):
    """Three layers and 300 classes, which is more than the tokenizer has. Gives the network."""
    sizes = {"vocab_size": 300, "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    sizes |= {"max_position_embeddings": 64, "bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.5}
    if architecture != "gpt2":
        sizes |= {"intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 8}
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **sizes | changes)).eval()
    for name, weight in network.named_parameters():
        if "norm" in name or "ln_" in name:  # or a norm applied twice would go unnoticed
            weight.data += torch.rand_like(weight)
    network.save_pretrained(folder, max_shard_size=shard)
    (tokenizer or byte_level()).save_pretrained(folder)
    return network.requires_grad_(False)
