"""Halting for any ordered modules: recurrent steps, residual blocks, an ensemble."""

from collections.abc import Iterable

from torch import Tensor, nn

from adaptviz.halting.loop import State, Step, record, run_until_halt
from adaptviz.halting.rule import Rule


class Adaptive(nn.Module):
    """Runs `blocks` in order, and lets `rule` say how many are needed.

    Each block maps a state [batch, ...] to the next; repeat one module for a recurrent network.
    After each, a head maps the state to [batch, classes + 1]: the logits, then the gate's logit.
    `heads` is one module for all steps, or one for each.
    """

    def __init__(
        self, blocks: Iterable[nn.Module], heads: nn.Module | Iterable[nn.Module], rule: Rule
    ) -> None:
        super().__init__()
        self.blocks, self.rule = nn.ModuleList(blocks), rule
        self.max_steps = len(self.blocks)
        shared = isinstance(heads, nn.Module) and not isinstance(heads, nn.ModuleList)
        self.heads = nn.ModuleList([heads] * self.max_steps if shared else heads)  # type: ignore[arg-type, list-item]
        if len(self.heads) != self.max_steps:
            raise ValueError(f"{len(self.heads)} heads were given for {self.max_steps} blocks.")

    def step(self, state: State, n: int) -> tuple[State, Step]:
        x = self.blocks[n - 1](state["x"])
        out = self.heads[n - 1](x)
        return {"x": x}, {"logits": out[:, :-1], "gate_logits": out[:, -1]}

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Every step's logits [batch, N, classes] and gate logits [batch, N]."""
        steps = record(self, {"x": x})
        return steps["logits"], steps["gate_logits"]

    def loss(self, x: Tensor, labels: Tensor) -> Tensor:
        """The rule's loss, averaged over the batch."""
        return self.rule.loss(*self.forward(x), labels).mean()

    def predict(self, x: Tensor, keys: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Steps taken [batch] and probabilities [batch, classes]. Stopped rows are not computed."""
        return run_until_halt(self, {"x": x}, self.rule, keys)
