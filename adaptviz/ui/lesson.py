"""Training in the browser. A task's lesson runs in a process of its own, and the page follows its files.

All tabs share one process, on one core and at low priority, so pages stay quick and tabs cannot add up.
"""

import atexit
import os
import shutil
import sys
from functools import cache
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Literal

import adaptviz
from adaptviz.core.task import Lesson
from adaptviz.tasks.catalog import TASKS

State = Literal["untried", "training", "finished", "stopped", "failed"]


class Trainer:
    """Runs one lesson, at one cost at a time, and keeps each cost's runs until the app ends."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self._lock = lesson, Lock()
        self._temporary = TemporaryDirectory(prefix="adaptviz-lesson-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)
        self._processes: dict[float, Popen[bytes]] = {}
        self._stopped: set[float] = set()
        atexit.register(self.stop)

    def runs(self, cost: float) -> dict[str, Path]:
        """Where each rule's run at this cost is written, by its name in the app."""
        rules = self.lesson.rules.items()
        return {f"{label}, cost {cost:g}": self.folder / f"{cost:g}" / f"{name}.run" for name, label in rules}

    def state(self, cost: float) -> State:
        if cost not in self._processes:
            return "untried"
        if (code := self._processes[cost].poll()) is None:
            return "training"
        return "finished" if code == 0 else "stopped" if cost in self._stopped else "failed"

    def costs(self, state: State) -> list[float]:
        return [cost for cost in self.lesson.costs if self.state(cost) == state]

    def failure(self, cost: float) -> str:
        """The last line that its process wrote."""
        lines = (self.folder / f"{cost:g}.log").read_text("utf-8", "replace").splitlines()
        return lines[-1] if lines else "Its process was ended from outside."

    def start(self, cost: float) -> float:
        """Train at this cost, unless another is under way. Returns the one that is."""
        with self._lock:
            if busy := self.costs("training"):
                return busy[0]
            shutil.rmtree(self.folder / f"{cost:g}", ignore_errors=True)
            self._stopped.discard(cost)
            command = [self.lesson.command.name, str(self.folder), "--cost", f"{cost:g}"]
            with (self.folder / f"{cost:g}.log").open("wb") as log:
                process = self._processes[cost] = Popen(
                    [sys.executable, "-m", adaptviz.__name__, *command],
                    cwd=Path(adaptviz.__file__).parents[1],  # so that it is this copy of the package
                    env=os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
                    stdout=log,
                    stderr=log,
                )
            if sys.platform != "win32":
                os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + 5)
            return cost

    def stop(self) -> None:
        with self._lock:
            for cost in self.costs("training"):
                self._stopped.add(cost)
                self._processes[cost].terminate()
                self._processes[cost].wait()


_making = Lock()


def trainer() -> Trainer:
    """The app's one trainer."""
    with _making:
        return _trainer()


@cache
def _trainer() -> Trainer:
    return Trainer([task.lesson for task in TASKS if task.lesson][-1])
