"""PonderNet against ACT and DACT on parity: do steps grow with the number of bits?

The network is told of one more bit at each step, so a longer input needs more steps. No
rule is told the length. Half a minute on one core: python examples/parity.py
"""

import torch
from torch import Tensor, nn

import adaptviz

BITS, WIDTH, STEPS = 8, 32, 10


def batch(size: int, most: int = BITS) -> tuple[Tensor, Tensor, Tensor]:
    """States (1 to 8 bits as ±1, zeros, then room to think), parities and lengths."""
    lengths = torch.randint(1, most + 1, [size])
    bits = (2 * torch.randint(2, [size, BITS]) - 1) * (torch.arange(BITS) < lengths[:, None])
    return nn.functional.pad(bits.float(), (0, WIDTH)), (bits > 0).sum(1) % 2, lengths


class Step(nn.Module):
    """Takes the next bit off the front of the state, and a glance at the one after."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Sequential(
            nn.Linear(2 + WIDTH, 64), nn.ReLU(), nn.Linear(64, WIDTH), nn.LayerNorm(WIDTH)
        )

    def forward(self, state: Tensor) -> Tensor:
        bits, hidden = state.split([BITS, WIDTH], 1)
        return torch.cat([bits[:, 1:], 0 * bits[:, :1], self.cell(torch.cat([bits[:, :2], hidden], 1))], 1)


def train(rule: adaptviz.Rule, updates: int = 600) -> adaptviz.Adaptive:
    torch.manual_seed(0)
    model = adaptviz.Adaptive([Step()] * STEPS, nn.Linear(BITS + WIDTH, 3), rule)
    optimizer = torch.optim.Adam(model.parameters(), 1.5e-3)
    for update in range(updates):
        states, labels, _ = batch(128, min(BITS, 2 + update // 30))  # short inputs first
        logits, gates = model(states)
        if update < updates / 2:  # first a loss at every step, so that there are early answers to stop on
            loss = nn.functional.cross_entropy(logits.mT, labels[:, None].expand(-1, STEPS))
        else:
            loss = rule.loss(logits, gates, labels).mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    return model


@torch.no_grad()
def measure(model: adaptviz.Adaptive) -> tuple[float, list[float]]:
    """Accuracy, and mean steps for each number of bits."""
    states, labels, lengths = batch(4000)
    steps, chances = model.predict(states)
    return float((chances.argmax(1) == labels).float().mean()), [
        float(steps[lengths == n].float().mean()) for n in range(1, BITS + 1)
    ]


RULES = (adaptviz.PonderNet(prior=0.4), adaptviz.ACT(cost=0.02), adaptviz.DACT(cost=0.02))

if __name__ == "__main__":
    for rule in RULES:
        accuracy, steps = measure(train(rule))
        print(f"{rule.label:10} {accuracy:.1%}  steps for 1 to {BITS} bits:", *(f"{s:.1f}" for s in steps))
