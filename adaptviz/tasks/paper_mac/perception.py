"""Features for the paper's MAC: from a .npy file, or from a picture through a ResNet."""

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from adaptviz import InputError, Perception, Picture, PictureSource, read_picture
from adaptviz.exits import Pretrained, fingerprint, imagenet_input, resnet_key

BACKBONE = "timm/resnet101.tv_in1k"
"""torchvision's original ResNet-101, which the paper's CLEVR features came from."""
CHANNELS = 1024
MOST_PLACES = 4096
NPY = b"\x93NUMPY"


def backbone_of(recorded: Mapping[str, Any], given: str | None = None) -> Pretrained:
    """The ResNet that a card records. A user may say where it is now, but other weights are refused."""
    backbone = Pretrained(**recorded) if recorded else Pretrained(BACKBONE)
    if place := given or os.environ.get("ADAPTVIZ_BACKBONE"):
        backbone = replace(Pretrained.named(place), fingerprint=backbone.fingerprint)
    return replace(backbone, files=["model.safetensors"])


def pinned(backbone: Pretrained) -> Pretrained:
    """With its revision and its weights' fingerprint, for a card."""
    return replace(backbone.pinned(), fingerprint=fingerprint(backbone.weights()))


@cache
def _resnet(backbone: Pretrained) -> nn.Module:
    """A bottleneck ResNet up to its third stage."""
    weights = backbone.weights()
    from transformers import ResNetConfig, ResNetModel

    depths = [len({key.split(".")[1] for key in weights if key.startswith(f"layer{n}.")}) for n in (1, 2, 3)]
    if "layer3.0.conv3.weight" not in weights:
        raise InputError(f"{backbone} is not a ResNet-50, -101 or -152 in torchvision's layout.")
    network: nn.Module = ResNetModel(ResNetConfig(depths=depths, hidden_sizes=[256, 512, CHANNELS]))
    network.load_state_dict(
        {resnet_key(k): w for k, w in weights.items() if not k.startswith(("layer4", "fc"))}
    )
    return network.eval()


@torch.no_grad()
def resnet_features(picture: Picture, backbone: Pretrained) -> NDArray[np.float32]:
    """[1024, 14, 14]"""
    network = _resnet(backbone)
    grid: NDArray[np.float32] = (
        network(imagenet_input(picture.image, (224, 224))).last_hidden_state[0].numpy()
    )
    return grid


def see_grid(source: PictureSource, channels: int, backbone: Pretrained) -> Perception:
    if isinstance(source, str | Path):
        with suppress(OSError):  # `read_picture` says why
            source = Path(source).read_bytes()
    if isinstance(source, bytes) and source.startswith(NPY):
        return Perception(features=_read_grid(source, channels))
    picture = read_picture(source)
    if channels != CHANNELS:
        raise InputError(
            f"This model reads features of {channels} channels, which ResNet-101 does not make. Give it a .npy file."
        )
    return Perception(picture=picture, features=resnet_features(picture, backbone))


def _read_grid(content: bytes, channels: int) -> NDArray[np.float32]:
    try:
        grid: NDArray[np.float32] = np.load(io.BytesIO(content), allow_pickle=False).astype(np.float32)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError("This .npy file is cut short, or does not hold numbers.") from error
    shape = list(grid.shape)
    grid = grid[0] if grid.ndim == 4 and len(grid) == 1 else grid
    grid = grid.T[:, None] if grid.ndim == 2 else grid
    if grid.ndim != 3 or len(grid) != channels or not 0 < grid[0].size <= MOST_PLACES:
        raise InputError(
            f"These features have shape {shape}; this model needs [{channels}, rows, columns] or [objects, {channels}], with at most {MOST_PLACES} places."
        )
    if not np.isfinite(grid).all():
        raise InputError("These features have values that are not finite.")
    return grid
