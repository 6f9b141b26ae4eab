"""A model's results on many examples, and their file format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray
from torch import Tensor

from adaptviz.core import storage
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting import DACT, Confidence, Entropy, Patience, Rule, rule_from_json, rule_to_json
from adaptviz.halting.stepping import first_stop
from adaptviz.halting.thresholds import Threshold, oracle_steps

MOST_CELLS = 50_000_000
"""Examples times steps."""
_COLUMNS = {
    "question": "string",
    "image": "string",
    "answer": "string",
    "family": "string",
    "family_name": "string",
    "group": "string",
    "program_length": "Int16",
    "scene": "category",  # long, and shared by many questions
    "prediction": "string",
    "steps": "int16",
}
Signals = dict[str, NDArray[np.int16]]


def wilson(right: int, count: int) -> tuple[float, float]:
    """The 95% Wilson interval of a share."""
    z, share = 1.96, right / count
    middle, half = (
        share + z * z / (2 * count),
        z * math.sqrt(share * (1 - share) / count + z * z / (4 * count**2)),
    )
    return (middle - half) / (1 + z * z / count), (middle + half) / (1 + z * z / count)


def step_signals(logits: Tensor, gates: Tensor | None, rule: Rule) -> Signals:
    """What replaying other rules needs of logits [batch, N, classes], in a small part of the space.

    Confidence and entropy are kept in thousandths, rounded so that a threshold in thousandths
    fires exactly where it does on the logits.
    """
    watched = {r.name: r.replay(logits).curves["signal"] for r in (Confidence(), Entropy(), Patience())}
    signals = {
        "guess": logits.argmax(-1),
        "confidence": (1000 * watched["confidence"].double()).floor(),
        "entropy": (1000 * watched["entropy"].double()).ceil(),
        "patience": watched["patience"],
    }
    if isinstance(rule, DACT):
        signals |= {
            bound: replace(rule, bound=bound).replay(logits, gates).curves["stop"]
            for bound in ("published", "tight")
        }
    return {
        name: signal.numpy().astype(np.int32 if name == "guess" else np.int16)
        for name, signal in signals.items()
    }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation:
    """`table` has a row an example: `question`, `image`, `answer`, `prediction`, `steps`, `family`,
    `family_name`, `group` and `program_length`. What the data set lacks is missing there.
    """

    model: str
    rule: Rule
    max_steps: int
    answers: list[str]
    table: pd.DataFrame
    data: str = ""
    """What it was measured on."""
    signals: Signals = field(default_factory=dict)
    """[examples, N] each. Empty if the run stopped early and so never saw the later steps."""
    details: dict[str, Any] = field(default_factory=dict)
    """`kind` of model, `seconds` of reasoning, `warnings`, and training `curves`, where known."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", self.table.reindex(columns=list(_COLUMNS)).astype(_COLUMNS))
        shapes = {signal.shape for signal in self.signals.values()} - {(len(self.table), self.max_steps)}
        if shapes or not len(self.table) or not self.table["steps"].between(1, self.max_steps).all():
            raise InputError("An evaluation needs at least one example, and steps from 1 to N for each.")

    @classmethod
    def from_traces(cls, traces: Sequence[Trace], data: str = "") -> Self:
        """From one model's traces. Their `label` gives accuracy, and their `group` the families."""
        if not traces or any(
            (t.answers, len(t.logits), t.rule) != (traces[0].answers, len(traces[0].logits), traces[0].rule)
            for t in traces
        ):
            raise InputError(
                "An evaluation needs at least one trace, all with the same answers, steps and rule."
            )
        first = traces[0]
        gates = (
            torch.stack([t.gate_logits for t in traces if t.gate_logits is not None])
            if first.rule.needs_gates
            else None
        )
        rows = [
            {
                "question": t.question,
                "answer": t.label,
                "family": t.group,
                "prediction": t.answer,
                "steps": t.steps,
            }
            for t in traces
        ]
        signals = step_signals(torch.stack([t.logits for t in traces]), gates, first.rule)
        return cls(
            model=first.model,
            rule=first.rule,
            max_steps=len(first.logits),
            answers=first.answers,
            table=pd.DataFrame(rows),
            data=data,
            signals=signals,
        )

    @property
    def right(self) -> "pd.Series[bool]":
        """Missing where the data set gives no answer."""
        return self.table["prediction"] == self.table["answer"]

    @property
    def accuracy(self) -> float | None:
        return _mean(self.right)

    @property
    def mean_steps(self) -> float:
        return float(self.table["steps"].mean())

    def families(self) -> pd.DataFrame:
        """A row a family: `family`, `name`, `group`, `questions`, `accuracy`, `mean_steps`, `program_length`."""
        grouped = self.table.assign(right=self.right).groupby("family", dropna=False)
        table = grouped.agg(
            name=("family_name", "first"),
            group=("group", "first"),
            questions=("steps", "size"),
            accuracy=("right", "mean"),
            mean_steps=("steps", "mean"),
            program_length=("program_length", "mean"),
        )
        return table.sort_index(key=lambda index: index.str.rjust(6, "0")).reset_index()

    def length_correlation(self) -> float | None:
        """Spearman's rank correlation of steps with program length."""
        ranks = self.table[["steps", "program_length"]].dropna().astype(float).rank()
        return float(np.corrcoef(ranks.T)[0, 1]) if (ranks.nunique() > 1).all() else None

    def replay(self, rule: Rule) -> Self:
        """The same steps under a threshold rule, or under DACT's other bound."""
        if isinstance(rule, DACT) and rule.bound in self.signals:  # the answer is the same by proof
            steps = first_stop(torch.from_numpy(self.signals[rule.bound] > 0)).numpy()
            return replace(self, rule=rule, table=self.table.assign(steps=steps))
        if not isinstance(rule, Threshold) or not self.signals:
            raise InputError(f"{rule.label} cannot be replayed on this evaluation of {self.model}.")
        counted = np.broadcast_to(np.arange(1, self.max_steps + 1), self.signals["guess"].shape)
        signal = self.signals.get(rule.name, counted) / (
            1000 if isinstance(rule, Confidence | Entropy) else 1
        )
        return replace(self._stopped_at(first_stop(rule.fires(torch.from_numpy(signal)))), rule=rule)

    def oracle(self) -> Self:
        """Stopping at the first step from which the answer stays right, which needs the answers."""
        codes = pd.factorize(np.array([*self.answers, *self.table["answer"].fillna("")], object))[0]
        right = codes[self.signals["guess"]] == codes[len(self.answers) :, None]
        return self._stopped_at(oracle_steps(torch.from_numpy(right)))

    def _stopped_at(self, steps: Tensor) -> Self:
        guesses = self.signals["guess"][np.arange(len(steps)), steps.numpy() - 1]
        predictions = pd.array(self.answers, "string").take(guesses)
        return replace(self, table=self.table.assign(steps=steps.numpy(), prediction=predictions))

    def to_json(self) -> dict[str, Any]:
        """What `adaptviz evaluate --json` prints."""
        families = [
            {
                "family": None
                if pd.isna(f["family"])
                else int(f["family"])
                if f["family"].isdecimal()
                else f["family"],
                "questions": int(f["questions"]),
                "accuracy": None if pd.isna(f["accuracy"]) else float(f["accuracy"]),
                "mean_steps": float(f["mean_steps"]),
            }
            for f in self.families().to_dict("records")
        ]
        figures = {"questions": len(self.table), "accuracy": self.accuracy, "mean_steps": self.mean_steps}
        return {
            "model": self.model,
            **figures,
            "seconds": self.details.get("seconds"),
            "warnings": self.details.get("warnings", []),
            "families": families,
        }

    def to_bytes(self) -> bytes:
        table = pa.Table.from_pandas(self.table.astype({"scene": "string"}), preserve_index=False)
        for name, signal in self.signals.items():
            table = table.append_column(
                f"step_{name}", pa.FixedSizeListArray.from_arrays(signal.ravel(), self.max_steps)
            )
        header = {
            "model": self.model,
            "rule": rule_to_json(self.rule),
            "max_steps": self.max_steps,
            "answers": self.answers,
            "data": self.data,
            "details": self.details,
        }
        table = table.replace_schema_metadata({storage.HEADER_KEY: storage.stamp("evaluation", header)})
        pq.write_table(
            table,
            sink := pa.BufferOutputStream(),
            compression="zstd",
            compression_level=12,
            dictionary_pagesize_limit=2**26,
            use_dictionary=[c for c in table.column_names if c != "question"],
        )
        return bytes(sink.getvalue().to_pybytes())

    def save(self, path: str | Path) -> None:
        storage.write_bytes(path, self.to_bytes())

    @classmethod
    def load(cls, source: storage.Source) -> Self:
        """Read an evaluation from a path, or from a file's content."""
        content = storage.read_bytes(source)
        try:
            file = pq.ParquetFile(pa.BufferReader(content))
            header = storage.check_stamp(
                "evaluation", (file.schema_arrow.metadata or {}).get(storage.HEADER_KEY.encode())
            )
            with storage.intact("evaluation"):
                if file.metadata.num_rows * int(header["max_steps"]) > MOST_CELLS:
                    raise InputError(
                        f"This evaluation is over the limit of {MOST_CELLS:,} examples times steps."
                    )
            table = file.read()
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                "This is not a whole adaptviz evaluation: it is cut short, or another kind of file."
            ) from error
        with storage.intact("evaluation"):
            signals = {
                name.removeprefix("step_"): table[name]
                .combine_chunks()
                .flatten()
                .to_numpy()
                .reshape(len(table), -1)
                for name in table.column_names
                if name.startswith("step_")
            }
            header["rule"] = rule_from_json(header["rule"])
            return cls(
                **header,
                table=table.select(list(_COLUMNS)).to_pandas(),
                signals=signals,
            )

    def __repr__(self) -> str:
        accuracy = "" if self.accuracy is None else f"{self.accuracy:.2%} right, "
        return f"<Evaluation of {self.model} on {len(self.table)} examples: {accuracy}{self.mean_steps:.2f} mean steps>"


def _mean(values: "pd.Series[bool]") -> float | None:
    return float(values.mean()) if values.notna().any() else None
