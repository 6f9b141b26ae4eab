"""A user's own network as a model: two functions, or an `Adaptive`."""

import copy
import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, islice
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from adaptviz.core.arrays import MOST_STEPS
from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.labels import Answers
from adaptviz.core.model import Input, Model
from adaptviz.core.user_code import users_code
from adaptviz.errors import InputError
from adaptviz.halting import Adaptive, Fixed, Rule
from adaptviz.halting.loop import State, Step
from adaptviz.halting.rule import checked_rule
from adaptviz.halting.state import map_state

Start = Callable[..., Any]
StepFunction = Callable[[Any, int], tuple[Any, Mapping[str, Any]]]
UNNAMED = "model"
INPUTS = ("picture", "question")
_ARRAY_BATCH = 128
_MOST_OUTPUTS = 16_000_000
"""The numbers that a batch may put out in all its steps, unless the user sets its size."""
_MODE = threading.RLock()
"""Held while a network is out of training mode, so that no other thread puts it back."""


class WrappedModel(Model):
    """Calls the user's functions, and checks what they return. Its state is (row numbers, their state)."""

    def __init__(
        self,
        start: Start,
        step: StepFunction,
        takes: tuple[str, ...],
        words: Callable[[str], Sequence[str]],
        grid: tuple[int, int] | None,
        **model: Any,
    ) -> None:
        self._start, self._step, self._words, self.takes = start, step, words, takes
        super().__init__(**model)
        self._grid = grid
        self.batch_size = _ARRAY_BATCH if "array" in takes else 16
        self._sized, self._outputs_each = False, 0
        self.undecided = False
        """Whether it takes pictures only because no one said what its `Adaptive` takes."""
        if "picture" not in takes:
            self.prompt = "Type an input, and press Enter"

    def split(self, question: str) -> list[str]:
        with users_code("words()"):
            return [str(word) for word in self._words(question)]

    def batches(self, inputs: Iterable[Input]) -> Iterator[list[Input]]:
        """Questions of one length only, so that padding which the user does not mask changes no result.

        Unless the user has set the size, the first example goes alone, to show how large its outputs are.
        """
        size = self.batch_size if self._sized else 1
        for _, alike in groupby(inputs, lambda pair: (len(pair[1].words), self.shape(pair[0]))):
            while batch := list(islice(alike, size)):
                yield batch
                if not self._sized:
                    size = min(
                        self.batch_size, 1 + _MOST_OUTPUTS // (1 + self._outputs_each * self.max_steps)
                    )

    def with_batch_size(self, batch_size: int) -> Self:
        other = super().with_batch_size(batch_size)
        other._sized = True
        return other

    def for_arrays(self) -> Self:
        """The same `Adaptive`, given arrays as they are."""
        other = copy.copy(self)
        other.takes, other.kind, other.undecided = ("array",), "your own array", False
        other.batch_size = self.batch_size if self._sized else _ARRAY_BATCH
        return other

    def networks(self) -> list[nn.Module]:
        return list(dict.fromkeys(_modules_in([self._start, self._step])))

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        pictures = _pixels(perceptions) if "picture" in self.takes else None
        questions = [wording.text for wording in wordings] if "question" in self.takes else None
        arrays = [default_collate([p.features for p in perceptions])] if "array" in self.takes else []
        with users_code("start()"):
            state = self._start(*(arrays or [pictures, questions]))
        check_state(state, len(wordings), "start()")
        return torch.arange(len(wordings)), state

    def step(self, state: State, n: int) -> tuple[State, Step]:
        rows, theirs = state
        with users_code(f"step(), at n = {n},"):
            result = self._step(theirs, n)
        if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[1], Mapping):
            raise InputError('step() must return (state, outputs), where outputs is a dict with "logits".')
        check_state(result[0], len(rows), "step()")
        outputs = check_outputs(result[1], len(rows), self.own_rule, self.answers)
        self._outputs_each = sum(values.numel() for values in outputs.values()) // len(rows)
        return (rows, result[0]), outputs

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        if "word_attention" in outputs:
            check_word_attention(outputs["word_attention"], wording.words)
        arrays, logits = super().arrays(perception, wording, outputs), outputs["logits"]
        if self._grid:
            arrays["grid"] = self._grid
        elif logits.ndim == 3 and logits.shape[1] == len(wording.words):
            arrays["positions"] = wording.words
        return arrays


def _pixels(perceptions: Sequence[Perception]) -> Tensor:
    """[batch, 3, height, width], from 0 to 1."""
    images = [np.asarray(p.picture.image) for p in perceptions if p.picture]
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).contiguous() / 255


