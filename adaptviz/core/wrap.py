"""A user's own network as a model: two functions, or an `Adaptive`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.labels import Answers
from adaptviz.core.model import Input, Model
from adaptviz.core.step_checks import check_outputs, check_state, check_word_attention
from adaptviz.core.user_code import users_code
from adaptviz.errors import InputError
from adaptviz.halting import Adaptive, Fixed, Rule
from adaptviz.halting.loop import State, Step
from adaptviz.halting.rule import checked_rule

Start = Callable[[Any, Any], Any]
StepFunction = Callable[[Any, int], tuple[Any, Mapping[str, Any]]]
UNNAMED = "model"
INPUTS = ("picture", "question")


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
        super().__init__(**model)
        self._start, self._step, self._words, self.takes = start, step, words, takes
        self._grid = grid
        self.kind = f"your own {' and '.join(takes)}"
        if "picture" not in takes:
            self.prompt = "Type an input, and press Enter"

    def split(self, question: str) -> list[str]:
        with users_code("words()"):
            return [str(word) for word in self._words(question)]

    def batches(self, inputs: Iterable[Input]) -> Iterator[list[Input]]:
        """Questions of one length only, so that padding which the user does not mask changes no result."""
        for _, alike in groupby(inputs, lambda pair: len(pair[1].words)):
            yield from super().batches(alike)

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        pictures = _pixels(perceptions) if "picture" in self.takes else None
        questions = [wording.text for wording in wordings] if "question" in self.takes else None
        with users_code("start()"):
            state = self._start(pictures, questions)
        check_state(state, len(wordings), "start()")
        return torch.arange(len(wordings)), state

    def step(self, state: State, n: int) -> tuple[State, Step]:
        rows, theirs = state
        with users_code(f"step(), at n = {n},"):
            result = self._step(theirs, n)
        if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[1], Mapping):
            raise InputError('step() must return (state, outputs), where outputs is a dict with "logits".')
        check_state(result[0], len(rows), "step()")
        return (rows, result[0]), check_outputs(result[1], len(rows), self.own_rule, self.answers)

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
) -> Model:
    """Your own network as a `Model`, for the app and for every function here.

    start    `start(pictures, questions)` → the state: any nest of tuples, lists and dicts of tensors,
             batch first. It gets floats [batch, 3, height, width] from 0 to 1 and a list of strings,
             each None if `takes` does not name it.
    step     `step(state, n)` → `state, outputs`, with n from 1 to `steps`. `outputs` holds `logits`
             [batch, classes], and any of `gate_logits` [batch], `word_attention` [batch, words],
             `image_attention` [batch, rows, columns] and signals of your own, each [batch].
    rule     says where to stop, and what `gate_logits` mean. By default every step runs.
    words    splits a question as your model does, to label `word_attention`.
    grid     (rows, columns), if `logits` are [batch, cells, classes]. Logits for each word need nothing.

    `wrap(adaptive)` hands an `Adaptive` the pictures, and `wrap(start, adaptive)` what `start` returns.
    """
    if isinstance(start, Adaptive):
        start, step, takes = (lambda pictures, _: pictures), start, takes or "picture"
    if isinstance(step, Adaptive):
        steps, rule = steps or step.max_steps, rule or step.rule
        start, step = _functions(start, step)
    if not callable(start) or not callable(step):
        raise InputError("wrap needs two functions, start and step, or an Adaptive.")
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise InputError("Say how many steps the model can take, as in steps=8.")
    takes = [takes] if isinstance(takes, str) else INPUTS if takes is None else takes
    if not takes or not set(takes) <= set(INPUTS):
        raise InputError(f'takes names "picture", "question" or both, not {takes!r}.')
    return WrappedModel(
        start,
        step,
        tuple(part for part in INPUTS if part in takes),
        words,
        grid,
        name=str(name),
        rule=checked_rule(rule or Fixed),
        max_steps=int(steps),
        answers=() if answers is None else answers,
    )


def _functions(first: Start, network: Adaptive) -> tuple[Start, StepFunction]:
    """An `Adaptive`'s start and step, in evaluation mode whatever mode it is left in."""

    def step(state: State, n: int) -> tuple[State, Step]:
        training = [module for module in network.modules() if module.training]
        network.eval()
        try:
            return network.step(state, n)
        finally:
            for module in training:
                module.training = True

    return (lambda pictures, questions: {"x": first(pictures, questions)}), step


def require_model(model: object) -> Model:
    """`model` itself, or a refusal that says how to make one of it."""
    if isinstance(model, Model):
        return model
    how = "adaptviz.wrap(network)" if isinstance(model, Adaptive) else "adaptviz.load or adaptviz.wrap"
    raise InputError(f"A model is needed here, not {type(model).__name__}. Make one with {how}.")
