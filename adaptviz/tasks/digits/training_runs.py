"""The training runs that ship: ACT and DACT on the glimpse network from scratch, with the logger on."""

import torch
from torch import Tensor

from adaptviz.data.mnist import read_mnist
from adaptviz.errors import InputError
from adaptviz.halting import ACT, DACT, Rule
from adaptviz.halting.loop import Step, record
from adaptviz.tasks.digits.network import GlimpseNet
from adaptviz.training.logger import TrainingLogger
from adaptviz.training.study_folders import StudyFolders

RULES = (ACT(cost=0.01), DACT(cost=0.01))
UPDATES, RECORDS, BATCH_SIZE, PROBE = 1500, 50, 128, 1000


def study_training(folders: StudyFolders) -> None:
    """Writes results/mnist-act.run and results/mnist-dact.run."""
    if folders.data is None:
        raise InputError("This study needs --data, a folder with the MNIST files. --download fills it.")
    training, (images, labels) = read_mnist(folders.data, "train"), read_mnist(folders.data, "t10k")
    order = labels[:PROBE].argsort(stable=True)
    for rule in RULES:
        _train(rule, training, (images[order], labels[order]), folders)


def _train(
    rule: Rule, training: tuple[Tensor, Tensor], probe: tuple[Tensor, Tensor], folders: StudyFolders
) -> None:
    torch.manual_seed(0)
    network, updates = GlimpseNet(), folders.scaled(UPDATES)
    network.get_parameter("gate.2.bias").data.fill_(rule.open_gate_bias)
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, updates)

    def run(pixels: Tensor) -> Step:
        return record(network, network.start(pixels))

    with TrainingLogger(
        folders.folder("results") / f"mnist-{rule.name}.run",
        network,
        *probe,
        groups=[f"digit {digit}" for digit in probe[1].tolist()],
        every=max(1, updates // RECORDS),
        rule=rule,
        forward=run,
        name=f"{rule.label} on digits",
        data=f"the first {len(probe[1]):,} digits of MNIST's test set",
    ) as log:
        for _ in range(updates):
            rows = torch.randint(len(training[1]), [BATCH_SIZE])
            outputs = run(training[0][rows])
            loss = rule.loss(outputs["logits"], outputs["gate_logits"], training[1][rows]).mean()
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
            schedule.step()
            log.step(loss=loss)
