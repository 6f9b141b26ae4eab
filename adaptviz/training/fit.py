"""The training loop that every recipe shares, on Lightning."""

import logging
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import lightning as L
import pandas as pd
import torch
from lightning.pytorch.callbacks import Callback, ModelCheckpoint, WeightAveraging
from lightning.pytorch.loggers import WandbLogger
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_avg_fn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from adaptviz.training.optimizer import MuonAdamW
from adaptviz.training.options import Options

Batch = dict[str, Tensor]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How long and how hard to train."""

    updates: int
    batch_size: int
    rate: float
    seed: int = 0
    optimizer: str = "muon"
    """`muon` warms up, then decays over the second half. `adam` holds its rate."""
    clip: float = 1.0
    averaging: float | None = None
    bfloat16: bool = True
    curve_points: int = 10


@dataclass(frozen=True)
class Task:
    """What to learn. `progress` runs from 0 to 1 over the run."""

    network: nn.Module
    batch: Callable[[int, float], Batch]
    """(a number that no other batch of this run has, progress) → a batch"""
    loss: Callable[[Batch, float], tuple[Tensor, dict[str, Tensor]]]
    """(batch, progress) → the loss, and figures for the curve"""
    check: Callable[[], dict[str, float]] = dict
    """Figures on held-out data, taken at each point of the curve."""


class _Batches(Dataset[Batch]):
    """Batches are a function of the update number, so a resumed run sees what a whole one would."""

    def __init__(self, task: Task, updates: int, rank: int, world: int) -> None:
        self.make, self.updates, self.rank, self.world = task.batch, updates, rank, world

    def __getitem__(self, update: int) -> Batch:
        return self.make(update * self.world + self.rank, update / self.updates)


class _Run(L.LightningModule):
    def __init__(self, task: Task, plan: Plan, folder: Path, workers: int) -> None:
        super().__init__()
        self.network, self.task, self.plan, self.folder = task.network, task, plan, folder
        self.workers = workers
        self.curve: list[dict[str, float]] = []
        self.recent: dict[str, list[float]] = defaultdict(list)
        self.began = time.monotonic()

    def train_dataloader(self) -> DataLoader[Batch]:
        def remaining() -> Iterator[int]:
            yield from range(self.global_step, self.plan.updates)

        batches = _Batches(self.task, self.plan.updates, self.global_rank, self.trainer.world_size)
        return DataLoader(batches, batch_size=None, sampler=remaining(), num_workers=self.workers)

    def configure_optimizers(self) -> Any:
        plan = self.plan
        named = [(name, p) for name, p in self.network.named_parameters() if p.requires_grad]
        if plan.optimizer == "adam":
            return torch.optim.Adam([p for _, p in named], lr=plan.rate, foreach=True)
        optimizer, warm = MuonAdamW(named, lr=plan.rate), min(100, plan.updates / 10)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda n: min((n + 1) / warm, 1, 2 * (1 - n / plan.updates))
        )
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def training_step(self, batch: Batch) -> Tensor:
        loss, figures = self.task.loss(batch, self.global_step / self.plan.updates)
        for name, value in {"loss": loss, **figures}.items():
            self.recent[name].append(value.item())
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        done, plan = self.global_step, self.plan
        if done * plan.curve_points // plan.updates == (done - 1) * plan.curve_points // plan.updates:
            return
        point = {name: sum(values) / len(values) for name, values in self.recent.items()}
        self.recent.clear()
        self.network.eval()
        with torch.no_grad():
            point |= self.task.check()
        self.network.train()
        self.log_dict(point, logger=self.logger is not None)
        seen = done * plan.batch_size * self.trainer.world_size
        self.curve.append({"examples": seen} | {name: round(value, 5) for name, value in point.items()})
        if self.trainer.is_global_zero:
            pd.DataFrame(self.curve).to_csv(self.folder / "curve.csv", index=False)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"curve": self.curve, "recent": self.recent, "seconds": time.monotonic() - self.began}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curve, self.recent = checkpoint["curve"], checkpoint["recent"]
        self.began = time.monotonic() - checkpoint["seconds"]


class _Progress(Callback):
    """One bar for the whole run, which starts where a resumed run does."""

    def __init__(self, name: str) -> None:
        self.name, self.bar = name, tqdm(disable=True)

    def on_train_start(self, trainer: L.Trainer, *_: Any) -> None:
        shown = trainer.is_global_zero
        self.bar = tqdm(
            desc=self.name,
            total=trainer.max_steps,
            initial=trainer.global_step,
            mininterval=1,
            disable=not shown,
        )

    def on_train_batch_end(self, trainer: L.Trainer, *_: Any) -> None:
        self.bar.set_postfix({k: float(v) for k, v in trainer.callback_metrics.items()}, refresh=False)
        self.bar.update()

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()

    def on_exception(self, *_: Any) -> None:
        self.bar.close()


@lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(seed * 10**4 + epoch))


def shuffled_rows(count: int, seed: int, number: int, size: int) -> Tensor:
    """The rows of batch `number`, from a data set that is shuffled anew for each epoch."""
    epoch, part = divmod(number, max(1, count // size))
    return _order(count, seed, epoch)[part * size : (part + 1) * size]


@contextmanager
def first_process() -> Iterator[bool]:
    """Whether this process is the one that writes. The others wait for it at the end."""
    several = torch.distributed.is_available() and torch.distributed.is_initialized()
    yield not several or torch.distributed.get_rank() == 0
    if several:
        torch.distributed.barrier()


def _has_bfloat16(accelerator: str) -> bool:
    if accelerator != "cpu" and torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported())
    return bool(torch.cpu._is_avx512_bf16_supported())


def fit(name: str, task: Task, plan: Plan, options: Options) -> dict[str, Any]:
    """Train `task.network` in place, from where an earlier run stopped. Returns the record."""
    folder = options.runs / f"{name}-{plan.updates}-{plan.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    resume = folder / "resume.ckpt"
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    callbacks: list[Callback] = [
        _Progress(name),
        ModelCheckpoint(
            folder,
            "resume",
            train_time_interval=timedelta(seconds=options.save_every),
            enable_version_counter=False,
        ),
    ]
    if plan.averaging:
        callbacks.append(WeightAveraging(avg_fn=get_ema_avg_fn(plan.averaging)))
    trainer = L.Trainer(
        accelerator=options.accelerator,
        devices=options.devices,
        strategy="auto" if options.devices == 1 else "ddp_find_unused_parameters_true",
        precision="bf16-mixed" if plan.bfloat16 and _has_bfloat16(options.accelerator) else "32-true",
        max_steps=plan.updates,
        logger=WandbLogger(name, folder, project=options.wandb) if options.wandb else False,
        log_every_n_steps=1,
        callbacks=callbacks,
        gradient_clip_val=plan.clip,
        enable_model_summary=False,
        enable_progress_bar=False,
        use_distributed_sampler=False,
    )
    run = _Run(task, plan, folder, options.workers).train()
    with warnings.catch_warnings():
        # Lightning advises on loaders and folders that this loop manages on purpose.
        warnings.filterwarnings("ignore", module="lightning")
        if resume.exists():
            print(f"{name}: resuming from {resume}", file=sys.stderr)
        trainer.fit(run, ckpt_path=resume if resume.exists() else None, weights_only=False)
    task.network.cpu().eval()
    return {
        "command": options.command,
        **asdict(plan),
        "examples": plan.updates * plan.batch_size * trainer.world_size,
        "seconds": round(time.monotonic() - run.began),
        "curve": run.curve,
    }
