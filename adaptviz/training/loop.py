"""The training loop. After a kill, it goes on to the weights that a whole run would have given."""

import hashlib
import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import tqdm

from adaptviz.core import storage
from adaptviz.errors import InputError
from adaptviz.training.hardware import Process, start_process
from adaptviz.training.loader import Batch, load_batches
from adaptviz.training.optimizer import optimizers_for
from adaptviz.training.options import Options

RESUME_KIND, RESUME_FILE = "resume file", "resume.safetensors"
Point = dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How long and how hard to train."""

    updates: int
    batch_size: int
    rate: float
    seed: int = 0
    optimizer: Literal["muon", "adamw", "adam", "adam-cosine"] = "muon"
    """`muon` and `adamw` warm up, then decay over the second half. `adam` holds its rate, or follows a cosine."""
    clip: float = 1.0
    averaging: float | None = None
    """The decay of a moving average of the weights, which then is the result."""
    bfloat16: bool = True
    """Used where the device has it."""
    curve_points: int = 10

    def rate_at(self, update: int) -> float:
        if self.optimizer == "adam":
            return self.rate
        if self.optimizer == "adam-cosine":
            return self.rate * (1 + math.cos(math.pi * update / self.updates)) / 2
        warm_up = min(100, self.updates / 10)
        return self.rate * min((update + 1) / warm_up, 1, 2 * (1 - update / self.updates))


@dataclass(frozen=True)
class Objective:
    """What to learn. `progress` runs from 0 to 1 over the run."""

    network: nn.Module
    batch: Callable[[int, float], Batch]
    """(a number that no other batch of this run has, progress) → a batch"""
    loss: Callable[[Batch, float], tuple[Tensor, dict[str, Tensor]]]
    """(batch, progress) → the loss, and figures for the curve"""
    check: Callable[[], Point] = dict
    """Figures on held-out data, taken at each point of the curve."""


def train(name: str, objective: Objective, plan: Plan, options: Options | None = None) -> dict[str, Any]:
    """Train `objective.network` in place, with a progress bar. Returns the record for its checkpoint."""
    loop = TrainingLoop(name, objective, plan, options)
    hidden = loop.process.rank > 0
    with tqdm(desc=name, total=plan.updates, initial=loop.updates, mininterval=1, disable=hidden) as bar:
        for _ in loop:
            bar.set_postfix(loop.curve[-1] if loop.curve else {}, refresh=False)
            bar.update()
    return loop.record()


class TrainingLoop:
    """Iterate over it to train: each turn makes one update, and gives its loss and figures.

        for figures in TrainingLoop("mine", objective, plan):
            log.step(**figures)

    With `options`, the run has a folder in `options.runs` for its curve and its resume file, and goes on
    from where an earlier one stopped. Without, it runs on the CPU and writes nothing.
    """

    def __init__(self, name: str, objective: Objective, plan: Plan, options: Options | None = None) -> None:
        self.name, self.objective, self.plan = name, objective, plan
        self.options = options or Options(accelerator="cpu")
        self.process: Process = start_process(self.options)
        self.folder = _run_folder(name, objective.network, plan, options) if options else None
        self.updates = 0
        """How many have been made, by earlier runs too."""
        self.curve: list[Point] = []
        self._recent: dict[str, list[float]] = defaultdict(list)
        self._began = time.monotonic()
        self._network = objective.network.to(self.process.device)
        self._optimizers = optimizers_for(self._network, plan.optimizer)
        self._modules = nn.ModuleDict({"network": self._network})
        if plan.averaging:
            average = get_ema_multi_avg_fn(plan.averaging)
            self._modules["average"] = AveragedModel(self._network, multi_avg_fn=average, use_buffers=True)
        if self.folder and (self.folder / RESUME_FILE).exists():
            self._resume(self.folder / RESUME_FILE)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        plan, process, saved = self.plan, self.process, time.monotonic()
        folder = self.folder if process.rank == 0 else None

        def make_batch(update: int) -> Batch:
            return self.objective.batch(update * process.count + process.rank, update / plan.updates)

        self._network.train()
        with _tracking(self.name, folder, self.options, plan) as track:
            for batch in load_batches(make_batch, range(self.updates, plan.updates), self.options.workers):
                figures = self._update({key: value.to(process.device) for key, value in batch.items()})
                if is_curve_point(self.updates, plan.updates, plan.curve_points):
                    track(self._extend_curve())
                    if folder:
                        pd.DataFrame(self.curve).to_csv(folder / "curve.csv", index=False)
                if folder and time.monotonic() - saved >= self.options.save_every:
                    self._save(folder / RESUME_FILE)
                    saved = time.monotonic()
                yield figures
        if plan.averaging:
            self._network.load_state_dict(self._modules.get_submodule("average.module").state_dict())
        self._network.cpu().eval()

    def record(self) -> dict[str, Any]:
        """How the network was trained, for the `training` list of its checkpoint."""
        return {
            "command": self.options.command,
            "stage": self.name,
            "settings": self.options.settings(),
            **asdict(self.plan),
            "examples": self._examples(),
            "seconds": round(time.monotonic() - self._began),
            "curve": self.curve,
        }

    def _examples(self) -> int:
        return self.updates * self.plan.batch_size * self.process.count

    def _update(self, batch: Batch) -> dict[str, Tensor]:
        plan, process = self.plan, self.process
        self._network.zero_grad()
        with torch.autocast(process.device.type, torch.bfloat16, plan.bfloat16 and process.has_bfloat16):
            loss, figures = self.objective.loss(batch, self.updates / plan.updates)
        loss.backward()
        process.average_gradients(self._network)
        nn.utils.clip_grad_norm_(self._network.parameters(), plan.clip, foreach=True)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = plan.rate_at(self.updates) * group.get("rate_factor", 1)
            optimizer.step()
        if isinstance(average := getattr(self._modules, "average", None), AveragedModel):
            average.update_parameters(self._network)
        self.updates += 1
        figures = {name: value.detach() for name, value in {"loss": loss, **figures}.items()}
        for name, value in figures.items():
            self._recent[name].append(value.item())
        return figures

    def _extend_curve(self) -> Point:
        point = {name: sum(values) / len(values) for name, values in self._recent.items()}
        self._recent.clear()
        self._network.eval()
        with torch.no_grad():
            point |= self.objective.check()
        self._network.train()
        self.curve.append(curve_point(self._examples(), point))
        return self.curve[-1]

    def _save(self, path: Path) -> None:
        tensors = {f"weights/{key}": value for key, value in self._modules.state_dict().items()}
        for index, optimizer in enumerate(self._optimizers):
            for weight, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer {index}/{weight}/{name}": value for name, value in state.items()}
        tensors["random"] = torch.get_rng_state()
        header = {"updates": self.updates, "curve": self.curve, "recent": self._recent}
        header["seconds"] = time.monotonic() - self._began
        storage.write_bytes(path, storage.pack(RESUME_KIND, header, tensors))

    def _resume(self, path: Path) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}

        try:
            header, tensors = storage.unpack(RESUME_KIND, path)
        except InputError as error:
            raise InputError(f"{path} is damaged or cut short. Delete it to train from the start.") from error
        self._modules.load_state_dict(under("weights/"))
        for index, optimizer in enumerate(self._optimizers):
            state: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for key, value in under(f"optimizer {index}/").items():
                weight, name = key.split("/")
                state[int(weight)][name] = value
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        torch.set_rng_state(tensors["random"])
        self.updates, self.curve = header["updates"], header["curve"]
        self._recent.update(header["recent"])
        self._began -= header["seconds"]
        print(f"Resuming from {path}", file=sys.stderr)


def is_curve_point(done: int, updates: int, points: int) -> bool:
    """Whether one of so many evenly spaced points falls on this update."""
    return done * points // updates > (done - 1) * points // updates


def curve_point(examples: int, figures: Point) -> Point:
    return {"examples": examples} | {name: round(float(value), 5) for name, value in figures.items()}


def _run_folder(name: str, network: nn.Module, plan: Plan, options: Options) -> Path:
    """Named by all that decides the result. The first weights stand for the architecture and the parent."""
    data = options.data and options.data.resolve()
    digest = hashlib.sha256(repr((plan, options.settings(), data)).encode())
    for weight in network.parameters():
        digest.update(weight.detach().cpu().float().numpy().tobytes())
    folder = options.runs / f"{name}-{digest.hexdigest()[:8]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def _tracking(
    name: str, folder: Path | None, options: Options, plan: Plan
) -> Iterator[Callable[[Point], None]]:
    """Sends a point of the curve to Weights & Biases, if asked to. A resumed run goes on with its own run there."""
    if options.wandb is None or folder is None:
        yield lambda point: None
        return
    import wandb

    config = options.settings() | asdict(plan)
    try:
        run = wandb.init(
            project=options.wandb, name=name, id=folder.name, dir=folder, config=config, resume="allow"
        )
    except wandb.Error as error:
        raise InputError(
            f"Weights & Biases refused the run: {str(error).rstrip('.')}. Log in with `wandb login`, or set WANDB_MODE=offline."
        ) from error
    try:
        yield run.log
    finally:
        run.finish()
