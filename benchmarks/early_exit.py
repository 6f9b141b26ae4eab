"""What really stopping saves, against its share of the steps: python benchmarks/early_exit.py [ROUNDS]

The baseline is the bare network through all its steps, with no rule and nothing recorded. Neither
side counts encoding the question, which is the same for both. Times are CPU time on one thread.
"""

import json
import statistics
import sys
import time

import torch
from torch import Tensor

import adaptviz
from adaptviz.analysis import stored
from adaptviz.core.inputs import Perception
from adaptviz.halting.loop import EarlyExit, State, map_state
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


def one_round(model: adaptviz.Model, batches: Batches) -> tuple[float, float, float]:
    """The seconds of all steps and of the loop, and the mean steps.

    They take turns batch by batch, so that a change in the machine's load falls on both. Each gets a new
    copy of the state, as it would from `start`.
    """
    loop, stopped, full, early = EarlyExit(model, model.rule), [], 0.0, 0.0
    for first, keys in batches:
        state, began = map_state(torch.clone, first), time.process_time()
        for n in range(1, model.max_steps + 1):
            state, _ = model.step(state, n)
        full += time.process_time() - began
        state, began = map_state(torch.clone, first), time.process_time()
        stopped += loop.add(state, keys)
        early += time.process_time() - began
    began = time.process_time()
    stopped += loop.finish()
    early += time.process_time() - began
    return full, early, float(torch.cat([part.steps for part in stopped]).float().mean())


@torch.inference_mode()
def main(rounds: int) -> None:
    torch.set_num_threads(1)
    for name in ("clevr-dact", "clevr-act", "clevr-pondernet"):
        model = adaptviz.load(name)
        batches = encoded(model)
        results = [one_round(model, batches) for _ in range(rounds)]
        ratios = sorted(early / (full * steps / model.max_steps) for full, early, steps in results)
        full, early, steps = map(statistics.median, zip(*results, strict=True))
        print(
            f"{name}: {steps:.2f} of {model.max_steps} steps, {1000 * early:.0f} of {1000 * full:.0f} ms: "
            f"{statistics.median(ratios):.2f} times its share ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
