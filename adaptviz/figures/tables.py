"""Traces and evaluations as tables, and tables as files for spreadsheets."""

from collections.abc import Sequence

import pandas as pd
import torch

from adaptviz.core.evaluation import Evaluation
from adaptviz.core.trace import Trace
from adaptviz.core.trace_inputs import object_numbers
from adaptviz.figures import wording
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
            columns[name] = cells(curve + 0.0 if curve.is_floating_point() else curve)  # no −0
    columns |= {f"signal: {name}": cells(values) for name, values in trace.signals.items()}
    if has_costs(trace):
        columns["cost so far"] = cells(torch.tensor(costs_so_far(trace), dtype=torch.double))
    for names, weights in (
        (_word_names(trace), trace.word_attention),
        (_object_names(trace), trace.image_attention),
    ):
        if weights is not None and weights.ndim == 2:
            columns |= {name: cells(weights[:, i]) for i, name in enumerate(names)}
    return pd.DataFrame(columns)


def _word_names(trace: Trace) -> list[str]:
    return [f"word {number}: {word}" for number, word in enumerate(trace.words, 1)]


def _object_names(trace: Trace) -> list[str]:
    numbers = object_numbers(trace.objects, trace.removed)
    return [f"object {number}: {thing.name}" for number, thing in zip(numbers, trace.objects, strict=True)]


def _credit_columns(side: Side) -> dict[str, list[float]]:
    if not (attribution := side.attribution):
        return {}
    columns = {"credit in all": attribution.change.tolist()}
    for names, credit in (
        (_word_names(side.trace), attribution.words),
        (_object_names(side.trace), attribution.objects),
    ):
        if credit is not None:
            columns |= {f"credit of {name}": credit[:, i].tolist() for i, name in enumerate(names)}
    return columns


def _conditions(view: StepView, side: Side) -> dict[str, str]:
    """All that stands beside its answer on screen."""
    trace = view.flipped(side.trace)
    edits = [f"The {thing.name} is removed." for thing in trace.removed] + view.differences(side)
    if trace.stop_at is not None:
        edits.append(f"It was made to stop at step {trace.stop_at}.")
    if side.title == wording.AFTER or not any(other.title == wording.AFTER for other in view.sides):
        edits.insert(0, view.remark)
    return {
        "model": side.name,
        "rule": trace.rule.label,
        "input": trace.question,
        "doubts": " ".join(wording.doubts(trace)).replace("⚠ ", ""),
        "notes": " ".join(trace.notes),
        "edits": " ".join(edits).strip(),
    }


def view_table(view: StepView) -> pd.DataFrame:
    """The sides' tables one under another. The last columns say whose each is, and what doubts or edits it has."""
    tables = [step_table(view.flipped(side.trace)).assign(**_credit_columns(side)) for side in view.sides]
    said = [[_conditions(view, side)] * len(table) for side, table in zip(view.sides, tables, strict=True)]
    conditions = pd.DataFrame([row for rows in said for row in rows])
    return pd.concat([pd.concat(tables, ignore_index=True), conditions], axis=1)


def results_table(models: Sequence[Sequence[Evaluation]]) -> pd.DataFrame:
    """The evaluations' tables one under another. The last columns say whose each is, and what it ran on."""
    return pd.concat(
        run.table.drop(columns="scene").assign(model=run.model, rule=repr(run.rule), data=run.data)
        for seeds in models
        for run in seeds
    )


def csv_bytes(table: pd.DataFrame) -> bytes:
    """For spreadsheets: marked as UTF-8, with an apostrophe before text that would run as a formula."""

    def inert(value: object) -> object:
        if not isinstance(value, str):
            return value
        runs = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
        return f"'{value}" if runs else value

    return table.astype(object).map(inert).rename(columns=inert).to_csv(index=False).encode("utf-8-sig")
