"""A photo as the model holds it: the keys and values of its tokens, which every question reuses."""

import zlib
from collections import deque
from threading import Lock
from typing import NamedTuple

import torch
from PIL import ImageStat
from torch import Tensor

from adaptviz.core.inputs import Perception
from adaptviz.core.pictures import Picture
from adaptviz.tasks.vlm.backbone import Backbone
from adaptviz.tasks.vlm.decoder import Memory

BLANK = 3.0
"""A picture whose channels all vary less than this, out of 255, shows nothing."""


class Features(NamedTuple):
    """What the backbone `Remembered` of the picture, and a checksum of its pixels."""

    memory: Memory
    usual: Tensor
    key: int


_ONE_AT_A_TIME = Lock()  # bounds memory when many tabs upload at once
# Enough for a photo to outlast the nine covered copies that Why? makes of it.
_recent: deque[tuple[Backbone, Features, list[str]]] = deque(maxlen=16)


@torch.inference_mode()
def see(picture: Picture, backbone: Backbone, tokens: Tensor | None = None) -> Perception:
    """`tokens` [grid², width] are the picture's own, where they are known already."""
    with _ONE_AT_A_TIME:
        tokens = backbone.picture_tokens(picture.image) if tokens is None else tokens
        features = Features(*backbone.remember(tokens), _key(picture))
    warnings = []
    if max(ImageStat.Stat(picture.image).stddev) < BLANK:
        warnings.append("This picture is blank, so the answer is a guess from the question alone.")
    _recent.appendleft((backbone, features, warnings))
    return Perception(picture=picture, features=features, warnings=warnings)


def recent(picture: Picture, backbone: Backbone) -> Perception | None:
    """What `see` gave for these very pixels a short while ago, if it did."""
    key = _key(picture)
    for owner, features, warnings in list(_recent):
        if owner is backbone and features.key == key:
            return Perception(picture=picture, features=features, warnings=warnings)
    return None


def _key(picture: Picture) -> int:
    return zlib.crc32(picture.image.tobytes(), picture.image.width)
