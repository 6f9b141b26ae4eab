"""Getting a backbone: from the hub's cache, from a download, or from a folder."""

import os
from functools import cache
from threading import Lock

import torch
from safetensors import SafetensorError

from adaptviz.core.hub import Progress, hub_file
from adaptviz.errors import InputError
from adaptviz.tasks.vlm.backbone import AFTER_PICTURE, Backbone

DEFAULT = "HuggingFaceTB/SmolVLM-256M-Instruct"
FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
FAMILY = ("idefics3", "smolvlm")
_ONE_AT_A_TIME = Lock()  # two tabs that open together must not load a gigabyte each


def located(name: str) -> str:
    """ADAPTVIZ_VLM may name a folder with a copy of the default backbone, for a machine that is offline."""
    return os.environ.get("ADAPTVIZ_VLM", name) if name == DEFAULT else name


def fetch(name: str, progress: Progress = lambda _: None) -> dict[str, int]:
    """Download whatever is missing. Gives each file's size."""
    # The weights are over 99% of the bytes, so theirs is the progress of the whole.
    paths = [hub_file(name, file, lambda _: progress(0.0)) for file in FILES[:-1]]
    paths.append(hub_file(name, FILES[-1], progress))
    return {path.name: path.stat().st_size for path in paths}


def load_backbone(name: str) -> Backbone:
    """All models on one backbone share one copy of it."""
    with _ONE_AT_A_TIME:
        return _load(name)


@cache
def _load(name: str) -> Backbone:
    fetch(name)
    from transformers import AutoConfig, AutoModelForImageTextToText, PreTrainedTokenizerFast

    # From the folder, so that Transformers asks the hub for nothing more.
    folder = hub_file(name, FILES[-1]).parent
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.model_type not in FAMILY:
            raise InputError(f"{name} is a {config.model_type} model, and not of the SmolVLM family.")
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
        with torch.inference_mode(False), torch.random.fork_rng(devices=[]):
            network, report = AutoModelForImageTextToText.from_pretrained(
                folder, config=config, dtype=torch.float32, output_loading_info=True
            )
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"The files of {name} are damaged or cut short. Delete {folder} to fetch them again."
        ) from error
    if report["missing_keys"]:
        raise InputError(f"The weights of {name} lack {min(report['missing_keys'])}.")
    if not {AFTER_PICTURE, "<|im_start|>", "<global-img>"} <= tokenizer.get_added_vocab().keys():
        raise InputError(f"The tokenizer of {name} lacks the marks of SmolVLM's prompt.")
    return Backbone(network, tokenizer)
