"""The memory that evaluations take: python benchmarks/evaluations.py [LARGE.parquet]

speed.py measures `adaptviz evaluate` on 150,000 CLEVR questions. Give such a file to measure Compare's work on it.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import adaptviz
from adaptviz.analysis.stops import stops

WIDTH, HEIGHT = 480, 320


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def traces(count: int) -> Iterator[adaptviz.Trace]:
    """Each with a picture of its own. Noise cannot be compressed."""
    rng = np.random.default_rng(0)
    for i in range(count):
        yield adaptviz.Trace(
            rng.normal(size=(12, 28)),
            rng.normal(size=12),
            rule=adaptviz.DACT(),
            picture=rng.integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8),
            image_attention=rng.random((12, 14, 14)),
            group=i % 10,
        )


def from_a_generator(count: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "many.parquet"
        adaptviz.Evaluation.from_traces(traces(count)).save(path)
        assert adaptviz.Evaluation.load(path).trace(count - 1).picture
    pictures = count * WIDTH * HEIGHT * 3 / 1e6
    return (
        f"from_traces, save and load, {count:,} pictures ({pictures:.0f} MB): peak {peak_megabytes():.0f} MB"
    )


def comparing(path: str) -> str:
    result, lines = adaptviz.Evaluation.load(path), []
    work: dict[str, Callable[[], object]] = {
        "heatmaps": lambda: stops([result, result], "family", "difference", False),
        "diagnose": lambda: adaptviz.diagnose(result),
        "calibrate": lambda: adaptviz.calibrate(result),
        "other rules": lambda: adaptviz.figures.rule_replay(result),
        "one example": lambda: result.trace(len(result.table) // 2),
    }
    for name, run in work.items():
        began = time.process_time()
        run()
        lines.append(f"{name} {time.process_time() - began:.2f} s")
    return f"{len(result.table):,} examples: {', '.join(lines)}; peak {peak_megabytes():.0f} MB"


if __name__ == "__main__":
    # A process each, so that each has its own peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for line in pool.map(from_a_generator, (100, 1000)):
            print(line)
        for line in pool.map(comparing, sys.argv[1:]):
            print(line)
