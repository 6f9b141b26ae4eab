"""DACT over the blocks of a small ResNet: easy digits leave early.

About a minute on one core: python examples/resnet_blocks.py MNIST_FOLDER
Open the two files that it writes on the app's Open page.
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

import adaptviz


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1),
            nn.GroupNorm(4, width),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


def train(images: Tensor, labels: Tensor, updates: int = 1200, width: int = 24) -> adaptviz.Adaptive:
    torch.manual_seed(0)
    blocks = [nn.Sequential(nn.Conv2d(1, width, 4, 4), Residual(width)), *(Residual(width) for _ in range(3))]
    heads = [
        nn.Sequential(nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(4 * width, 11))
        for _ in blocks
    ]
    model = adaptviz.Adaptive(blocks, heads, adaptviz.DACT(cost=0.01, bound="tight"))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(updates):
        rows = torch.randint(len(images), [64])
        optimizer.zero_grad()
        model.loss(images[rows, None], labels[rows]).backward()
        optimizer.step()
    return model.eval()


@torch.no_grad()
def traces(model: adaptviz.Adaptive, images: Tensor, labels: Tensor) -> list[adaptviz.Trace]:
    return [
        adaptviz.Trace(
            logits, gates, rule=model.rule, model="resnet-dact", label=str(label), group=f"digit {label}"
        )
        for logits, gates, label in zip(*model(images[:, None]), labels.tolist(), strict=True)
    ]


if __name__ == "__main__":
    from adaptviz.data.mnist import read_mnist  # or any loader that gives [n, 28, 28] in [0, 1]

    folder = Path(sys.argv[1])
    recorded = traces(train(*read_mnist(folder, "train")), *read_mnist(folder, "t10k"))
    result = adaptviz.Evaluation.from_traces(recorded, "MNIST's test set")
    result.save("resnet.parquet")
    max(recorded, key=lambda trace: trace.steps).save("resnet.trace")
    print(result)
