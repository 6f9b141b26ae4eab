"""A model's results on many examples."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from adaptviz.core import evaluation_file, evaluation_table, scoring, storage
from adaptviz.core.arrays import as_tensor, whole
from adaptviz.core.evaluation_builder import EvaluationBuilder, Keep, keeps
from adaptviz.core.evaluation_replay import Stopped, oracle_stops, rounded_signals, stops_under
from adaptviz.core.evaluation_store import NAMED, Store, recorded_trace, without_heavy_parts
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting import Fixed, Rule
from adaptviz.halting.rule import checked_rule

_ABOUT_COSTS = ("cost_unit", "head_costs", "uncounted", "costs_counted")
"""The details that describe an evaluation's costs."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation:
    """Make one with `adaptviz.evaluate`, `Evaluation.from_traces` or `Evaluation.load`.

    `table` has a row an example: `question`, `image`, `answer`, `prediction`, `steps`, `max_steps`,
    `family`, `family_name`, `group`, `program_length` and `scene`; `last_guess`, the last step's own, and
    `settles`, the first step from which the guess never changes; `references`, people's answers as JSON; `id`
    and `cluster`. What the data set lacks is missing.
    """

    model: str
    rule: Rule
    max_steps: int
    """Of the example that has the most."""
    answers: list[str]
    """Where examples have lists of their own, every answer that leads at some step."""
    table: pd.DataFrame
    data: str = ""
    """What it was measured on."""
    signals: dict[str, NDArray[Any]] = field(default_factory=dict)
    """What threshold rules read, [rows of `answered`, N] each. Empty if the later steps never ran."""
    details: dict[str, Any] = field(default_factory=dict)
    """`kind` of model, `seconds` of reasoning, `warnings`, and training `curves`, where known."""
    positions: pd.DataFrame | None = None
    """A row a position: `example` (its row in `table`), `position`, `name`, `answer`, `prediction`, `steps`,
    and `headline`: whether it is part of the example's one answer."""
    costs: NDArray[np.float32] | None = None
    """[examples, 1 + N]: what is paid before step 1, then for each step with its exit head."""
    outcomes: Sequence[tuple[Rule, NDArray[np.int32]]] = ()
    """For the rule that it ran under and its variants: each stop and answer, [rows of `answered`, 2]."""
    rounded: bool = False
    """Whether confidence and entropy are kept in thousandths only."""
    store: Store | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_steps", int(self.max_steps))
        table = evaluation_table.identified(evaluation_table.typed(self.table, self.max_steps))
        object.__setattr__(self, "table", table)
        if self.positions is not None:
            columns = evaluation_table.POSITION_COLUMNS
            object.__setattr__(self, "positions", self.positions[list(columns)].astype(columns))
        if not len(self.table) or not self.table["steps"].between(1, self.max_steps).all():
            raise InputError("An evaluation needs at least one example, and steps from 1 to N for each.")
        if not self.signals:  # the later steps are unknown, so nothing can be replayed or given back
            object.__setattr__(self, "outcomes", ())
            object.__setattr__(self, "store", None)
        shapes = {signal.shape for signal in self.signals.values()} - {(len(self.answered), self.max_steps)}
        lengths = {len(outcome) for _, outcome in self.outcomes} - {len(self.answered)}
        if shapes or lengths or (self.costs is not None and len(self.costs) != len(self.table)):
            raise InputError("The table and the steps are of different examples. Take a part with `select`.")
        if "guess" in self.signals and table["settles"].isna().any():
            table = evaluation_table.with_settling(table, self.positions, self.signals["guess"], self.answers)
            object.__setattr__(self, "table", table)

    @classmethod
    def from_traces(cls, traces: Iterable[Trace], data: str = "", keep: Keep = "all") -> Self:
        """From one model's traces, which a generator may yield one at a time. Their `label` gives
        accuracy, and their `group` the families. They may differ in answers and number of steps.

        keep  "all": whole traces, which wait on disk. "logits": traces without pictures and attention.
              "signals": no traces, but what the built-in threshold rules read, exactly.
              "rounded": confidence and entropy in thousandths. "stops": only the tables.
        """
        if not isinstance(traces, Iterable):
            raise InputError(f"Give a list or generator of traces, not one {type(traces).__name__}.")
        builder, doubts = EvaluationBuilder(keep), Counter[str]()
        for trace in traces:
            builder.add(trace)
            doubts.update(trace.warnings)
            labels = set(trace.label or ()) if trace.positions else {trace.label}
            if not trace.vocabulary and labels.difference(trace.answers, [None]):
                doubts["The label is none of the answers' names, so it counts as wrong."] += 1
        warnings = [f"In {count:,} of the examples: {doubt}" for doubt, count in doubts.most_common(5)]
        return cls.from_builder(builder, data, {"warnings": warnings} if warnings else {})

    @classmethod
    def from_builder(
        cls, builder: EvaluationBuilder, data: str = "", details: dict[str, Any] | None = None
    ) -> Self:
        """From all that `builder` was given."""
        result = cls(**builder.fields(), data=str(data), details=details or {})
        return result if keeps(builder.keep, "signals") else result.keeping(builder.keep)

    @property
    def answered(self) -> pd.DataFrame:
        """A row for each answer given: `positions` if there are any, and else `table`."""
        return self.table if self.positions is None else self.positions

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """For each row of `answered`, its example's row in `table`."""
        return (
            np.arange(len(self.table))
            if self.positions is None
            else self.positions["example"].to_numpy(np.int64)
        )

    @cached_property
    def ids(self) -> "pd.Series[str]":
        """What each example is. Evaluations of the same example agree in it, and no two rows here do."""
        ids = self.table["id"]
        repeat = ids.groupby(ids).cumcount()
        return ids.where(repeat == 0, ids + "#" + repeat.astype("string"))

    @property
    def clusters(self) -> "pd.Series[str]":
        """The same for examples that share a picture or a text, which are no independent evidence."""
        return self.table["cluster"]

    @cached_property
    def scores(self) -> "pd.Series[float]":
        """Each example's marks from 0 to 1, as `scoring` says. Missing where the data set gives no answer."""
        each = (self.answered["prediction"] == self.answered["answer"]).astype("Float64")
        if self.positions is not None:
            return each.groupby(self.owners).min().set_axis(self.table.index)
        free = self.table.dropna(subset=["prediction", "references"])
        marks = list(map(scoring.score, free["prediction"].tolist(), free["references"].tolist()))
        each.update(pd.Series(marks, free.index, "Float64"))
        return each

    @property
    def scoring(self) -> str:
        """How answers were marked, as a phrase. Empty without labels."""
        if self.accuracy is None:
            return ""
        references = self.table["references"].dropna().unique()
        if self.positions is not None or not len(references):
            return "by exact match"
        if all(len(json.loads(each)) == 1 for each in references):
            return "by a match apart from case, punctuation, articles and the spelling of numbers"
        return "as in VQA, against several people's answers"

    @property
    def right(self) -> "pd.Series[bool]":
        """Missing where the data set gives no answer. With positions, all that have one must be right."""
        return self.scores >= scoring.RIGHT_FROM

    @property
    def accuracy(self) -> float | None:
        """The mean of the `scores`."""
        return float(self.scores.mean()) if self.scores.notna().any() else None

    @property
    def agreement(self) -> float | None:
        """The share whose answer at the stop is the last step's own guess. None if that step never ran."""
        agrees = self.table["prediction"] == self.table["last_guess"]
        return float(agrees.mean()) if agrees.notna().any() else None

    @property
    def position_accuracy(self) -> float | None:
        """The share of the labelled positions that is right, where `accuracy` counts whole examples."""
        right = self.answered["prediction"] == self.answered["answer"]
        return float(right.mean()) if self.positions is not None and right.notna().any() else None

    @property
    def mean_steps(self) -> float:
        return float(self.table["steps"].mean())

    @property
    def spent(self) -> NDArray[np.float64] | None:
        """Each example's cost up to its stop [examples]. Positions bear equal shares of a step."""
        if self.costs is None:
            return None
        each = self.costs.cumsum(1, np.float64)[self.owners, self.answered["steps"]]
        return np.bincount(self.owners, each) / np.bincount(self.owners)

    @property
    def mean_cost(self) -> float | None:
        spent = self.spent
        return None if spent is None else float(spent.mean())

    @property
    def named_signals(self) -> list[str]:
        """The model's own signals, which `Signal` can watch."""
        return [name.removeprefix(NAMED) for name in self.signals if name.startswith(NAMED)]

    @property
    def has_traces(self) -> bool:
        """Whether `trace` can give back its examples."""
        return self.store is not None

    def families(self) -> pd.DataFrame:
        """A row a family: `family`, `name`, `group`, `questions`, `accuracy`, `mean_steps`, `program_length`."""
        return evaluation_table.families(self.table, self.scores)

    def length_correlation(self) -> float | None:
        """Spearman's rank correlation of steps with program length."""
        ranks = self.table[["steps", "program_length"]].dropna().astype(float).rank()
        return float(np.corrcoef(ranks.T)[0, 1]) if (ranks.nunique() > 1).all() else None

    def trace(self, example: int) -> Trace:
        """The example in that row of `table`, under this evaluation's rule, read from disk."""
        example = whole("An example's row", example)
        if not -len(self.table) <= example < len(self.table):
            raise InputError(f"There is no example {example}: they run from 0 to {len(self.table) - 1}.")
        trace = recorded_trace(self, example, picture=True)
        if trace.costs is None and self.costs is not None:
            fixed, *costs = self.costs[example, : 1 + trace.max_steps]
            uncounted = [f"The cost does not count {part}." for part in self.details.get("uncounted", ())]
            trace = trace.replace(costs=costs, fixed_cost=fixed, notes=[*trace.notes, *uncounted])
        if self.details.get("oracle"):
            trace = trace.replace(rule=Fixed(), stop_at=int(self.table["steps"].iloc[example]))
        elif trace.rule != self.rule:
            trace = trace.replace(rule=self.rule, stop_at=None)
        if trace.right is False and not trace.positions and self.right.fillna(False).iloc[example]:
            return trace.replace(label=trace.answer)  # the references allow this spelling
        return trace

    def replay(self, rule: Rule) -> Self:
        """The same steps under another rule, with the stops and answers that its traces would give."""
        rule = checked_rule(rule)
        details = {key: value for key, value in self.details.items() if key != "oracle"}
        return self._stopped(stops_under(self, rule), rule=rule, details=details)

    def oracle(self) -> Self:
        """Stopping at the first step from which the answer stays right or, without labels, stays as it is."""
        return self._stopped(oracle_stops(self), details=self.details | {"oracle": True})

    def _stopped(self, stopped: Stopped, **changes: Any) -> Self:
        answered = self.answered.assign(steps=stopped.steps, prediction=stopped.predictions)
        if self.positions is None:
            return replace(self, table=answered, **changes)
        table = evaluation_table.with_stops_of(self.table, answered)
        return replace(self, table=table, positions=answered, **changes)

    def select(self, chosen: ArrayLike) -> Self:
        """The examples for which `chosen` [examples] holds. The table keeps their index."""
        chosen = np.asarray(chosen, bool) if np.isin(chosen, (0, 1)).all() else np.zeros(0, bool)
        if chosen.shape != (len(self.table),):
            raise InputError(f"select takes true or false for each of the {len(self.table):,} examples.")
        rows, positions = chosen[self.owners], self.positions
        if positions is not None:
            positions = positions[rows].assign(example=(chosen.cumsum() - 1)[self.owners[rows]])
        return replace(
            self,
            table=self.table[chosen],
            positions=positions,
            signals={name: signal[rows] for name, signal in self.signals.items()},
            outcomes=[(rule, outcome[rows]) for rule, outcome in self.outcomes],
            costs=None if self.costs is None else self.costs[chosen],
        )

    def keeping(self, keep: Keep) -> Self:
        """A smaller one, with no more than `keep` says: see `from_traces`."""
        if keeps(keep, "all"):
            return self
        if keeps(keep, "logits"):
            return replace(self, store=self.store and without_heavy_parts(self.store))
        if keeps(keep, "signals"):
            return replace(self, store=None)
        if keeps(keep, "rounded") and self.signals:
            return replace(self, store=None, signals=rounded_signals(self.signals), rounded=True)
        return replace(self, signals={})

    def with_costs(self, costs: ArrayLike, fixed: float = 0.0, unit: str = "") -> Self:
        """With each step's cost [N], and what is paid before step 1, the same for every example."""
        row = np.append(as_tensor("fixed", fixed, np.inf).numpy(), as_tensor("costs", costs, np.inf).numpy())
        if row.shape != (1 + self.max_steps,) or not (np.isfinite(row) & (row >= 0)).all():
            raise InputError(f"Costs are {self.max_steps} numbers, one for each step, and none is negative.")
        outdated = () if self.costs is None else _ABOUT_COSTS
        details = {key: value for key, value in self.details.items() if key not in outdated}
        each = np.broadcast_to(row, (len(self.table), len(row)))
        return replace(self, costs=each, details=details | ({"cost_unit": unit} if unit else {}))

    def to_json(self) -> dict[str, Any]:
        """What `adaptviz evaluate --json` prints."""
        report = {
            "model": self.model,
            "questions": len(self.table),
            "accuracy": self.accuracy,
            "scoring": self.scoring,
            "agreement": self.agreement,
            "mean_steps": self.mean_steps,
            "mean_cost": self.mean_cost,
            "seconds": self.details.get("seconds"),
            "warnings": self.details.get("warnings", []),
            "families": [evaluation_table.family_json(row) for row in self.families().itertuples()],
        }
        if self.positions is not None:
            steps = float(self.positions["steps"].mean())
            report |= {"position_accuracy": self.position_accuracy, "position_steps": steps}
        return report

    def to_bytes(self) -> bytes:
        """The content of its file."""
        evaluation_file.write(self, sink := pa.BufferOutputStream())
        return bytes(sink.getvalue().to_pybytes())

    def save(self, path: str | Path) -> None:
        """Write one Parquet file, with all that it keeps."""
        with storage.replacing(path) as partial, partial.open("wb") as sink:
            evaluation_file.write(self, sink)

    @classmethod
    def load(cls, source: storage.Source) -> Self:
        """Read an evaluation from a path, or from a file's content. Its traces are read when asked for."""
        with storage.intact("evaluation"):
            return cls(**evaluation_file.read(source))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.load, (self.to_bytes(),)  # an open file cannot go to another process

    def __repr__(self) -> str:
        accuracy = "" if self.accuracy is None else f"{self.accuracy:.2%} right, "
        return f"<Evaluation of {self.model} on {len(self.table)} examples: {accuracy}{self.mean_steps:.2f} mean steps>"

    def _repr_html_(self) -> str:
        from adaptviz.figures.report import notebook_html  # against the flow of imports, as a trace does

        return notebook_html(self)
