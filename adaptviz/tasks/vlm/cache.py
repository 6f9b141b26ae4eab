"""What the frozen model computes for training pictures, kept on disk so that it is computed once."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import safetensors.torch
import torch
from PIL import Image
from torch import Tensor

from adaptviz.core import storage
from adaptviz.tasks.vlm import loading
from adaptviz.tasks.vlm.backbone import Backbone

BATCH = 32


class Cache:
    """Files are named after their inputs' content, so a stopped run goes on where it was.

    `folder` belongs to one backbone.
    """

    def __init__(self, backbone: Backbone, folder: Path) -> None:
        self.backbone, self.folder = backbone, folder

    def picture_tokens(self, image: Image.Image) -> Tensor:
        """[grid², width]"""
        return self._kept("pictures", _content(image), lambda: self.backbone.picture_tokens(image))

    def states(self, image: Image.Image, questions: Sequence[str]) -> Tensor:
        """What each exit reads for each question: [questions, steps, width], in float16."""
        content = _content(image) + repr(list(questions)).encode()
        return self._kept("states", content, lambda: self._states(image, questions))

    def _states(self, image: Image.Image, questions: Sequence[str]) -> Tensor:
        backbone, batches = self.backbone, []
        picture = backbone.remember(self.picture_tokens(image)).memory
        for start in range(0, len(questions), BATCH):
            prompts = backbone.prompts(
                [backbone.encode(text)[0] for text in questions[start : start + BATCH]]
            )
            steps = backbone.all_steps(*prompts, picture)
            batches.append(torch.stack([backbone.state(step.hidden) for step in steps], 1))
        return torch.cat(batches).half()

    def _kept(self, part: str, content: bytes, compute: Callable[[], Tensor]) -> Tensor:
        path = self.folder / part / f"{hashlib.sha256(content).hexdigest()[:24]}.safetensors"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            storage.write_bytes(path, safetensors.torch.save({"tokens": compute().contiguous()}))
        return safetensors.torch.load_file(path)["tokens"]


def _content(image: Image.Image) -> bytes:
    return repr(image.size).encode() + image.tobytes()


def cache_in(runs: Path, backbone: str) -> Cache:
    """The cache of this backbone, under the folder of training runs."""
    folder = runs / "vlm-cache" / hashlib.sha256(backbone.encode()).hexdigest()[:12]
    return Cache(loading.load_backbone(loading.located(backbone)), folder)
