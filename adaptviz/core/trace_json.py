"""A trace as the JSON that `adaptviz ask --json` prints."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adaptviz.core.trace import Trace


def trace_json(trace: "Trace") -> dict[str, Any]:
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
        "trace": _steps(trace),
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


def _steps(trace: "Trace") -> list[dict[str, Any]]:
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
