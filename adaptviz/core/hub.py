"""Pretrained networks from Hugging Face, or from a folder. Needs the `photos` extra."""

import re
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from tqdm import tqdm

from adaptviz.errors import InputError

Progress = Callable[[float], object]
"""Is told the share of a download that is done, from 0 to 1, always on the caller's own thread."""


class _Download(Thread):
    """One file on its way. It outlives a caller that is interrupted, and the next caller joins it."""

    def __init__(self, model: str, name: str) -> None:
        super().__init__(daemon=True)
        self.model, self.file = model, name
        self.share = 0.0
        self.result: Path | Exception | None = None

    def run(self) -> None:
        from huggingface_hub import hf_hub_download

        download = self

        class Bar(tqdm):  # type: ignore[type-arg]
            """The terminal's bar. `hf_xet` moves two of these from threads of its own."""

            def __init__(self, **options: Any) -> None:
                super().__init__(**options)
                self.done = options.get("initial", 0)

            def update(self, n: float | None = 1) -> None:
                super().update(n)
                self.done += n or 0
                if self.total:
                    download.share = min(1.0, max(download.share, self.done / self.total))

        try:
            self.result = Path(hf_hub_download(self.model, self.file, tqdm_class=Bar))
        except Exception as error:  # its HTTP client's errors share no base class with its own
            self.result = error


_downloads: dict[tuple[str, str], _Download] = {}
_starting = Lock()


def local_file(model: str, name: str) -> Path | None:
    """A model's file if it is on this machine: in the folder `model`, or in the cache. Asks no server."""
    if find_spec("transformers") is None:
        raise InputError(
            'This model needs the photos extra. In the project\'s folder, run: pip install ".[photos]"'
        )
    if Path(model).is_dir():
        if not (Path(model) / name).is_file():
            raise InputError(f"The folder {model} has no {name}.")
        return Path(model) / name
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name)
    except ValueError as error:
        raise InputError(f"{model} is neither a folder nor a name on Hugging Face.") from error
    return Path(cached) if isinstance(cached, str) else None


def missing_bytes(model: str, sizes: Mapping[str, int]) -> int:
    """How much is still to download, of files with these names and sizes."""
    return sum(size for name, size in sizes.items() if local_file(model, name) is None)


def hub_file(model: str, name: str, progress: Progress = lambda _: None) -> Path:
    """A model's file, downloaded if it is not here. After a failure, call it again to retry."""
    if path := local_file(model, name):
        return path
    with _starting:
        download = _downloads.get((model, name))
        if download is None or not download.is_alive():
            download = _downloads[model, name] = _Download(model, name)
            download.start()
    while download.is_alive():
        progress(download.share)
        download.join(0.2)
    if not isinstance(download.result, Path):
        raise InputError(f"Cannot download {model}: {_cause(download.result, name)}") from download.result
    progress(1.0)
    return download.result


def _cause(error: BaseException | None, name: str) -> str:
    from huggingface_hub import constants, errors

    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"it has no {name}."
    if isinstance(error, errors.RepositoryNotFoundError):
        return "Hugging Face has no public model of that name."
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it and try again."
    if isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionError):
        return (
            f"{constants.HF_HUB_CACHE} cannot be written ({error.strerror}). HF_HOME chooses another place."
        )
    return f"{constants.ENDPOINT} did not send {name}. Check your connection and try again."


def hub_weights(model: str) -> dict[str, Tensor]:
    try:
        return load_file(hub_file(model, "model.safetensors"))
    except SafetensorError as error:
        raise InputError(f"The weights of {model} are damaged or cut short.") from error


def resnet_key(key: str) -> str:
    """A key of torchvision's or timm's ResNet, as Transformers' own ResNet names it."""
    part = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}
    key = re.sub(r"^(conv|bn)1\.", lambda m: f"embedder.embedder.{part[m[1]]}.", key)
    key = re.sub(r"^layer(\d)\.", lambda m: f"encoder.stages.{int(m[1]) - 1}.layers.", key)
    key = re.sub(r"\.(conv|bn)(\d)\.", lambda m: f".layer.{int(m[2]) - 1}.{part[m[1]]}.", key)
    return re.sub(r"\.downsample\.(\d)\.", lambda m: f".shortcut.{part[m[1]]}.", key)


def imagenet_input(image: Image.Image, size: tuple[int, int]) -> Tensor:
    """[1, 3, height, width], normalised as ImageNet networks expect."""
    pixels = torch.from_numpy(np.array(image.resize(size, Image.Resampling.BILINEAR))) / 255
    return ((pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225]))[
        None
    ].permute(0, 3, 1, 2)
