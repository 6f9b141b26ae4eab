"""How a model's halting changed over training, and the file that holds it.

While training goes on, later records are appended to the file, each as a small file of the same format.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import Tensor

from adaptviz.core import storage
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting import IGNORED, Rule, rule_from_json, rule_to_json

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation
    from adaptviz.core.evaluation_builder import EvaluationBuilder

KIND = "training run"
GATE_QUANTILES = (0.1, 0.5, 0.9)
UNLABELLED = -1
_OUTCOMES = {1: "right", 0: "wrong", UNLABELLED: "not labelled"}
_STACKED = ("updates", "steps", "right", "step_accuracy", "gates")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrainingRun:
    """One fixed set of examples, the probe, as the model answered it at intervals. `TrainingLogger` makes it.

    A record is one such moment. The first axis of every tensor counts the records.
    """

    model: str
    rule: Rule
    data: str = ""
    """What the probe is."""
    groups: list[str]
    """The heatmap's rows."""
    group_of: Tensor
    """[examples]: an index into `groups`"""
    updates: Tensor
    """[records]: how many updates had been made, rising"""
    steps: Tensor
    """[records, examples, positions]: where each stopped. A single answer is one position."""
    right: Tensor
    """[records, examples]: 1, 0, or −1 without a label"""
    step_accuracy: Tensor
    """[records, N]: the accuracy of each step's own guess; NaN without labels"""
    gates: Tensor
    """[records, N, 3]: the 10th, 50th and 90th percentile of the gate, after its sigmoid; NaN without gates"""
    terms: dict[str, Tensor]
    """[records] each: the loss terms and whatever else was logged; NaN where one was not"""
    outputs: dict[str, Tensor] = field(default_factory=dict)
    """[examples, ...] each, at the last record: `logits`, `labels`, and any gates or signal. Empty if not kept."""
    path: Path | None = None
    """The file that it was read from, which may have grown since."""

    def __post_init__(self) -> None:
        records, examples, last = len(self.updates), len(self.group_of), self.max_steps
        shapes = [self.steps.shape[:2], self.right.shape, self.gates.shape, self.step_accuracy.shape]
        wanted = [(records, examples), (records, examples), (records, last, 3), (records, last)]
        if (
            shapes != wanted
            or self.steps.ndim != 3
            or not self.steps.numel()
            or any(part.is_floating_point() for part in (self.steps, self.updates, self.group_of))
            or not all(isinstance(text, str) for text in (self.model, self.data, *self.groups))
            or any(values.shape != (records,) for values in self.terms.values())
            or any(values.shape[:1] != (examples,) for values in self.outputs.values())
            or not 1 <= self.steps.min() <= self.steps.max() <= last
            or self.group_of.unique().tolist() != list(range(len(self.groups)))
            or (self.updates.diff() <= 0).any()
        ):
            raise InputError("This training run is damaged: its parts do not fit each other.")

    @property
    def max_steps(self) -> int:
        return self.step_accuracy.shape[1]

    @property
    def accuracy(self) -> Tensor:
        """[records], at the rule's stop. NaN without labels."""
        return (self.right == 1).sum(1) / (self.right != UNLABELLED).sum(1)

    @property
    def mean_steps(self) -> Tensor:
        """[records]"""
        return self.steps.float().mean((1, 2))

    def stops(self) -> Tensor:
        """[records, groups, N]: the share of each group that stops at each step."""
        cells = (self.group_of[:, None].long() * self.max_steps + self.steps - 1).flatten(1)
        counts = torch.zeros(len(cells), len(self.groups) * self.max_steps)
        counts = counts.scatter_add_(1, cells, torch.ones(cells.shape)).view(len(cells), -1, self.max_steps)
        return counts / counts.sum(2, keepdim=True)

    def group_steps(self) -> Tensor:
        """[records, groups]: each group's mean steps."""
        return self.stops() @ torch.arange(1.0, self.max_steps + 1)

    def only(self, records: Sequence[int] | Tensor) -> Self:
        """With these records alone."""
        stacked: dict[str, Any] = {name: getattr(self, name)[records] for name in _STACKED}
        terms = {name: values[records] for name, values in self.terms.items()}
        outputs = self.outputs if self.updates[-1] in stacked["updates"] else {}
        return replace(self, **stacked, terms=terms, outputs=outputs)

    def thinned(self, most: int) -> Self:
        """With at most so many records, evenly spaced from the first to the last."""
        count = len(self.updates)
        return self if count <= most else self.only(torch.linspace(0, count - 1, most).round().long())

    def record_at(self, update: int) -> int:
        """The last record made by this update, or else the first."""
        return max(0, int((self.updates <= update).sum()) - 1)

    def followed_by(self, later: Self, *more: Self) -> Self:
        """Its records from before `later` began, then those of `later`, and of any `more` after that."""
        runs, keep = [self, later, *more], self.updates < later.updates[0]

        def joined(first: Tensor, *rest: Tensor) -> Tensor:
            return torch.cat([first[keep], *rest])

        def term(run: "TrainingRun", name: str) -> Tensor:
            return run.terms.get(name, torch.full([len(run.updates)], torch.nan))

        stacked: dict[str, Any] = {name: joined(*(getattr(run, name) for run in runs)) for name in _STACKED}
        names = dict.fromkeys(name for run in runs for name in run.terms)
        terms = {name: joined(*(term(run, name) for run in runs)) for name in names}
        return replace(runs[-1], **stacked, terms=terms)

    def evaluation(self) -> "Evaluation":
        """The probe at the last record, with its groups as families. Without `outputs`, it has only the stops."""
        from adaptviz.core.evaluation import Evaluation  # pandas, which the logger does without
        from adaptviz.core.evaluation_builder import EvaluationBuilder

        builder = EvaluationBuilder("all" if self.outputs else "stops")
        rows = [
            {"id": f"{self.data} {example}", "family": self.groups[group], "family_name": self.groups[group]}
            for example, group in enumerate(self.group_of.tolist())
        ]
        if self.outputs:
            with storage.intact(KIND):
                self._add_outputs(builder, rows)
        else:
            stops, outcomes = self.steps[-1].amax(1).tolist(), self.right[-1].tolist()
            stopped = [
                row
                | {
                    "steps": steps,
                    "prediction": _OUTCOMES[right],
                    "answer": None if right == UNLABELLED else "right",
                }
                for row, steps, right in zip(rows, stops, outcomes, strict=True)
            ]
            builder.add_stopped(stopped, model=self.model, rule=self.rule, max_steps=self.max_steps)
        return Evaluation.from_builder(builder, self.data)

    def _add_outputs(self, builder: "EvaluationBuilder", rows: list[dict[str, str]]) -> None:
        outputs = dict(self.outputs)
        labels = outputs.pop("labels")
        if labels.ndim == 1:  # all at once, which is far quicker than a trace for each
            answers = [str(number) for number in range(outputs["logits"].shape[-1])]
            labelled = [
                row | {"answer": None if label == IGNORED else answers[label]}
                for row, label in zip(rows, labels.tolist(), strict=True)
            ]
            keys = torch.arange(len(rows))
            builder.add_batch(labelled, outputs, model=self.model, rule=self.rule, answers=answers, keys=keys)
            return
        for example, row in enumerate(rows):
            own = {name: values[example] for name, values in outputs.items()}
            label = None if (labels[example] == IGNORED).all() else labels[example].tolist()
            logits, gates = own.pop("logits"), own.pop("gate_logits", None)
            builder.add(
                Trace(logits, gates, rule=self.rule, model=self.model, label=label, signals=own, key=example),
                row,
            )

    def to_bytes(self) -> bytes:
        """The content of its file."""
        header = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "path"}
        tensors = {name: header.pop(name) for name in (*_STACKED, "group_of")}
        tensors |= {f"term/{name}": values for name, values in self.terms.items()}
        tensors |= {f"output/{name}": values for name, values in header.pop("outputs").items()}
        return storage.pack(
            KIND, header | {"rule": rule_to_json(self.rule), "terms": list(self.terms)}, tensors
        )

    def save(self, path: str | Path) -> None:
        """Write it as one safetensors file."""
        storage.write_bytes(path, self.to_bytes())

    def append_to(self, path: Path) -> None:
        """Add its records to a file of earlier ones, without writing those again."""
        try:
            with path.open("ab") as file:
                file.write(replace(self, outputs={}).to_bytes())
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error

    @classmethod
    def load(cls, source: storage.Source) -> Self:
        """Read a run from a path, or from a file's content. A record that is only half written is left out."""
        content = storage.read_bytes(source)
        with storage.intact(KIND):
            first, *later = map(cls._from_part, list(_whole_parts(content)) or [content])
            return replace(
                first.followed_by(*later) if later else first,
                path=None if isinstance(source, bytes) else Path(source),
            )

    @classmethod
    def _from_part(cls, content: bytes) -> Self:
        header, tensors = storage.unpack(KIND, content)
        terms = {name: tensors.pop(f"term/{name}") for name in header["terms"]}
        outputs = {
            key.removeprefix("output/"): tensors.pop(key)
            for key in list(tensors)
            if key.startswith("output/")
        }
        return cls(
            **{
                **header,
                **tensors,
                "rule": rule_from_json(header["rule"]),
                "terms": terms,
                "outputs": outputs,
            }
        )

    def __repr__(self) -> str:
        return f"<Training run of {self.model}: {len(self.updates)} records over {int(self.updates[-1])} updates>"

    def _repr_html_(self) -> str:
        from adaptviz.figures.report import notebook_html  # against the flow of imports, as a trace does

        return notebook_html(self)


def _whole_parts(content: bytes) -> Iterator[bytes]:
    """The safetensors files that stand one after another in `content`, up to the first that is not whole."""
    start = 0
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        while start < len(content):
            data = start + 8 + int.from_bytes(content[start : start + 8], "little")
            entries = json.loads(content[start + 8 : data])
            end = data + max(
                entry["data_offsets"][1] for key, entry in entries.items() if key != "__metadata__"
            )
            if not start < end <= len(content):
                return
            yield content[start:end]
            start = end
