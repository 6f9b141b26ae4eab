"""What really stopping saves, against its share of the steps: python benchmarks/early_exit.py [ROUNDS]

The baseline is the bare network through all its steps, with no rule and nothing recorded. Neither
side counts encoding the question, which is the same for both. Times are CPU time on one thread.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

import adaptviz
from adaptviz.analysis import stored
from adaptviz.core.inputs import Perception
from adaptviz.halting.early_exit import EarlyExit
from adaptviz.halting.loop import State, run_until_halt
from adaptviz.tasks.clevr.scenes import Thing, features

QUESTIONS = 4096
Batches = list[tuple[State, Tensor]]


def encoded(model: adaptviz.Model) -> Batches:
    """Stored questions in order of length, as `evaluate` runs them."""
    table = stored.evaluation("clevr-dact").table[:9000].sample(QUESTIONS, random_state=0)
    inputs = [
        (Perception(features=features([Thing(*thing) for thing in json.loads(scene)])), model.read(question))
        for scene, question in zip(table["scene"], table["question"], strict=True)
    ]
    return [
        (model.start(*zip(*batch, strict=True)), torch.tensor([model.key(*pair) for pair in batch]))
        for batch in model.batches(sorted(inputs, key=lambda pair: len(pair[1].words)))
    ]


def all_steps(model: adaptviz.Model, batches: Batches) -> None:
    for state, _ in batches:
        for n in range(1, model.max_steps + 1):
            state, _ = model.step(state, n)


def apart(model: adaptviz.Model, batches: Batches) -> Tensor:
    return torch.cat([run_until_halt(model, state, model.rule, keys)[0] for state, keys in batches])


def pooled(model: adaptviz.Model, batches: Batches) -> Tensor:
    loop = EarlyExit(model, model.rule)
    results = [stopped for batch in batches for stopped in loop.add(*batch)] + loop.finish()
    return torch.cat([stopped.steps for stopped in results])


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


@torch.inference_mode()
def main(rounds: int) -> None:
    torch.set_num_threads(1)
    for name in ("clevr-dact", "clevr-act", "clevr-pondernet"):
        model = adaptviz.load(name)
        batches = encoded(model)
        steps = float(pooled(model, batches).float().mean())
        # They take turns, so that a change in the machine's load falls on all three.
        times = [
            [seconds(partial(way, model, batches)) for way in (all_steps, apart, pooled)]
            for _ in range(rounds)
        ]
        full, alone, refilled = map(statistics.median, zip(*times, strict=True))
        share = full * steps / model.max_steps
        print(
            f"{name}: {steps:.2f} of {model.max_steps} steps, {1000 * refilled:.0f} of {1000 * full:.0f} ms: "
            f"{refilled / share:.2f} times its share ({alone / share:.2f} without refilling)"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
