"""What a user's `start` and `step` may return. Each refusal names the shape that was wanted."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from adaptviz.errors import InputError
from adaptviz.halting import Fixed, Rule
from adaptviz.halting.loop import Step


def _wrong(name: str, found: Tensor, wanted: str, advice: str = "") -> InputError:
    return InputError(
        f"step() gave {name} of shape {list(found.shape)}, and it must be {wanted}. {advice}".strip()
    )


def check_state(state: Any, batch: int, source: str, path: str = "state") -> None:
    """Stopped rows are dropped along the first axis, so every tensor must have the batch there."""
    if isinstance(state, Mapping | tuple | list):
        for key, part in state.items() if isinstance(state, Mapping) else enumerate(state):
            check_state(part, batch, source, f"{path}[{key!r}]")
    elif isinstance(state, Tensor) and state.ndim and len(state) != batch:
        raise InputError(
            f"{source} gave {path} of shape {list(state.shape)}, and it must be [batch, ...] with batch = {batch}."
        )
    elif not isinstance(state, Tensor | int | float | None):
        raise InputError(
            f"{source} gave {path} as {type(state).__name__}. A state is tensors, in any nest of tuples, lists and dicts."
        )


def check_outputs(outputs: Mapping[str, Any], batch: int, rule: Rule, answers: Sequence[str]) -> Step:
    """One step's outputs, as float32 on the processor."""
    checked = {}
    flat = {name: value for name, value in outputs.items() if name != "signals"}
    for name, value in (flat | dict(outputs.get("signals", {}))).items():
        if isinstance(value, Tensor):
            if value.isnan().any():
                raise InputError(f"step() gave {name} with values that are not numbers (NaN).")
            checked[name] = value.float().cpu()
        elif value is not None:
            raise InputError(f"step() gave {name} as {type(value).__name__}, and it must be a tensor.")
    if "logits" not in checked:
        raise InputError(f'step() gave no "logits" among its outputs, only {list(checked)}.')
    if rule.needs_gates and "gate_logits" not in checked:
        raise InputError(
            f'{rule.label} needs "gate_logits" among step()\'s outputs, which are {list(checked)}.'
        )
    if "gate_logits" in checked and rule == Fixed():
        raise InputError("Say what gate_logits mean: give wrap a rule, such as DACT(), ACT() or PonderNet().")
    logits = checked["logits"]
    classes = len(answers) or "classes"
    if logits.ndim not in (2, 3) or len(logits) != batch or (answers and logits.shape[-1] != len(answers)):
        raise _wrong("logits", logits, f"[batch, classes] = [{batch}, {classes}]")
    for name, value in checked.items():
        if name == "word_attention":
            if value.ndim != 2 or len(value) != batch:
                raise _wrong(name, value, f"[batch, words] with batch = {batch}", "Average over any heads.")
        elif name == "image_attention":
            if value.ndim != 3 or len(value) != batch:
                advice = (
                    "Average over any heads, drop any class token, and reshape the patches to their grid."
                )
                raise _wrong(name, value, f"[batch, rows, columns] with batch = {batch}", advice)
        elif name != "logits":
            checked[name] = _signal(name, value, logits)
    return checked


def _signal(name: str, value: Tensor, logits: Tensor) -> Tensor:
    """One number an example, or a position. A last axis of 1, as a linear layer leaves it, is dropped."""
    allowed = logits.shape[:1], logits.shape[:-1]
    for shaped in (value, value.squeeze(-1)):
        if shaped.shape in allowed:
            return shaped
    wanted = f"[batch] = [{len(logits)}]"
    if logits.ndim == 3:
        wanted += f" or [batch, positions] = {list(logits.shape[:2])}"
    advice = "" if name == "gate_logits" else "Outputs other than logits and the two attentions are signals."
    raise _wrong(name, value, wanted, advice)


def check_word_attention(attention: Tensor, words: Sequence[str]) -> None:
    """One example's [steps, words]. Further columns are padding only if they have no weight."""
    if attention.shape[1] < len(words) or (attention[:, len(words) :].abs() > 1e-3).any():
        raise InputError(
            f"step() gave word_attention over {attention.shape[1]} words, and it must be [batch, {len(words)}] for “{' '.join(words)[:80]}”. "
            "Mask any padding, or tell wrap how you split a question, with words=."
        )
