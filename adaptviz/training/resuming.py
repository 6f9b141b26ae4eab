"""A run's folder and its resume file. Only a run with the same settings finds them."""

import hashlib
import pickle
import sys
from pathlib import Path

import torch
from torch import nn

from adaptviz.errors import InputError
from adaptviz.training.options import Options


def run_folder(name: str, network: nn.Module, plan: object, options: Options) -> Path:
    """Named by all that decides the result. The first weights stand for the architecture and the parent."""
    data = options.data and options.data.resolve()
    digest = hashlib.sha256(repr((plan, options.settings(), data)).encode())
    for weight in network.parameters():
        digest.update(weight.detach().cpu().float().numpy().tobytes())
    folder = options.runs / f"{name}-{digest.hexdigest()[:8]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def resume_file(folder: Path) -> Path | None:
    """The file to go on from, if an earlier run left one."""
    path = folder / "resume.ckpt"
    if not path.exists():
        return None
    try:
        torch.load(path, "cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is damaged or cut short. Delete it to train from the start.") from error
    print(f"Resuming from {path}", file=sys.stderr)
    return path
