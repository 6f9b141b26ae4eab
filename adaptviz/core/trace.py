"""The record of one example's steps, and what a rule makes of it."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from adaptviz.core import remarks, storage, trace_file
from adaptviz.core.arrays import MOST_STEPS as MOST_STEPS
from adaptviz.core.arrays import Array, as_tensor, whole
from adaptviz.core.labels import joined
from adaptviz.core.leading import KEEP, Leading, renumbered
from adaptviz.core.trace_inputs import More, TraceInputs, recording_name
from adaptviz.core.trace_inputs import SeenObject as SeenObject
from adaptviz.core.user_code import users_code
from adaptviz.errors import InputError
from adaptviz.halting import Rule, Signal, StoredRule, measures
from adaptviz.halting.rule import GATE_MEANINGS, is_ours
from adaptviz.halting.stepping import Carry, at_steps, first_stop, position_key


@dataclass(frozen=True, eq=False)
class _Evidence:
    """All of a trace that a rule can read.

    A recording is a rule's curves, kept where a replay could not be exact: for a rule that needs classes
    which the trace has dropped, and for a user's rule, whose class may be missing where the file is opened.
    """

    logits: Tensor
    gate_logits: Tensor | None
    gate_meaning: str | None
    signals: Mapping[str, Tensor]
    key: int
    vocabulary: Leading | None
    recordings: Mapping[str, Carry]

    def objection(self, rule: Rule) -> str | None:
        """Why this rule cannot be replayed exactly, or None."""
        if rule.needs_gates and self.gate_meaning is None:
            return f"{rule.label} needs gate_logits."
        if not rule.fits(self.gate_meaning):
            return (
                f"{rule.label} would misread these gates: they mean {GATE_MEANINGS[str(self.gate_meaning)]}. "
                "Rules without a gate, such as Confidence, work on any trace."
            )
        if isinstance(rule, Signal) and rule.signal not in self.signals:
            return f"There is no signal named {rule.signal!r}. This trace has: {', '.join(self.signals) or 'none'}."
        if self.recordings and recording_name(rule) in self.recordings:
            return None
        if isinstance(rule, StoredRule):
            return f"The rule {rule.label} is not part of adaptviz. To run it, define its class before opening the file."
        if self.vocabulary and rule.needs_all_classes:
            return (
                f"{rule.label} needs all {self.vocabulary.size:,} classes, and this trace keeps only the leading "
                f"{self.logits.shape[-1]}. Make the trace from the whole logits with that rule."
            )
        return None

    def curves(self, rule: Rule) -> Carry:
        """The rule's quantities at every step, [steps, (positions), ...]."""
        curves = dict(self.recordings.get(recording_name(rule), {})) if self.recordings else {}
        curves = curves or self._replay(rule)
        going = 1.0 * ~curves["stop"]
        return {"gate": going, "p": going} | curves

    def _replay(self, rule: Rule) -> Carry:
        signals = dict(self.signals)
        if self.vocabulary:
            signals |= {
                f"exact {name}": value for name, value in self.vocabulary.measures(self.logits).items()
            }
        with torch.no_grad(), nullcontext() if is_ours(type(rule)) else users_code(f"the rule {rule.label}"):
            batch = rule.replay(
                self.logits[None],
                None if self.gate_logits is None else self.gate_logits[None],
                torch.tensor([self.key]),
                **({"signals": {name: value[None] for name, value in signals.items()}} if signals else {}),
            )
        curves = {name: curve[0] for name, curve in batch.curves.items()}
        if self.vocabulary:  # the rule saw only the leading classes, and took them for all
            curves |= {"answer": self.logits.exp(), "classes": self.vocabulary.classes}
        return curves


_REMARKS = ("warnings", "notes")
_ARGUMENTS = [
    name
    for name in (*inspect.signature(TraceInputs).parameters, *More.__annotations__)
    if name not in ("more", "keep", *_REMARKS)
]
_STEPWISE = ("logits", "gate_logits", "word_attention", "image_attention", "matches", "costs")


