"""Which files a language model needs, and fetching them. Only JSON and safetensors: never code or pickles."""

import json
from pathlib import Path
from typing import Any

from adaptviz.core.hub import Progress, hub_file, local_file
from adaptviz.errors import InputError

TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"


def read_json(name: str, file: str) -> dict[str, Any]:
    try:
        return dict(json.loads(hub_file(name, file).read_bytes()))
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"The {file} of {name} is damaged.") from error


def _size(name: str, file: str) -> int | None:
    """A file's size on Hugging Face, or None if the model has no such file."""
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    try:
        return int(get_hf_file_metadata(hf_hub_url(name, file)).size or 1)
    except errors.EntryNotFoundError:
        return None
    except Exception as error:  # its HTTP client's errors share no base class with its own
        raise InputError(f"Cannot download {name}: check your connection and try again.") from error


def _weight_files(name: str) -> list[str]:
    if local_file(name, WHOLE) or (not local_file(name, INDEX) and _size(name, WHOLE)):
        return [WHOLE]
    if not local_file(name, INDEX) and not _size(name, INDEX):
        raise InputError(f"{name} has no safetensors weights, and other formats are not read.")
    return sorted(set(read_json(name, INDEX)["weight_map"].values()))


def missing_files(name: str) -> dict[str, int]:
    """The files still to download, with their sizes. Asks no server once all are here."""
    if Path(name).is_dir():
        return {}
    files = [file for file in (*TOKENIZER, *_weight_files(name)) if not local_file(name, file)]
    sizes = {file: _size(name, file) for file in files}
    if "tokenizer.json" in sizes and sizes["tokenizer.json"] is None:
        raise InputError(
            f"{name} has no tokenizer.json. Save the model and its tokenizer to a folder with save_pretrained, and give hf:FOLDER."
        )
    return {file: size for file, size in sizes.items() if size}


def fetch(name: str, progress: Progress = lambda _: None) -> None:
    """Download what is missing."""
    sizes, done = missing_files(name), 0
    total = sum(sizes.values())
    for file, size in sizes.items():
        hub_file(name, file, lambda share, done=done, size=size: progress((done + share * size) / total))  # type: ignore[misc]
        done += size


def folder(name: str) -> Path:
    """Where the model's files are."""
    return hub_file(name, "config.json").parent
