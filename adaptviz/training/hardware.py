"""Where a run trains: its devices, their precision, and who starts its processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment

from adaptviz.core.devices import find_device
from adaptviz.errors import InputError
from adaptviz.training.options import Options


def check_hardware(options: Options) -> torch.device:
    """The kind of device to train on. Refuses what this machine or job cannot give."""
    device = find_device(options.accelerator)
    if device.type != "cpu" and options.devices > (count := torch.accelerator.device_count()):
        raise InputError(f"--devices {options.devices} needs as many GPUs, and PyTorch finds {count}.")
    if (tasks := _srun_tasks()) not in (1, options.devices):
        raise InputError(f"srun started {tasks} tasks. Give --devices {tasks}, or start one task.")
    return device


def trainer_settings(options: Options, *, bfloat16: bool) -> dict[str, Any]:
    """Keyword arguments for Lightning's `Trainer`. With `bfloat16`, it is used where the device has it."""
    device = check_hardware(options)
    return {
        "accelerator": device.type,
        "devices": options.devices,
        "strategy": "auto" if options.devices == 1 else "ddp_find_unused_parameters_true",
        "precision": "bf16-mixed" if bfloat16 and _has_bfloat16(device) else "32-true",
        # Left to itself, Lightning takes any SLURM job to have started one process a device. In a job
        # of one task it would then train on the first device's share of the data alone.
        "plugins": SLURMEnvironment(auto_requeue=False) if _srun_tasks() > 1 else LightningEnvironment(),
    }


@contextmanager
def first_process() -> Iterator[bool]:
    """Whether this process is the one that writes. The others wait for it at the end."""
    several = torch.distributed.is_available() and torch.distributed.is_initialized()
    yield not several or torch.distributed.get_rank() == 0
    if several:
        torch.distributed.barrier()


def _srun_tasks() -> int:
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