class Trace(TraceInputs):
    """One example's N steps. Any rule can be replayed on it, with no model at hand.

    Arrays may be tensors, NumPy arrays or lists. Only `logits` is needed.

    logits           [N, classes], or [N, positions, classes] for an answer at each token or cell
    gate_logits      [N] or [N, positions], before the sigmoid, in the meaning that `rule` gives them
    signals          more numbers by name, each [N] or [N, positions], to draw or for `Signal` to stop on
    answers          a name for each class: a list, a dictionary or a function of the class number
    label            the right answer, by name or class number; one for each position; −100 is none
    group            a kind of example
    costs            [N]: what each step costs with its exit head; `fixed_cost` is paid before step 1
    warnings, notes  doubts to show beside the answer, and neutral remarks: texts, or `Remark`s for some stops

    For an answer at each token or cell: `positions`, a name for each, or `grid` (rows, columns) with the given
    cells as `clues`; and `answer_at`, the position whose answer stands for the whole.

    For attention: `words` and `word_attention` [N, words]; `image_attention` [N, rows, columns], or
    [N, objects] with `objects`.
    """

    def _check_lengths(self) -> None:
        super()._check_lengths()
        if objection := self._evidence.objection(self.rule):
            raise InputError(objection)

    @classmethod
    def leading(
        cls,
        logits: Array | Iterable[Array],
        gate_logits: Array | None = None,
        *,
        keep: int = KEEP,
        **details: Any,
    ) -> Self:
        """A trace of a large vocabulary that keeps `keep` classes a step, and exact figures of the rest.

        `logits` may give one step's [(positions), classes] at a time. Afterwards `trace.logits` are
        the leading log-probabilities, and `trace.answers` the classes that ever led. Every stop is exact:
        a rule that needs all classes, such as DACT, is run here and cannot be chosen later.
        """
        return cls(logits, gate_logits, keep=keep, **details)

    @classmethod
    def record(
        cls, step: Callable[[Any], tuple[Any, Mapping[str, Any]]], state: Any, steps: int, **details: Any
    ) -> Self:
        """Call `state, outputs = step(state)` so many times.

        `outputs` holds one step's `logits`, any of the other arrays, and signals under their own
        names. `details` go to `Trace`.
        """
        if not 1 <= whole("steps", steps) <= MOST_STEPS:
            raise InputError(f"A trace has from 1 to {MOST_STEPS} steps, not {steps}.")
        history: dict[str, list[Tensor]] = {}
        with torch.no_grad():
            for _ in range(steps):
                match step(state):
                    case (state, {"logits": _} as outputs):
                        flat = {name: outputs[name] for name in outputs if name != "signals"}
                    case _:
                        raise InputError(
                            'step must return (state, outputs), where outputs is a dict with "logits".'
                        )
                for name, value in (flat | dict(outputs.get("signals", {}))).items():
                    if value is not None:  # copied, as it may change in place
                        history.setdefault(name, []).append(as_tensor(name, value))
        known = {name: history.pop(name) for name in _STEPWISE if name in history}
        return cls(**{**known, **details, "signals": {**history, **details.get("signals", {})}})

    def _arguments(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in _ARGUMENTS}
        return given | {"warnings": self._warnings, "notes": self._notes}

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed. `trace.replace(rule=...)` replays another rule."""
        arguments, rule = self._arguments(), changes.get("rule")
        if "logits" in changes:
            arguments["vocabulary"] = None
        if changes.keys() & {"logits", "gate_logits", "signals"} or (self.rule.random and "key" in changes):
            arguments["recordings"] = {}
        elif isinstance(rule, Rule) and not is_ours(type(rule)) and not self.vocabulary:
            # The user's class may have been edited since its curves were recorded.
            arguments["recordings"] = {k: v for k, v in self.recordings.items() if k != recording_name(rule)}
        if rule and "gate_logits" in changes:
            arguments["gate_meaning"] = None
        if "answers" in changes and self.label is not None:  # the label keeps its class
            number = {name: i for i, name in enumerate(self.answers)}
            labels = [number.get(name, name) for name in (self.label if self.positions else [self.label])]
            arguments["label"] = labels
        for name in changes.keys() & _REMARKS:
            if any(isinstance(remark, remarks.Remark) for remark in arguments[name]):
                given = remarks.read_remarks(changes[name])
                changes[name] = remarks.rewritten(arguments[name], given, self._stop)
        return type(self)(**arguments | changes)

    def accepts(self, rule: Rule) -> bool:
        """Whether `replace(rule=rule)` would work."""
        return self._evidence.objection(rule) is None

    def at(self, position: int) -> Self:
        """One position, counted from 0, as a trace of its own that stops where that position does."""
        i = self._position(position)

        def part(values: Tensor) -> Tensor:
            return values if values.ndim == 1 else values[:, i]

        gates, answers, vocabulary = self.gate_logits, self.answers, self.vocabulary
        recordings = {
            name: {curve: values[:, i] for curve, values in curves.items()}
            for name, curves in (self.recordings | {recording_name(self.rule): self.curves}).items()
        }
        if vocabulary:
            vocabulary = Leading(
                vocabulary.size, **{name: part(v) for name, v in vocabulary.tensors().items()}
            )
            used, vocabulary, recordings = renumbered(vocabulary, recordings)
            answers = [answers[number] for number in used.tolist()]
        own_coins = gates is not None and gates.ndim == 2
        changes: dict[str, Any] = {
            **dict.fromkeys(("positions", "grid", "clues", "answer_at")),
            "logits": self.logits[:, i],
            "gate_logits": None if gates is None else part(gates),
            "signals": {name: part(values) for name, values in self.signals.items()},
            "label": self.label and self.label[i],
            "key": int(position_key(torch.tensor(self.key), torch.tensor(i))) if own_coins else self.key,
            "answers": answers,
            "vocabulary": vocabulary,
            "recordings": recordings,
        }
        return type(self)(**self._arguments() | changes)

    @cached_property
    def _evidence(self) -> _Evidence:
        return _Evidence(
            self.logits,
            self.gate_logits,
            self.gate_meaning,
            self.signals,
            self.key,
            self.vocabulary,
            self.recordings,
        )

    @property
    def max_steps(self) -> int:
        """N, the number of steps recorded."""
        return len(self.logits)

    @cached_property
    def curves(self) -> dict[str, Tensor]:
        """The rule's quantities at every step, [N, (positions), ...]: `answer`, `gate`, `p`, `stop` and its own."""
        return self._evidence.curves(self.rule)

    @cached_property
    def measures(self) -> dict[str, Tensor]:
        """Each step's `guess`, `confidence`, `entropy`, `margin`, `kl` and `patience`, [N, (positions)]."""
        if self.vocabulary:
            return self.vocabulary.measures(self.logits)
        return {name: values[0] for name, values in measures(self.logits[None]).items()}

    @property
    def rest(self) -> Tensor:
        """[N, (positions)]: the probability of the classes that were not kept."""
        return self.vocabulary.rest if self.vocabulary else torch.zeros(self.logits.shape[:-1])

    def leaders(self, k: int = 1, *, own: bool = False) -> tuple[Tensor, Tensor]:
        """The k leading answers as indices into `answers`, and their probabilities: [N, (positions), k] each.

        They are of the answer so far, or with `own` of each step's own guess.
        """
        if self.vocabulary:
            classes = self.vocabulary.classes if own else self.curves["classes"]
            return classes[..., :k].long(), (self.logits.exp() if own else self.curves["answer"])[..., :k]
        chances = self.logits.softmax(-1) if own else self.curves["answer"]
        # Both leave tied classes in their order, as `topk` does not, so all agree on the answer.
        ranked = (
            chances.max(-1, keepdim=True) if k == 1 else chances.sort(stable=True, dim=-1, descending=True)
        )
        return ranked.indices[..., :k], ranked.values[..., :k]

    @cached_property
    def _stops(self) -> Tensor:
        """[(positions)]"""
        stops = first_stop(self.curves["stop"][None])[0]
        return stops if self.stop_at is None else torch.full_like(stops, self.stop_at)

    def _at_stop(self, values: Tensor) -> Tensor:
        """Of `values` [N, (positions), k], those at each stop: [positions or 1, k]."""
        return at_steps(values[None], self._stops[None]).reshape(-1, values.shape[-1])

    @cached_property
    def _verdicts(self) -> tuple[list[str], list[float]]:
        classes, chances = (self._at_stop(values)[:, 0].tolist() for values in self.leaders())
        return [self.answers[i] for i in classes], chances

    @property
    def steps(self) -> int:
        """Where it stopped, from 1. With positions, the last of their stops."""
        return int(self._stops.max())

    @property
    def position_steps(self) -> list[int]:
        """Where each position stopped, from 1."""
        return self._stops.tolist() if self.positions else []

    @property
    def position_answers(self) -> list[str]:
        """Each position's answer where it stopped."""
        return list(self._verdicts[0]) if self.positions else []

    @property
    def position_confidence(self) -> list[float]:
        """The probability of each position's answer."""
        return list(self._verdicts[1]) if self.positions else []

    @property
    def answer(self) -> str:
        """With positions, that of `answer_at`, or else all of theirs as one text."""
        answers = self._verdicts[0]
        return joined(answers) if self.answer_at is None else answers[self.answer_at]

    @property
    def confidence(self) -> float:
        """The answer's probability. For all positions together, that of the least sure."""
        chances = self._verdicts[1]
        return min(chances) if self.answer_at is None else chances[self.answer_at]

    @property
    def probabilities(self) -> dict[str, float]:
        """As they stand where it stopped. Of a large vocabulary, only the leading ones."""
        if self.positions and self.answer_at is None:
            return {self.answer: self.confidence}
        row, answers = self.answer_at or 0, self.answers
        if self.vocabulary:
            answers = [answers[i] for i in self._at_stop(self.curves["classes"])[row].tolist()]
        return dict(zip(answers, self._at_stop(self.curves["answer"])[row].tolist(), strict=True))

    @property
    def _marks(self) -> list[bool]:
        """For each answer that has a label, whether it is that."""
        labels = self.label if isinstance(self.label, list) else [self.label]
        return [a == b for a, b in zip(self._verdicts[0], labels, strict=False) if b is not None]

    @property
    def right(self) -> bool | None:
        """Whether the answer is the label, at every position that has one. None without labels."""
        return all(self._marks) if self._marks else None

    @property
    def _stop(self) -> remarks.Stop:
        return remarks.Stop(self.steps, self.answer, self.confidence, self._marks.count(False))

    @cached_property
    def warnings(self) -> list[str]:
        """The doubts that hold where it stopped."""
        return remarks.shown(self._warnings, self._stop) if self._warnings else []

    @cached_property
    def notes(self) -> list[str]:
        """The neutral remarks that hold where it stopped."""
        return remarks.shown(self._notes, self._stop) if self._notes else []

    @property
    def cost(self) -> float | None:
        """What it paid up to the stop, if `costs` are known. Each position pays its share of a step."""
        if self.costs is None:
            return None
        return self.fixed_cost + float(self.costs.double().cumsum(0)[self._stops - 1].mean())

    def to_json(self) -> dict[str, Any]:
        """What `adaptviz ask --json` prints."""
        return _report(self)

    def to_parts(self, *, heavy: bool = True) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """Its file's header and tensors. Without `heavy`, picture, objects and attention are left out."""
        arguments = {k: v for k, v in self._arguments().items() if heavy or k not in trace_file.HEAVY}
        if not is_ours(type(self.rule)) and not isinstance(self.rule, StoredRule):
            curves = self.curves  # first, as running may change a plain rule's attributes
            arguments["recordings"] = self.recordings | {recording_name(self.rule): curves}
        return trace_file.to_parts(arguments)

    @classmethod
    def from_parts(cls, header: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        """The trace that `to_parts` took apart."""
        with storage.intact("trace"):
            trace = cls(**trace_file.from_parts(header, tensors))
            _ = (
                trace.probabilities,
                trace.warnings,
                trace.notes,
            )  # replays the rule, whose arguments may be damaged too
            return trace

    def to_bytes(self) -> bytes:
        """The content of its file."""
        return storage.pack("trace", *self.to_parts())

    def save(self, path: str | Path) -> None:
        """Write it as one safetensors file."""
        storage.write_bytes(path, self.to_bytes())

    @classmethod
    def load(cls, source: storage.Source) -> Self:
        """Read a trace from a path, or from a file's content."""
        return cls.from_parts(*storage.unpack("trace", source))

    def __repr__(self) -> str:
        return f"<Trace of {self.model}: {self.answer!r} after {self.steps} of {self.max_steps} steps>"

    def _repr_html_(self) -> str:
        from adaptviz.figures.viewer import notebook_html  # the one import against the flow

        return notebook_html(self)


def _report(trace: Trace) -> dict[str, Any]:
    """docs/formats.md has the keys. Positions, signals and costs appear only where there are any."""
    report = {
        "model": trace.model,
        "words": trace.words,
        "answer": trace.answer,
        "probabilities": trace.probabilities,
        "steps": trace.steps,
        "warnings": trace.warnings,
        "notes": trace.notes,
        "objects": [
            o.attributes | {"center": list(o.center), "confidence": o.confidence} for o in trace.objects
        ],
        "trace": _step_reports(trace),
    }
    if trace.positions:
        columns = {
            "name": trace.positions,
            "answer": trace.position_answers,
            "steps": trace.position_steps,
            "confidence": trace.position_confidence,
        }
        report["positions"] = _rows(columns)
    if trace.costs is not None:
        report["cost"] = trace.cost
    return report


def _step_reports(trace: Trace) -> list[dict[str, Any]]:
    columns = {
        "gate": trace.curves["p" if trace.gate_logits is None else "gate"].tolist(),
        "p": trace.curves["p"].tolist(),
    }
    for name in ("word_attention", "image_attention"):
        attention = getattr(trace, name)
        columns[name] = [[]] * trace.max_steps if attention is None else attention.flatten(1).tolist()
    if trace.signals:
        columns["signals"] = _rows({name: values.tolist() for name, values in trace.signals.items()})
    return _rows(columns)


def _rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
