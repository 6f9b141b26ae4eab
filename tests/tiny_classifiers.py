"""Tiny classifiers with random weights, saved as Transformers saves real ones, and data for them."""

from random import Random

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, PreTrainedTokenizerFast

WORDS = ["good", "fine", "bad", "dull", "the", "film", "plot", "is", "very", "not", "##s", ","]
CLASSES = {0: "NEGATIVE", 1: "POSITIVE"}
_TRANSFORMER = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}


def texts(count, seed=0):
    rng = Random(seed)
    return [" ".join(rng.choices([*WORDS[:10], "films,"], k=rng.randint(2, 12))) for _ in range(count)]


def pictures(count, size=(40, 32)):
    blotches = np.random.default_rng(0).integers(256, size=(count, 2, 2, 3), dtype=np.uint8)
    return [Image.fromarray(blotch).resize(size) for blotch in blotches]


def word_pieces():
    pieces = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *WORDS]
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]", unk_token="[UNK]")


def text_classifier(family="bert", seed=0, **changes):
    sizes = _TRANSFORMER | {
        "vocab_size": 16,
        "max_position_embeddings": 32,
        "pad_token_id": 1,
        "initializer_range": 0.3,
    }
    sizes |= dict.fromkeys(("bos_token_id", "cls_token_id"), 2) | dict.fromkeys(
        ("eos_token_id", "sep_token_id"), 3
    )
    torch.manual_seed(seed)
    config = AutoConfig.for_model(family, **sizes | {"id2label": CLASSES} | changes)
    return transformers.AutoModelForSequenceClassification.from_config(config).eval()


def picture_classifier(family="vit", **changes):
    if family in ("vit", "deit"):
        sizes = _TRANSFORMER | {"image_size": 32, "patch_size": 8, "initializer_range": 0.3}
    else:
        sizes = {"hidden_sizes": [8, 16], "depths": [2, 2], "embedding_size": 8, "num_stages": 2}
    if family == "deit":
        sizes["architectures"] = ["DeiTForImageClassificationWithTeacher"]
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, **sizes | {"id2label": {0: "cat", 1: "dog", 2: "eel"}} | changes)
    return transformers.AutoModelForImageClassification.from_config(config).eval()


def processor(crop=False):
    if crop:
        return transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32}, crop_pct=1.0)
    return transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})


@torch.no_grad()
def save_text_classifier(folder, family="bert", **changes):
    """Gives the network, whose two answers are about as common as each other."""
    network, tokenizer = text_classifier(family, **changes), word_pieces()
    head = [module for module in network.modules() if isinstance(module, torch.nn.Linear)][-1]
    if head.bias is not None:
        head.bias -= network(**tokenizer(texts(50), padding=True, return_tensors="pt")).logits.mean(0)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network
