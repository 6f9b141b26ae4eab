"""Anything that the app shows, as a file. The suffix names the format."""

from pathlib import Path
from typing import TypeAlias

import pandas as pd
import plotly.graph_objects as go

from adaptviz.core import storage
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.figures.film import gif_bytes, strip_bytes
from adaptviz.figures.paper import figure_bytes
from adaptviz.figures.viewer import viewer_html

Exportable: TypeAlias = Trace | Evaluation | go.Figure | pd.DataFrame
PRINT = ("png", "svg", "pdf")


def step_table(trace: Trace) -> pd.DataFrame:
    """A row a step: the answer so far, the rule's numbers, and the weight on each word and object."""
    curves = trace.curves
    chances, guesses = curves["answer"].max(-1)
    columns = {
        "step": range(1, len(guesses) + 1),
        "answer": [trace.answers[i] for i in guesses],
        "probability": chances.tolist(),
    }
    columns["used"] = [step <= trace.steps for step in range(1, len(guesses) + 1)]
    skipped = ("key", "stop", *["gate"] * (trace.gate_logits is None))
    columns |= {
        name: curve.tolist() for name, curve in curves.items() if curve.ndim == 1 and name not in skipped
    }
    for kind, names, weights in (
        ("word", trace.words, trace.word_attention),
        ("object", [o.name for o in trace.objects], trace.image_attention),
    ):
        if weights is not None and weights.ndim == 2:
            columns |= {f"{kind} {i + 1}: {name}": weights[:, i].tolist() for i, name in enumerate(names)}
    return pd.DataFrame(columns)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """For spreadsheets: marked as UTF-8, with an apostrophe before text that would run as a formula."""

    def inert(value: object) -> object:
        return (
            f"'{value}"
            if isinstance(value, str)
            and (value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")))
            else value
        )

    return table.astype(object).map(inert).rename(columns=inert).to_csv(index=False).encode("utf-8-sig")


def export_bytes(thing: Exportable, kind: str) -> bytes:
    match thing, kind:
        case Trace(), "html":
            return viewer_html(thing).encode()
        case Trace(), "gif":
            return gif_bytes(thing)
        case Trace(), "csv":
            return csv_bytes(step_table(thing))
        case Trace(), _ if kind in PRINT:
            return strip_bytes(thing, kind)
        case Evaluation(), "csv":
            return csv_bytes(thing.table.drop(columns="scene"))
        case pd.DataFrame(), "csv":
            return csv_bytes(thing)
        case go.Figure(), _ if kind in PRINT:
            return figure_bytes(thing, kind)
    raise InputError(
        f"Cannot export as {kind!r}. A trace goes to html, gif, csv, png, svg or pdf; a figure to png, svg or pdf; a table to csv."
    )


def export(thing: Exportable, path: str | Path) -> None:
    """Write a trace as the viewer (.html), an animation (.gif), a table (.csv) or a film strip
    (.png, .svg, .pdf); one of our figures as .png, .svg or .pdf; an evaluation or a table as .csv.
    """
    storage.write_bytes(path, export_bytes(thing, Path(path).suffix[1:].lower()))
