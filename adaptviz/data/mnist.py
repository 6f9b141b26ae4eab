"""The MNIST files (LeCun, Cortes and Burges), in their standard IDX layout."""

import gzip
import hashlib
import math
import urllib.request
import zlib
from http.client import HTTPException
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from adaptviz.core.storage import read_bytes, write_bytes
from adaptviz.errors import InputError

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist/"
# Of the unpacked files, which are the same on every mirror.
SHA256 = {
    "train-images-idx3-ubyte.gz": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte.gz": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte.gz": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte.gz": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}


def read_mnist(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    """Pictures [n, 28, 28] in [0, 1] and labels [n], of `train` or `t10k`."""
    images, labels = _read_idx(folder, f"{split}-images", 3), _read_idx(folder, f"{split}-labels", 1)
    if images.shape[1:] != (28, 28) or len(images) != len(labels) or not len(labels) or labels.max() > 9:
        raise InputError(
            f"The {split} files in {folder} do not hold 28×28 pictures with one digit label each."
        )
    return images / 255, labels.long()


def _unzip(content: bytes, name: str) -> bytes:
    try:
        return gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is damaged or cut short.") from error


def _read_idx(folder: Path, stem: str, axes: int) -> Tensor:
    # Unpackers write both "images-idx3" and "images.idx3".
    path = next((p for p in sorted(folder.glob(f"{stem}[-.]idx{axes}-ubyte*")) if p.is_file()), None)
    if path is None:
        raise InputError(
            f"{folder} has no {stem}-idx{axes}-ubyte[.gz]. Add --download to fetch MNIST into it."
        )
    content = _unzip(read_bytes(path), path.name)
    if content[:4] != bytes([0, 0, 8, axes]):
        raise InputError(f"{path.name} is not an IDX file of bytes with {axes} axes.")
    shape = [int.from_bytes(content[4 * i : 4 * i + 4], "big") for i in range(1, axes + 1)]
    if len(content) != 4 + 4 * axes + math.prod(shape):
        raise InputError(f"{path.name} is damaged or cut short.")
    return torch.from_numpy(np.frombuffer(content, np.uint8, offset=4 + 4 * axes).reshape(shape).copy())


def download_mnist(folder: Path, mirror: str | None = None) -> None:
    """Fetch the files that the folder lacks. One that fails its checksum is not kept."""
    mirror = mirror or MIRROR
    folder.mkdir(parents=True, exist_ok=True)
    for name, checksum in tqdm(SHA256.items(), "MNIST", unit="file", delay=1):
        if (folder / name).exists() or (folder / name).with_suffix("").exists():
            continue
        try:
            with urllib.request.urlopen(mirror + name, timeout=30) as response:
                content = response.read()
        except (OSError, HTTPException) as error:
            raise InputError(
                f"Cannot download {mirror}{name}: {error}. Run the command again to retry."
            ) from error
        if hashlib.sha256(_unzip(content, name)).hexdigest() != checksum:
            raise InputError(f"{name} from {mirror} failed its checksum, so it was not kept.")
        write_bytes(folder / name, content)
