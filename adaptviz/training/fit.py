"""The training loop that every recipe shares, on Lightning."""

import logging
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import lightning as L
import pandas as pd
import torch
from lightning.pytorch.callbacks import Callback, LambdaCallback, ModelCheckpoint, WeightAveraging
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_avg_fn
from tqdm import tqdm

from adaptviz.training.hardware import trainer_settings
from adaptviz.training.loader import Batch, load_batches, shuffled_rows
from adaptviz.training.optimizer import MuonAdamW
from adaptviz.training.options import Options
from adaptviz.training.resuming import resume_file, run_folder
from adaptviz.training.tracking import tracked

__all__ = ["Batch", "Plan", "Task", "fit", "shuffled_rows"]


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


class _Run(L.LightningModule):
    def __init__(self, task: Task, plan: Plan, folder: Path, workers: int) -> None:
        super().__init__()
        self.network, self.task, self.plan, self.folder = task.network, task, plan, folder
        self.workers = workers
        self.curve: list[dict[str, float]] = []
        self.recent: dict[str, list[float]] = defaultdict(list)
        self.began = time.monotonic()

    def train_dataloader(self) -> Iterable[Batch]:
        rank, world, last = self.global_rank, self.trainer.world_size, self.plan.updates

        def remaining() -> Iterator[int]:  # read late, once a resume file has set the step
            yield from range(self.global_step, last)

        return load_batches(lambda n: self.task.batch(n * world + rank, n / last), remaining(), self.workers)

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

    def extend_curve(self, *_: Any) -> None:
        done, plan = self.global_step, self.plan
        if done * plan.curve_points // plan.updates == (done - 1) * plan.curve_points // plan.updates:
            return
        point = {name: sum(values) / len(values) for name, values in self.recent.items()}
        self.recent.clear()
        self.network.eval()
        with torch.no_grad():
            point |= self.task.check()
        self.network.train()
        self.log_dict(
            point, logger=False
        )  # for the progress bar; a logger would get it again at every update
        if self.logger:
            self.logger.log_metrics(point, done)
        seen = done * plan.batch_size * self.trainer.world_size
        self.curve.append(
            {"examples": seen} | {name: round(float(value), 5) for name, value in point.items()}
        )
        if self.trainer.is_global_zero:
            pd.DataFrame(self.curve).to_csv(self.folder / "curve.csv", index=False)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        seconds = time.monotonic() - self.began
        checkpoint |= {"curve": self.curve, "recent": dict(self.recent), "seconds": seconds}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curve, self.recent = checkpoint["curve"], defaultdict(list, checkpoint["recent"])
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


def fit(name: str, task: Task, plan: Plan, options: Options) -> dict[str, Any]:
    """Train `task.network` in place, from where an earlier run stopped. Returns the record."""
    folder = run_folder(name, task.network, plan, options)
    resume = resume_file(folder)
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    run = _Run(task, plan, folder, options.workers).train()
    callbacks: list[Callback] = [
        # The module's own hook would come after the resume file's, which would then lack this point.
        LambdaCallback(on_train_batch_end=run.extend_curve),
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
    settings = {**options.settings(), **asdict(plan)}
    with tracked(options.wandb, name, folder, settings) as logger, warnings.catch_warnings():
        # Lightning advises on loaders and folders that this loop manages on purpose.
        warnings.filterwarnings("ignore", module="lightning")
        trainer = L.Trainer(
            **trainer_settings(options, bfloat16=plan.bfloat16),
            max_steps=plan.updates,
            logger=logger,
            callbacks=callbacks,
            gradient_clip_val=plan.clip,
            enable_model_summary=False,
            enable_progress_bar=False,
            use_distributed_sampler=False,
        )
        trainer.fit(run, ckpt_path=resume, weights_only=True)
    task.network.cpu().eval()
    return {
        "command": options.command,
        "settings": options.settings(),
        **asdict(plan),
        "examples": plan.updates * plan.batch_size * trainer.world_size,
        "seconds": round(time.monotonic() - run.began),
        "curve": run.curve,
    }
