"""Pretrained vision networks from Hugging Face, or from a folder. Needs the `photos` extra."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from tqdm import tqdm

from adaptviz.errors import InputError


def hub_file(model: str, name: str, progress: Callable[[float], object] = lambda _: None) -> Path:
    """A model's file: from its folder, from the cache, or downloaded with a progress bar."""
    if find_spec("transformers") is None:
        raise InputError(
            'Photos need the photos extra. In the project\'s folder, run: pip install ".[photos]"'
        )
    if Path(model).is_dir():
        if not (Path(model) / name).is_file():
            raise InputError(f"The folder {model} has no {name}.")
        return Path(model) / name
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    class Reporting(tqdm):  # type: ignore[type-arg]
        done = 0.0

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            self.done += n or 0
            progress(min(1.0, self.done / (self.total or self.done or 1)))

    try:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name, tqdm_class=Reporting))
    except Exception as error:  # its HTTP client's errors share no base class with its own
        raise InputError(
            f"Cannot download {model} from huggingface.co. Check the name and your connection, or give a folder that holds its {name}."
        ) from error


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
