"""The training logger as a Lightning callback."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

if TYPE_CHECKING:
    from adaptviz.training.logger import TrainingLogger


class LoggerCallback(Callback):
    """Logs the loss that `training_step` returns, and every number that it gives to `self.log`.

    Where gradients are accumulated, an update's value is the mean over its batches.
    """

    def __init__(self, logger: "TrainingLogger") -> None:
        self.logger = logger
        self._batches: dict[str, list[torch.Tensor]] = defaultdict(list)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.logger.updates = trainer.global_step
        if trainer.is_global_zero:
            self.logger.record()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        # Every process asks for the metrics, because Lightning may gather them across processes.
        terms: dict[str, Any] = dict(trainer.callback_metrics)
        if not trainer.is_global_zero:
            return
        if isinstance(outputs, Mapping) and "loss" in outputs:  # Lightning has divided it by now
            terms["loss"] = outputs["loss"] * trainer.accumulate_grad_batches
        for name, value in terms.items():
            self._batches[name].append(value.detach().float().mean())
        if self.logger.updates < trainer.global_step:
            means = {name: torch.stack(values).mean() for name, values in self._batches.items()}
            self._batches.clear()
            while self.logger.updates < trainer.global_step:  # it counts each optimiser's step
                self.logger.step(**means)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self.logger.close()
