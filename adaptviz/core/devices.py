"""The hardware that the user asks for, checked before any work begins."""

import torch

from adaptviz.errors import InputError


def find_device(name: str) -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, `mps`, `gpu` for either kind, or `auto` for a GPU if there is one."""
    gpu = torch.accelerator.current_accelerator(check_available=True)
    if name == "cpu" or (name == "auto" and gpu is None):
        return torch.device("cpu")
    if gpu is not None and name in ("auto", "gpu"):
        return gpu
    if gpu is None:
        raise InputError(
            f"There is no device {name!r}: PyTorch {torch.__version__} finds no GPU here. Use cpu."
        )
    present = [gpu.type, *(f"{gpu.type}:{n}" for n in range(torch.accelerator.device_count()))]
    if name not in present:
        raise InputError(f"There is no device {name!r}. There are: cpu, {', '.join(present)}.")
    return torch.device(name)
