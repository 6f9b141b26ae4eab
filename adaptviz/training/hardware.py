"""Where a run trains: its devices, their precision, and its processes, one for each device."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import torch
from torch import distributed, nn

from adaptviz.errors import InputError
from adaptviz.training.options import Options


@dataclass(frozen=True)
class Process:
    """This process, among the `count` that train one network together."""

    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def has_bfloat16(self) -> bool:
        if self.device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return self.device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def average_gradients(self, network: nn.Module) -> None:
        """Over all processes. A weight that one of them did not use counts as having a zero gradient."""
        if self.count == 1:
            return
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        total = nn.utils.parameters_to_vector(
            torch.zeros_like(w) if w.grad is None else w.grad for w in weights
        )
        distributed.all_reduce(total)
        for weight, gradient in zip(weights, total.split([w.numel() for w in weights]), strict=True):
            weight.grad = torch.empty_like(weight).copy_(gradient.view(weight.shape) / self.count)


def check_hardware(options: Options) -> torch.device:
    """The kind of device to train on. Refuses what this machine or job cannot give."""
    device = _find_device(options.accelerator)
    if device.type != "cpu" and options.devices > (count := torch.accelerator.device_count()):
        raise InputError(f"--devices {options.devices} needs as many GPUs, and PyTorch finds {count}.")
    if (tasks := _srun_tasks()) not in (1, options.devices):
        raise InputError(f"srun started {tasks} tasks. Give --devices {tasks}, or start one task.")
    return device


def start_process(options: Options) -> Process:
    """With several devices, this also starts the same command once more for each further one."""
    device = check_hardware(options)
    return Process(device) if options.devices == 1 else _launch(device.type, options.devices)


@cache
def _launch(accelerator: str, devices: int) -> Process:
    from lightning.fabric import Fabric  # an extra
    from lightning.fabric.plugins.environments.lightning import LightningEnvironment
    from lightning.fabric.plugins.environments.slurm import SLURMEnvironment

    # Left to itself, Lightning takes any SLURM job to have started one process a device. In a job
    # of one task it would then train on the first device's share of the data alone.
    environment = SLURMEnvironment(auto_requeue=False) if _srun_tasks() > 1 else LightningEnvironment()
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        fabric = Fabric(accelerator=accelerator, devices=devices, strategy="ddp", plugins=environment)
        fabric.launch()
    return Process(fabric.device, fabric.global_rank, fabric.world_size)


def _srun_tasks() -> int:
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))


@contextmanager
def first_process() -> Iterator[bool]:
    """Whether this process is the one that writes. The others wait for it at the end."""
    several = distributed.is_available() and distributed.is_initialized()
    yield not several or distributed.get_rank() == 0
    if several:
        distributed.barrier()


def _find_device(name: str) -> torch.device:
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
