"""Gathering an evaluation an example or a batch at a time, in memory that does not grow with its pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from adaptviz.core import scoring
from adaptviz.core.arrays import check_decided
from adaptviz.core.evaluation_replay import by_answer, rounded_signals
from adaptviz.core.evaluation_store import GATE, NAMED, NO_PICTURE, Spool
from adaptviz.core.evaluation_table import COLUMNS, example_row, position_rows
from adaptviz.core.labels import answer_names
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting import Halting, Rule, measures


@dataclass
class Part:
    """What is known of one example or batch. Arrays have a row an answer, but for `costs`, which has one an example."""

    signals: dict[str, NDArray[Any]] = field(default_factory=dict)
    outcomes: list[NDArray[np.int32]] = field(default_factory=list)
    positions: dict[str, Any] | None = None
    costs: NDArray[np.float32] | None = None


def joined_parts(
    parts: Sequence[Part], order: NDArray[np.int64], steps: int, rules: Sequence[Rule]
) -> dict[str, Any]:
    """An Evaluation's `positions`, `signals`, `outcomes` and `costs`, with the examples in `order`.

    A signal or a cost that some examples lack is left out.
    """
    positions, rows = None, order
    if tables := [part.positions for part in parts if part.positions]:
        positions = pd.DataFrame(
            {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        )
        positions["example"] = np.repeat(np.argsort(order), [len(table["steps"]) for table in tables])
        rows = positions["example"].to_numpy().argsort(kind="stable")
        positions = positions.iloc[rows].reset_index(drop=True)
    shared = [name for name in parts[0].signals if all(name in part.signals for part in parts)]
    outcomes = zip(*(part.outcomes for part in parts), strict=False)
    costs = [part.costs for part in parts if part.costs is not None]
    return {
        "positions": positions,
        "signals": {
            name: _stacked([part.signals[name] for part in parts], steps, "edge")[rows] for name in shared
        },
        "outcomes": [
            (rule, np.concatenate(arrays)[rows]) for rule, arrays in zip(rules, outcomes, strict=False)
        ],
        "costs": _stacked(costs, 1 + steps, "constant")[order] if len(costs) == len(order) else None,
    }


def _stacked(arrays: list[NDArray[Any]], width: int, padding: Literal["edge", "constant"]) -> NDArray[Any]:
    """One under the other, where the shorter are padded."""
    return np.concatenate(
        [a if a.shape[1] == width else np.pad(a, ((0, 0), (0, width - a.shape[1])), padding) for a in arrays]
    )


Keep = Literal["stops", "rounded", "signals", "logits", "all"]
Row = Mapping[str, Any]
_WAITING_LOGITS = 1_000_000


def keeps(keep: Keep, level: Keep) -> bool:
    """Whether `keep` holds all that `level` does."""
    levels = get_args(Keep)
    if keep not in levels:
        raise InputError(f"keep is one of {', '.join(map(repr, levels))}, not {keep!r}.")
    return levels.index(keep) >= levels.index(level)


class _Waiting(NamedTuple):
    part: Part
    logits: Tensor
    gates: Tensor | None
    key: int
    answers: Sequence[str]


class EvaluationBuilder:
    """Takes the examples of one model under one rule. `Evaluation.from_builder` finishes it.

    A `row` gives columns of the table, such as `image`, `family` or `scene`. A `place` is the example's
    row in the table, for examples that are not run in order. A row's `references` is a list of texts.
    """

    def __init__(self, keep: Keep = "all") -> None:
        self.keep = keep
        self._spool = Spool() if keeps(keep, "logits") else None
        self._model, self._rules = "", list[Rule]()
        self._codes: dict[str, int] = {}
        self._columns: dict[str, list[Any]] = {name: [] for name in COLUMNS}
        self._places: list[int] = []
        self._parts: list[Part] = []
        self._waiting: list[_Waiting] = []
        self._slots: list[tuple[int, int]] = []

    def add(self, trace: Trace, row: Row | None = None, place: int | None = None) -> None:
        """One example, from its trace."""
        if not isinstance(trace, Trace):
            raise InputError(
                f"Example {len(self._places) + 1} is a {type(trace).__name__}, where a Trace is needed."
            )
        self._begin(trace.model, trace.rule, trace.answers)
        self._add_rows([example_row(trace) | dict(row or {})], None if place is None else [place])
        part = Part(positions=position_rows(trace) if trace.positions else None)
        if self._parts and (part.positions is None) != (self._parts[0].positions is None):
            raise InputError(
                f"Example {len(self._places)} differs from the first: either all have positions, or none."
            )
        if trace.costs is not None:
            part.costs = np.append(trace.fixed_cost, trace.costs.numpy()).astype(np.float32)[None]
        if keeps(self.keep, "rounded"):
            self._measure(trace, part)
        self._parts.append(part)
        if self._spool:
            self._slots.append(self._spool.add_trace(trace, heavy=keeps(self.keep, "all")))

    def add_batch(
        self,
        rows: Sequence[Row],
        outputs: Mapping[str, Tensor],
        *,
        model: str,
        rule: Rule,
        answers: Sequence[str],
        keys: Tensor,
        places: Sequence[int] | None = None,
    ) -> None:
        """Examples of one answer each, with no `Trace` made. Attention is not kept.

        outputs  `logits` [batch, N, classes], and any `gate_logits` and named signals [batch, N]
        keys     [batch]: seeds each example's draws
        """
        answers = answer_names(answers)
        self._begin(model, rule, answers)
        logits = outputs["logits"].float().cpu()
        check_decided(logits)
        curves = {name: value.float().cpu() for name, value in outputs.items() if value.ndim == 2}
        gates = curves.pop("gate_logits", None)
        gates = gates if rule.needs_gates else None
        verdicts = [each.replay(logits, gates, keys, signals=curves) for each in self._rules]
        steps, guesses = _decided(verdicts[0])
        self._add_rows(
            [
                {**row, "steps": n, "max_steps": logits.shape[1], "prediction": answers[guess]}
                for row, n, guess in zip(rows, steps, guesses, strict=True)
            ],
            places,
        )
        part = Part()
        if keeps(self.keep, "rounded"):
            signals = _gathered(measures(logits), gates, curves)
            part.signals = self._kept({name: signal.numpy() for name, signal in signals.items()}, answers)
            part.outcomes = [self._outcome(*_decided(verdict), answers) for verdict in verdicts]
        self._parts.append(part)
        if self._spool:
            classes = torch.from_numpy(self._coded(np.arange(len(answers)), answers))
            arrays = {"logits": logits, "classes": classes.expand(len(keys), -1), "key": keys[:, None]}
            self._slots += [
                (slot, NO_PICTURE) for slot in self._spool.add_arrays(_gathered(arrays, gates, curves))
            ]

    def add_stopped(
        self,
        rows: Sequence[Row],
        *,
        model: str,
        rule: Rule,
        max_steps: int,
        answers: Sequence[str] = (),
        places: Sequence[int] | None = None,
        positions: dict[str, Any] | None = None,
    ) -> None:
        """Examples that really stopped, so that only each row's `steps` and `prediction` are known.

        One example alone may come with its rows of the table of `positions`.
        """
        self._begin(model, rule, answers)
        self._add_rows([{"max_steps": max_steps, **row} for row in rows], places)
        self._parts.append(Part(positions=positions))

    def _begin(self, model: str, rule: Rule, answers: Sequence[str]) -> None:
        if not self._rules:
            self._model, self._rules = model, [rule, *(v for v in rule.variants().values() if v != rule)]
            self._codes = {answer: code for code, answer in enumerate(dict.fromkeys(answers))}
        if rule != self._rules[0]:
            raise InputError(
                f"An evaluation has one rule, but example {len(self._places) + 1} has {rule} and the first {self._rules[0]}."
            )

    def _add_rows(self, rows: Sequence[Row], places: Sequence[int] | None) -> None:
        self._places += (
            range(len(self._places), len(self._places) + len(rows)) if places is None else list(places)
        )
        for name, column in self._columns.items():
            values = (row.get(name) for row in rows)
            column += (scoring.stored(v) if v else None for v in values) if name == "references" else values

    def _coded(self, classes: NDArray[Any], answers: Sequence[str]) -> NDArray[np.int32]:
        """Places in one example's `answers`, as places in the evaluation's."""
        used, where = np.unique(classes, return_inverse=True)
        return np.array([self._codes.setdefault(answers[c], len(self._codes)) for c in used], np.int32)[where]

    def _outcome(self, steps: Any, classes: Any, answers: Sequence[str]) -> NDArray[np.int32]:
        return np.stack([steps, self._coded(classes, answers)], 1).astype(np.int32)

    def _kept(self, signals: dict[str, NDArray[Any]], answers: Sequence[str]) -> dict[str, NDArray[Any]]:
        # Copies, so that no view holds on to a trace's larger arrays.
        own: dict[str, NDArray[Any]] = {name: np.array(s, np.float32) for name, s in signals.items()}
        own["guess"] = self._coded(signals["guess"], answers)
        return own if keeps(self.keep, "signals") else rounded_signals(own)

    def _measure(self, trace: Trace, part: Part) -> None:
        """Fill in a trace's signals and outcomes. A plain trace waits for others: a batch takes hardly longer."""
        waits = not trace.positions and not trace.vocabulary
        for each in (
            [trace] if waits else [trace, *(trace.replace(rule=r, stop_at=None) for r in self._rules[1:])]
        ):
            names = each.position_answers or [each.answer]
            part.outcomes.append(
                self._outcome(each.position_steps or [each.steps], np.arange(len(names)), names)
            )
        own = _gathered({} if waits else trace.measures, trace.gate_logits, trace.signals)
        shape = len(trace.positions) or 1, trace.max_steps
        part.signals = {
            name: np.broadcast_to(by_answer(curve.numpy(), shape[1]), shape) for name, curve in own.items()
        }
        if not waits:
            part.signals = self._kept(part.signals, trace.answers)
            return
        self._waiting.append(_Waiting(part, trace.logits, trace.gate_logits, trace.key, trace.answers))
        if len(self._waiting) * trace.logits.numel() > _WAITING_LOGITS or len(self._waiting) == 256:
            self._measure_waiting()

    def _measure_waiting(self) -> None:
        for shape in dict.fromkeys(each.logits.shape for each in self._waiting):
            batch = [each for each in self._waiting if each.logits.shape == shape]
            logits, keys = (
                torch.stack([each.logits for each in batch]),
                torch.tensor([each.key for each in batch]),
            )
            gates = [each.gates for each in batch if each.gates is not None]
            signals = {name: signal.numpy() for name, signal in measures(logits).items()}
            variants = [
                _decided(rule.replay(logits, torch.stack(gates) if gates else None, keys))
                for rule in self._rules[1:]
            ]
            for i, (part, *_, answers) in enumerate(batch):
                part.signals = self._kept(
                    {name: s[i : i + 1] for name, s in signals.items()} | part.signals, answers
                )
                part.outcomes += [
                    self._outcome(steps[i : i + 1], classes[i : i + 1], answers)
                    for steps, classes in variants
                ]
        self._waiting.clear()

    def fields(self) -> dict[str, Any]:
        """The fields of the Evaluation, with every example in its place."""
        if not self._places:
            raise InputError("An evaluation needs at least one example.")
        self._measure_waiting()
        order = np.argsort(self._places, kind="stable")
        table = pd.DataFrame(self._columns, dtype=object).iloc[order].reset_index(drop=True)
        store = self._spool if len(self._slots) == len(table) else None
        if store:
            store.slots = np.array(self._slots)[order]
        steps = int(table["max_steps"].max())
        return joined_parts(self._parts, order, steps, self._rules) | {
            "model": self._model,
            "rule": self._rules[0],
            "max_steps": steps,
            "answers": list(self._codes),
            "table": table,
            "rounded": not keeps(self.keep, "signals"),
            "store": store,
        }


def _decided(verdict: Halting) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each example's stop, and its class there."""
    return verdict.steps.numpy(), verdict.probabilities.argmax(-1).numpy()


def _gathered(
    arrays: Mapping[str, Tensor], gates: Tensor | None, named: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    """`arrays` with the gate and the model's own signals, under names that cannot collide."""
    gate = {} if gates is None else {GATE: gates}
    return {**arrays, **gate, **{NAMED + name: signal for name, signal in named.items()}}
