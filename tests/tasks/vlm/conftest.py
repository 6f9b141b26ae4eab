"""A tiny SmolVLM with random weights, and exits trained on it by the real recipe."""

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


def write_backbone(folder):
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator([CORPUS], min_frequency=1, special_tokens=MARKS, show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=bpe._tokenizer)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "initializer_range": 0.3}
    text = {
        "model_type": "llama",
        "vocab_size": len(tokenizer),
        "num_hidden_layers": 12,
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
    for number in range(12):
        color = list(COLORS)[number // 2 % 2]
        pixels = COLORS[color] + rng.integers(-30, 30, (40, 60, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / f"n{number}.jpg")
        asked = [
            ("What color is it?", color, "direct"),
            ("Is it red?", "yes" if color == "red" else "no", "verify"),
            ("What is the vehicle on the left called?", "fire truck", "category"),
        ]
        for question, answer, kind in asked:
            types = {"detailed": kind, "structural": "query"}
            entry = {"question": question, "imageId": f"n{number}", "answer": answer, "types": types}
            questions[str(7000 + len(questions))] = entry
    (folder / "questions.json").write_text(json.dumps(questions))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with `backbone`, `gqa` and `checkpoints`."""
    root = tmp_path_factory.mktemp("vlm")
    write_backbone(root / "backbone")
    write_gqa(root / "gqa")
    names = ["vlm-dact", "vlm-act", "vlm-pondernet", "vlm-confidence"]
    places = ["--data", root / "gqa", "--backbone", root / "backbone", "--out", root / "checkpoints"]
    assert main(["train", *names, *map(str, places)]) == 0
    return root


@pytest.fixture(scope="session")
def tiny(trained):
    return adaptviz.load(trained / "checkpoints" / "vlm-dact.safetensors")


@pytest.fixture(scope="session")
def photo(trained):
    return trained / "gqa" / "images" / "n0.jpg"
