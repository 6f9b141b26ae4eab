"""Traces as tables, and tables as files for spreadsheets."""

import pandas as pd
import torch

from adaptviz.core.trace import Trace
from adaptviz.figures.axes import costs_so_far, has_costs
from adaptviz.figures.viewer_state import Side, StepView


def step_table(trace: Trace) -> pd.DataFrame:
    """A row for each step, or each step and position: the answer so far, the rule's numbers, and attention."""
    guesses, chances = (values[..., 0] for values in trace.leaders())
    width, numbers = max(1, len(trace.positions)), torch.arange(1, trace.max_steps + 1)

    def cells(values: torch.Tensor) -> list[float]:
        """Of [steps] or [steps, positions]."""
        return values.reshape(trace.max_steps, -1).expand(-1, width).flatten().tolist()

    columns: dict[str, object] = {"step": cells(numbers)}
    if trace.positions:
        columns["position"] = list(range(1, width + 1)) * trace.max_steps
        columns["name"] = trace.positions * trace.max_steps
    columns["answer"] = [trace.answers[i] for i in guesses.flatten().tolist()]
    columns["probability"] = cells(chances)
    columns["used"] = cells(numbers[:, None] <= torch.tensor(trace.position_steps or [trace.steps]))
    if trace.positions and trace.label:
        columns["label"] = trace.label * trace.max_steps
    if trace.clues is not None:
        columns["clue"] = trace.clues.tolist() * trace.max_steps
    skipped = {"key", "stop", "read", *columns} | ({"gate"} if trace.gate_logits is None else set())
    for name, curve in trace.curves.items():
        if curve.shape == guesses.shape and name not in skipped:
            columns[name] = cells(curve)
    columns |= {f"signal: {name}": cells(values) for name, values in trace.signals.items()}
    if has_costs(trace):
        columns["cost so far"] = cells(torch.tensor(costs_so_far(trace), dtype=torch.double))
    for kind, names, weights in (
        ("word", trace.words, trace.word_attention),
        ("object", [o.name for o in trace.objects], trace.image_attention),
    ):
        if weights is not None and weights.ndim == 2:
            columns |= {f"{kind} {i + 1}: {name}": cells(weights[:, i]) for i, name in enumerate(names)}
    return pd.DataFrame(columns)


def _credit_columns(side: Side) -> dict[str, list[float]]:
    if not (attribution := side.attribution):
        return {}
    columns = {"credit in all": attribution.change.tolist()}
    for kind, names, credit in (
        ("word", side.trace.words, attribution.words),
        ("object", [o.name for o in side.trace.objects], attribution.objects),
    ):
        if credit is not None:
            columns |= {f"credit of {kind} {i + 1}: {n}": credit[:, i].tolist() for i, n in enumerate(names)}
    return columns


def view_table(view: StepView) -> pd.DataFrame:
    """The sides' tables one under another, with a last column that names the model."""
    tables = [step_table(view.flipped(side.trace)).assign(**_credit_columns(side)) for side in view.sides]
    names = [side.name for side, table in zip(view.sides, tables, strict=True) for _ in range(len(table))]
    return pd.concat(tables, ignore_index=True).copy().assign(model=names)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """For spreadsheets: marked as UTF-8, with an apostrophe before text that would run as a formula."""

    def inert(value: object) -> object:
        if not isinstance(value, str):
            return value
        runs = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
        return f"'{value}" if runs else value

    return table.astype(object).map(inert).rename(columns=inert).to_csv(index=False).encode("utf-8-sig")
