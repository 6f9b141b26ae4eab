"""Halting for any ordered modules: recurrent steps, residual blocks, an ensemble."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from adaptviz.errors import InputError
from adaptviz.halting.loop import Step, record, run_until_halt
from adaptviz.halting.losses import IGNORED, class_numbers, per_position
from adaptviz.halting.rule import Rule, checked_rule
from adaptviz.halting.state import State, map_state, tensors
from adaptviz.halting.thresholds import Fixed


class Adaptive(nn.Module):
    """Runs `blocks` in order, and lets `rule` say how many are needed.

    Each block maps a state to the next; repeat one module for a recurrent network. The state is a
    tensor [batch, ...], or any nest of them such as an LSTM's (h, c). One of PyTorch's recurrent
    cells is a block too: it is shown the same input at every step.

    After each block, a head maps the state to [batch, classes + 1]: the logits, then the gate's
    logit. With [batch, positions, classes + 1], each position stops on its own. One logit alone
    stands for two classes, as under a sigmoid. `heads` is one module for all steps, or one for
    each. PyTorch's own layers take one tensor, so as heads they get the first of a nest that the block changed.
    """

    def __init__(
        self, blocks: Iterable[nn.Module], heads: nn.Module | Iterable[nn.Module], rule: Rule
    ) -> None:
        super().__init__()
        self.blocks, self.rule = _module_list("blocks", blocks), checked_rule(rule)
        self.max_steps = len(self.blocks)
        shared = isinstance(heads, nn.Module) and not isinstance(heads, nn.ModuleList)
        self.heads = _module_list("heads", [heads] * self.max_steps if shared else heads)
        if len(self.heads) != self.max_steps or not self.max_steps:
            raise InputError(f"{len(self.heads)} heads were given for {self.max_steps} blocks.")
        if layer := next((block for block in self.blocks if isinstance(block, nn.RNNBase)), None):
            name = type(layer).__name__
            raise InputError(
                f"nn.{name} runs over a whole sequence. For one step, use nn.{name}Cell as the block."
            )

    def step(self, state: State, n: int) -> tuple[State, Step]:
        """Run block `n`, counted from 1. The first state is `{"x": x}`."""
        block, head = self.blocks[n - 1], self.heads[n - 1]
        before = state.get("hidden", state["x"])
        if isinstance(block, nn.RNNCellBase):
            x = _run_cell(block, state["x"], state.get("hidden"))
            state = {"x": state["x"], "hidden": x}
        else:
            x = block(before)
            state = {"x": x}
        return state, self._outputs(head(_changed_tensor(before, x) if _takes_one_tensor(head) else x))

    def _outputs(self, out: Tensor) -> Step:
        if not isinstance(out, Tensor) or out.ndim not in (2, 3):
            got = list(out.shape) if isinstance(out, Tensor) else f"a {type(out).__name__}"
            raise InputError(
                f"A head gave {got}. It must give [batch, classes + 1] or [batch, positions, classes + 1]."
            )
        if out.shape[-1] == 1:
            if self.rule.needs_gates:
                raise InputError(
                    f"A head gave one number. {self.rule.label} needs at least two: a logit, then the gate's."
                )
            out = nn.functional.pad(out, (0, 1))
        logits = out[..., :-1]
        if logits.shape[-1] == 1:
            logits = nn.functional.pad(logits, (1, 0))  # softmax of (0, z) is the sigmoid of z
        return {"logits": logits, "gate_logits": out[..., -1]}

    def forward(self, x: State) -> tuple[Tensor, Tensor]:
        """Every step's logits [batch, N, (positions), classes] and gate logits [batch, N, (positions)]."""
        steps = record(self, {"x": x})
        return steps["logits"], steps["gate_logits"]

    def loss(self, x: State, labels: Tensor) -> Tensor:
        """The rule's loss, averaged over the examples that have labels [batch, (positions)]; −100 is none."""
        logits, gates = self(x)
        try:
            labels = class_numbers(labels, logits)
        except InputError as error:
            raise InputError(f"{error} A head's last output is the gate, and not a class.") from error
        loss = type(self.rule).loss
        if loss is Fixed.loss and len(set(self.heads)) > 1:
            loss = Rule.loss  # or the other heads would never learn
        labelled = (labels != IGNORED)[..., None].flatten(1).any(1).sum()
        return per_position(loss)(self.rule, logits, gates, labels).sum() / labelled.clamp(min=1)

    def predict(self, x: State, keys: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Steps taken [batch, (positions)] and probabilities [batch, (positions), classes].

        Stopped rows are not computed.
        """
        return run_until_halt(self, {"x": x}, self.rule, keys)


def _module_list(name: str, modules: Any) -> nn.ModuleList:
    try:
        return nn.ModuleList(modules)
    except TypeError as error:
        raise InputError(
            f"{name} must be a list of PyTorch modules, one for each step, as in [module] * 8."
        ) from error


def _run_cell(cell: nn.Module, x: Tensor, hidden: State) -> State:
    """PyTorch's cells take plain rows, so any positions are folded into those."""
    after = cell(x.flatten(0, -2), map_state(lambda part: part.flatten(0, -2), hidden))
    return map_state(lambda part: part.unflatten(0, x.shape[:-1]), after)


def _changed_tensor(before: State, after: State) -> Tensor:
    """An input or a mask that is only passed along would give every step the same answer."""
    found, old = tensors(after), {id(tensor) for tensor in tensors(before)}
    if not found:
        raise InputError(
            f"A block gave a {type(after).__name__}. A state is tensors, in tuples, lists or dicts."
        )
    return next(
        (tensor for tensor in found if id(tensor) not in old and tensor.is_floating_point()), found[0]
    )


def _takes_one_tensor(head: nn.Module) -> bool:
    while isinstance(head, nn.Sequential) and len(head):
        head = head[0]
    return type(head).__module__.startswith(torch.nn.__name__)
