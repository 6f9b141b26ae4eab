"""A tiny BLIP and a tiny SmolVLM with random weights, and exits trained on them by the real recipes."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

import adaptviz
from adaptviz.cli import main

MARKS = ["<|im_start|>", "<end_of_utterance>", "<fake_token_around_image>", "<global-img>", "<image>"]
COLORS = {"red": (200, 30, 30), "blue": (30, 30, 200)}
CORPUS = (
    "User: What color is it? Is it red? Give a very brief answer. Assistant: Yes yes No no Red red blue fire"
)


WORDS = "what color is it red blue yes no the vehicle on left called fire truck there any in picture two 2 ?"


def write_blip(folder):
    import transformers

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[DEC]", *WORDS.split(), "##s"]
    tokenizer = transformers.BertTokenizer(vocab={token: number for number, token in enumerate(tokens)})
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2, "initializer_range": 0.5}
    text = {"vocab_size": len(tokens), "num_hidden_layers": 3, "bos_token_id": 5, "sep_token_id": 3}
    vision = {"num_hidden_layers": 1, "image_size": 32, "patch_size": 8}
    config = transformers.BlipConfig(
        text_config=sizes | text, vision_config=sizes | vision, initializer_range=0.5
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.BlipForQuestionAnswering(config)
    network.text_decoder.cls.predictions.bias.data[:6] = torch.tensor(
        [-20, -20, -20, 7, -20, -20]
    )  # answers end
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def write_smolvlm(folder):
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator([CORPUS], min_frequency=1, special_tokens=MARKS, show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=bpe._tokenizer)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "initializer_range": 0.3}
    text = {
        "model_type": "llama",
        "vocab_size": len(tokenizer),
        "num_hidden_layers": 4,
        "num_key_value_heads": 2,
    }
    config = transformers.Idefics3Config(
        text_config=sizes | text,
        vision_config=sizes | {"num_hidden_layers": 1, "image_size": 32, "patch_size": 4},
        image_token_id=MARKS.index("<image>"),
        pad_token_id=None,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def write_gqa(folder):
    (folder / "images").mkdir(parents=True)
    rng, questions = np.random.default_rng(0), {}
    for number in range(6):
        color = list(COLORS)[number % 2]
        pixels = COLORS[color] + rng.integers(-30, 30, (40, 60, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / f"n{number}.jpg")
        asked = [
            ("What color is it?", color, "direct"),
            ("Is it red?", "yes" if color == "red" else "no", None),
            ("What is the vehicle on the left called?", "fire truck", "category"),
        ]
        for question, answer, kind in asked:
            types = {"types": {"detailed": kind, "structural": "query"}} if kind else {}
            entry = {"question": question, "imageId": f"n{number}", "answer": answer}
            questions[str(7000 + len(questions))] = entry | types
    (folder / "questions.json").write_text(json.dumps(questions))


@pytest.fixture(scope="session")
def gqa(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gqa")
    write_gqa(folder)
    return folder


@pytest.fixture(scope="session")
def photo(gqa):
    return gqa / "images" / "n0.jpg"


def trained(prefix, write, gqa, root):
    write(root / "backbone")
    names = [f"{prefix}-{rule}" for rule in ("dact", "act", "pondernet", "act-0")]
    places = ["--data", gqa, "--backbone", root / "backbone", "--out", root / "checkpoints", "--scale", 0.05]
    assert main(["train", *names, *map(str, places)]) == 0
    return adaptviz.load(root / "checkpoints" / f"{prefix}-dact.safetensors")


@pytest.fixture(scope="session")
def blip(gqa, tmp_path_factory):
    """Its `base` is a folder, beside `checkpoints`."""
    return trained("blip", write_blip, gqa, tmp_path_factory.mktemp("blip"))


@pytest.fixture(scope="session")
def smolvlm(gqa, tmp_path_factory):
    return trained("vlm", write_smolvlm, gqa, tmp_path_factory.mktemp("smolvlm"))


@pytest.fixture(params=["blip", "smolvlm"])
def tiny(request):
    return request.getfixturevalue(request.param)
