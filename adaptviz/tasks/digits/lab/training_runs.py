"""The training runs that ship: ACT and DACT on the glimpse network from scratch, with the logger on."""

import torch
from torch import Tensor

from adaptviz import ACT, DACT, Rule, Step, TrainingLogger
from adaptviz.halting import record
from adaptviz.tasks.digits.lab.train import mnist
from adaptviz.tasks.digits.network import GlimpseNet
from adaptviz.training import Batch, Objective, Plan, StudyFolders, TrainingLoop

RULES = (ACT(cost=0.01), DACT(cost=0.01))
UPDATES, RECORDS, BATCH_SIZE, PROBE = 1500, 50, 128, 1000


def study_training(folders: StudyFolders) -> None:
    """Writes results/mnist-act.run and results/mnist-dact.run."""
    for rule in RULES:
        _train(rule, folders)


def _train(rule: Rule, folders: StudyFolders) -> None:
    (images, labels), (test_images, test_labels) = mnist(folders.data), mnist(folders.data, "t10k")
    probed = test_labels[:PROBE].argsort(stable=True)
    torch.manual_seed(0)
    network = GlimpseNet()
    network.get_parameter("gate.2.bias").data.fill_(rule.open_gate_bias)
    plan = Plan(
        updates=folders.scaled(UPDATES),
        batch_size=BATCH_SIZE,
        rate=3e-3,
        optimizer="adam-cosine",
        bfloat16=False,
    )

    def run(pixels: Tensor) -> Step:
        return record(network, network.start(pixels))

    def batch(number: int, _: float) -> Batch:
        rows = torch.randint(len(labels), [BATCH_SIZE])
        return {"pixels": images[rows], "labels": labels[rows]}

    def loss(batch: Batch, _: float) -> tuple[Tensor, dict[str, Tensor]]:
        outputs = run(batch["pixels"])
        return rule.loss(outputs["logits"], outputs["gate_logits"], batch["labels"]).mean(), {}

    with TrainingLogger(
        folders.folder("results") / f"mnist-{rule.name}.run",
        network,
        test_images[probed],
        test_labels[probed],
        groups=[f"digit {digit}" for digit in test_labels[probed].tolist()],
        every=max(1, plan.updates // RECORDS),
        rule=rule,
        forward=run,
        name=f"{rule.label} on digits",
        data=f"the first {len(probed):,} digits of MNIST's test set",
    ) as log:
        for figures in TrainingLoop(rule.name, Objective(network, batch, loss), plan):
            log.step(**figures)
