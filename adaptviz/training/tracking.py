"""Logging a run to Weights & Biases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from lightning.pytorch.loggers import WandbLogger

from adaptviz.errors import InputError


@contextmanager
def tracked(
    project: str | None, name: str, folder: Path, settings: dict[str, Any]
) -> Iterator[WandbLogger | Literal[False]]:
    """Lightning's `logger` argument. Each model gets a run of its own, which a resumed run goes on with."""
    if project is None:
        yield False
        return
    import wandb

    try:
        yield WandbLogger(name, folder, id=folder.name, project=project, config=settings)
    except wandb.Error as error:
        raise InputError(
            f"Weights & Biases refused the run: {str(error).rstrip('.')}. Log in with `wandb login`, or set WANDB_MODE=offline."
        ) from error
    finally:
        wandb.finish()