def wrap(
    start: Start | Adaptive,
    step: StepFunction | Adaptive | None = None,
    *,
    steps: int | None = None,
    rule: Rule | None = None,
    answers: Answers | None = None,
    takes: str | Sequence[str] | None = None,
    name: str = UNNAMED,
    words: Callable[[str], Sequence[str]] = str.split,
    grid: tuple[int, int] | None = None,
    batch_size: int | None = None,
) -> Model:
    """Your own network as a `Model`, for the app and for every function here.

    start    `start(pictures, questions)` → the state: any nest of tuples, lists and dicts of tensors,
             batch first. It gets floats [batch, 3, height, width] from 0 to 1 and a list of strings,
             each None if `takes` does not name it. With `takes="array"` it is `start(batch)`.
    step     `step(state, n)` → `state, outputs`, with n from 1 to `steps`. `outputs` holds `logits`
             [batch, classes], and any of `gate_logits` [batch], `word_attention` [batch, words],
             `image_attention` [batch, rows, columns] and signals of your own, each [batch].
    rule     says where to stop, and what `gate_logits` mean. By default every step runs.
    words    splits a question as your model does, to label `word_attention`.
    grid     (rows, columns), if `logits` are [batch, cells, classes]. Logits for each word need nothing.
    batch_size  by default 16, or 128 arrays, and fewer where the outputs are large.

    `wrap(adaptive)` hands an `Adaptive` the pictures or arrays, and `wrap(start, adaptive)` what `start` returns.
    """
    undecided = isinstance(start, Adaptive) and takes is None
    if isinstance(start, Adaptive):
        network = start
        start, step, takes = (lambda x, _=None: _as_input(x, network)), network, takes or "picture"
    if isinstance(step, Adaptive):
        steps, rule = steps or step.max_steps, rule or step.rule
        start, step = _functions(start, step, checked_rule(rule).needs_gates)
    if not callable(start) or not callable(step):
        raise InputError("wrap needs two functions, start and step, or an Adaptive.")
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise InputError("Say how many steps the model can take, as in steps=8.")
    if steps > MOST_STEPS:
        raise InputError(f"A model can take at most {MOST_STEPS} steps, not {steps:,}.")
    takes = [takes] if isinstance(takes, str) else INPUTS if takes is None else takes
    takes = ["question" if part == "text" else part for part in takes]
    if not takes or not (set(takes) <= set(INPUTS) or takes == ["array"]):
        raise InputError(f'takes names "picture", "question" or both, or else "array", not {takes!r}.')
    model = WrappedModel(
        start,
        step,
        tuple(part for part in (*INPUTS, "array") if part in takes),
        words,
        grid,
        name=str(name),
        rule=checked_rule(rule or Fixed),
        max_steps=int(steps),
        answers=() if answers is None else answers,
    )
    model.undecided = undecided
    return model if batch_size is None else model.with_batch_size(batch_size)


def _functions(first: Start, network: Adaptive, gated: bool) -> tuple[Start, StepFunction]:
    """An `Adaptive`'s start and step, in evaluation mode whatever mode it is left in."""

    def step(state: State, n: int) -> tuple[State, Step]:
        with _MODE:
            training = [module for module in network.modules() if module.training]
            for module in training:
                module.training = False
            try:
                state, outputs = network.step(state, n)
            finally:
                for module in training:
                    module.training = True
        return state, outputs if gated else {"logits": outputs["logits"]}  # nothing trained that gate

    return (lambda *inputs: {"x": first(*inputs)}), step


def _as_input(x: State, network: Adaptive) -> State:
    """On the network's device and in its precision. Whole numbers stay so only for an embedding."""
    weight = next(network.parameters(), None)
    if weight is None:
        return x
    counts = any(isinstance(module, nn.Embedding | nn.EmbeddingBag) for module in network.modules())

    def converted(part: Tensor) -> Tensor:
        numbers = part.is_floating_point() or not (counts or isinstance(x, Mapping))
        return part.to(weight.device, weight.dtype if numbers else part.dtype)

    return map_state(converted, x)


def _modules_in(thing: Any, depth: int = 5) -> Iterator[nn.Module]:
    """The modules that a function can reach by name."""
    if isinstance(thing, nn.Module):
        yield thing
        return
    if inspect.ismethod(thing):
        parts = [thing.__self__, *getattr(thing.__self__, "__dict__", {}).values()]
    elif inspect.isfunction(thing):
        reached = inspect.getclosurevars(thing)
        parts = [*reached.nonlocals.values(), *reached.globals.values(), *(thing.__defaults__ or ())]
    elif isinstance(thing, partial):
        parts = [thing.func, *thing.args, *thing.keywords.values()]
    else:
        parts = list(
            thing.values() if isinstance(thing, dict) else thing if isinstance(thing, list | tuple) else ()
        )
    for part in parts[:1000] if depth else ():
        yield from _modules_in(part, depth - 1)


def require_model(model: object) -> Model:
    """`model` itself, or a refusal that says how to make one of it."""
    if isinstance(model, Model):
        return model
    how = "adaptviz.wrap(network)" if isinstance(model, Adaptive) else "adaptviz.load or adaptviz.wrap"
    raise InputError(f"A model is needed here, not {type(model).__name__}. Make one with {how}.")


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
