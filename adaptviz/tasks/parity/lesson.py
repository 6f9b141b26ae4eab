"""ACT, DACT and PonderNet learn when to stop on the parity task. The Training page runs this, and follows its files.

It is also the shortest example of the public training loop and logger.
"""

import copy
from contextlib import ExitStack
from pathlib import Path

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from adaptviz import ACT, DACT, Adaptive, Confidence, PonderNet, TrainingLogger
from adaptviz.training import Batch, Objective, Plan, TrainingLoop

BITS, WIDTH, STEPS, PROBE = 12, 64, 6, 840
TASK_PLAN = Plan(updates=1400, batch_size=128, rate=1.2e-2, bfloat16=False)
GATE_PLAN = Plan(updates=400, batch_size=128, rate=6e-3, optimizer="adamw", bfloat16=False)


def examples(count: int, seed: int) -> Batch:
    """Vectors [count, BITS], in which some entries are ±1 and the rest 0, and whether their 1s are odd in number."""
    generator = torch.Generator().manual_seed(seed)
    bits = 1 + torch.arange(count) % BITS
    places, signs = torch.rand(2, count, BITS, generator=generator)
    vectors = (places.argsort(1) < bits[:, None]) * (signs - 0.5).sign()
    return {"vectors": vectors, "labels": (vectors > 0).sum(1) % 2, "bits": bits}


PROBED = examples(PROBE, seed=-1)
GROUPS = [f"{bits} bit{'s' * (bits > 1)}" for bits in PROBED["bits"].tolist()]
DATA = "random vectors"


def loop(model: Adaptive, plan: Plan) -> TrainingLoop:
    def loss(batch: Batch, progress: float) -> tuple[Tensor, dict[str, Tensor]]:
        logits, gates = model(batch["vectors"])
        return model.rule.ramped(progress).loss(logits, gates, batch["labels"]).mean(), {}

    objective = Objective(model, lambda number, _: examples(plan.batch_size, number), loss)
    return TrainingLoop(model.rule.name, objective, plan)


def logger(path: Path, model: Adaptive, name: str, every: int) -> TrainingLogger:
    return TrainingLogger(
        path, model, PROBED["vectors"], PROBED["labels"], GROUPS, every=every, name=name, data=DATA
    )


def learn_the_task(folder: Path) -> Adaptive:
    """With no gate, and a loss at every step. All costs start from this network.

    While a network still guesses, no step is worth its cost, and a gate that is charged then closes for good.
    """
    torch.manual_seed(0)
    cell = nn.RNNCell(BITS, WIDTH, nonlinearity="relu")
    heads = [nn.Linear(WIDTH, 3) for _ in range(STEPS)]  # two answers, then the gate
    model, saved = Adaptive([cell] * STEPS, heads, Confidence()), folder / "start.safetensors"
    if saved.exists():
        load_model(model, saved)
        return model
    with logger(folder / "start.run", model, "Before any gate", 70) as log:
        for _ in loop(model, TASK_PLAN):
            log.step()
    save_model(model, str(partial := saved.with_suffix(".partial")))
    partial.replace(saved)
    return model


def learn_to_stop(start: Adaptive, cost: float, folder: Path) -> None:
    """The three take turns, an update each, and write RULE.run as they go."""
    # PonderNet has no cost, but a pull towards a prior. Under this one, a step adds about 3 to the KL.
    rules = ACT(cost=cost), DACT(cost=cost), PonderNet(prior=0.95, beta=round(cost / 3, 4))
    models = [copy.deepcopy(start) for _ in rules]
    with ExitStack() as stack:
        logs = []
        for model, rule in zip(models, rules, strict=True):
            model.rule = rule
            for head in model.heads:
                head.get_parameter("weight").data[-1] = 0
                head.get_parameter("bias").data[-1] = rule.open_gate_bias
            logs.append(stack.enter_context(logger(folder / f"{rule.name}.run", model, rule.label, 10)))
        for _ in zip(*(loop(model, GATE_PLAN) for model in models), strict=True):
            for log in logs:
                log.step()
