"""The parity task of the ACT and PonderNet papers: do steps grow with the number of bits?

An input is one vector of 8 entries. Between 1 and 8 of them, at random places, are 1 or −1, and
the rest are 0. The answer is whether the 1s are odd in number. The network is shown the whole
vector at every step, so nothing but its own need makes it take more steps for more bits.

Under a minute on one core: python examples/parity.py [SEED ...]
"""

import copy
import sys
from collections.abc import Iterator

import torch
from torch import Tensor, nn

import adaptviz

SIZE, WIDTH, STEPS = 8, 64, 6
RULES = adaptviz.ACT(cost=0.01), adaptviz.DACT(cost=0.01), adaptviz.PonderNet(prior=0.2)


def batch(count: int, size: int = SIZE) -> tuple[Tensor, Tensor, Tensor]:
    """Vectors [count, size], their parities, and how many bits each has."""
    bits = torch.randint(1, size + 1, [count])
    chosen = torch.rand(count, size).argsort(1) < bits[:, None]
    vectors = chosen * (2.0 * torch.randint(2, [count, size]) - 1)
    return vectors, (vectors > 0).sum(1) % 2, bits


def network(size: int, steps: int) -> adaptviz.Adaptive:
    """Under a rule with no gate, its loss is the mean cross-entropy of all steps."""
    cell = nn.RNNCell(size, WIDTH, nonlinearity="relu")
    return adaptviz.Adaptive([cell] * steps, nn.Linear(WIDTH, 3), adaptviz.Confidence())


def train(model: adaptviz.Adaptive, size: int, updates: int, rate: float) -> adaptviz.Adaptive:
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=updates)
    for update in range(updates):
        vectors, labels, _ = batch(128, size)
        optimizer.zero_grad()
        model.rule.ramped(update / updates).loss(*model(vectors), labels).mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
    return model


def models(seed: int, size: int = SIZE, updates: int = 2400) -> Iterator[tuple[str, adaptviz.Adaptive]]:
    """The papers' baseline, which has no time to think, and then a model for each rule.

    The rules start from one network that has learned the task. While a network still guesses, no
    step is worth its cost, and a gate that is charged then closes for good.
    """
    torch.manual_seed(seed)
    yield "One step", train(network(size, 1), size, updates + updates // 3, 1.5e-2)
    base = train(network(size, STEPS), size, updates, 1.5e-2)
    for rule in RULES:
        model = copy.deepcopy(base)
        model.rule, head = rule, model.heads[0]
        head.weight.data[-1], head.bias.data[-1] = 0, rule.open_gate_bias
        yield rule.label, train(model, size, updates // 3, 3e-3)


@torch.no_grad()
def measure(model: adaptviz.Adaptive, size: int = SIZE) -> tuple[float, list[float]]:
    """On fresh vectors: the accuracy, and the mean steps for each number of bits."""
    vectors, labels, bits = batch(1000 * size, size)
    steps, chances = model.predict(vectors)
    accuracy = float((chances.argmax(1) == labels).float().mean())
    return accuracy, [float(steps[bits == n].float().mean()) for n in range(1, size + 1)]


if __name__ == "__main__":
    for seed in map(int, sys.argv[1:] or [0]):
        for name, model in models(seed):
            accuracy, steps = measure(model)
            print(
                f"seed {seed}  {name:10} {accuracy:6.1%}  steps for 1 to {SIZE} bits:",
                *(f"{s:.1f}" for s in steps),
            )
