"""The training logger as a Lightning callback."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lightning.pytorch import Callback, LightningModule, Trainer

if TYPE_CHECKING:
    from adaptviz.training.logger import TrainingLogger


class LoggerCallback(Callback):
    """Logs the loss that `training_step` returns, and every number that it gives to `self.log`."""

    def __init__(self, logger: "TrainingLogger") -> None:
        self.logger = logger

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.logger.updates = trainer.global_step
        if trainer.is_global_zero:
            self.logger.record()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        # Every process asks for the metrics, because Lightning may gather them across processes.
        terms: dict[str, Any] = dict(trainer.callback_metrics)
        if not trainer.is_global_zero or trainer.global_step == self.logger.updates:  # still accumulating
            return
        if isinstance(outputs, Mapping) and "loss" in outputs:  # Lightning has divided it by now
            terms["loss"] = outputs["loss"] * trainer.accumulate_grad_batches
        while self.logger.updates < trainer.global_step:  # it counts each optimiser's step
            self.logger.step(**terms)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self.logger.close()
