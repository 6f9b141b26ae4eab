"""Anything that the app shows, as a file. The suffix names the format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import pandas as pd
import plotly.graph_objects as go

from adaptviz.core import storage
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.labels import plain
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.figures import selection, view_exports
from adaptviz.figures.export_options import FONT_SIZE, Options, parse_steps
from adaptviz.figures.paper.plots import figure_bytes
from adaptviz.figures.tables import csv_bytes
from adaptviz.figures.viewer_state import StepView

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution

Exportable: TypeAlias = Trace | Sequence[Trace] | StepView | Evaluation | go.Figure | pd.DataFrame
PRINT = ("png", "svg", "pdf")


class Offer(NamedTuple):
    """What can be set for one thing in one format."""

    charts: dict[str, str]
    """Titles by name."""
    models: list[str]
    steps: bool
    sized: bool
    captions: bool = False


def export(
    thing: Exportable,
    path: str | Path,
    *,
    width: float | None = None,
    font_size: float | None = None,
    models: Iterable[str] | str | None = None,
    steps: Iterable[int] | str | None = None,
    chart: str | None = None,
    step: int | None = None,
    position: int | None = None,
    cost: bool = False,
    captions: bool = True,
    attribution: "Attribution | None" = None,
) -> None:
    """Write a file in the format that the suffix names. What cannot be drawn or set is refused by name.

    A trace, or a list of traces side by side, goes to .png, .svg, .pdf, .gif, .csv or .html (the
    viewer); a Plotly figure to .png, .svg or .pdf; an evaluation or a table to .csv.

    width, font_size  in inches and points: exactly those of the file
    models            the traces, or a figure's lines and heatmaps, to keep, by name
    steps             the steps to keep, from 1, or as "1-4,8"; a chart runs from the first of them to the last
    chart             of traces: "strip" for every step, "view" for the viewer's panels at one step,
                      or one panel's name, such as "gate"
    step, position    where the viewer stands: a step from 1, and a token or cell from 0
    cost              of traces that have costs: the charts run over cost, in place of steps
    captions          of traces: False leaves out the line that explains each panel
    attribution       of the first trace, to show beside its attention
    """
    if isinstance(models, str):
        models = [models]
    if steps is not None and (isinstance(steps, str) or not isinstance(steps, Iterable)):
        steps = parse_steps(str(steps))
    options = Options(
        width=width,
        font_size=font_size,
        models=None if models is None else list(models),
        steps=None if steps is None else sorted(set(map(plain, steps))),
        chart=chart,
        step=step,
        position=position,
        cost=cost or None,
        captions=None if captions else False,
    )
    if attribution is not None:
        if not isinstance(thing, Trace | Sequence):
            raise InputError("An attribution is shown with its trace.")
        thing = StepView.of([thing] if isinstance(thing, Trace) else thing, attributions=[attribution])
    storage.write_bytes(path, export_bytes(thing, Path(path).suffix[1:].lower(), options))


def formats(thing: Exportable) -> tuple[str, ...]:
    """The suffixes that it can be written with."""
    if isinstance(thing, go.Figure):
        return PRINT
    if isinstance(thing, Evaluation | pd.DataFrame):
        return ("csv",)
    if isinstance(thing, Trace | StepView | list | tuple):
        return ("html", *PRINT, "gif", "csv", "trace")
    raise InputError(
        f"Cannot export a {type(thing).__name__}. Give traces, a figure, an evaluation or a table."
    )


def export_bytes(thing: Exportable, kind: str, options: Options | None = None) -> bytes:
    """The content of the file that `export` writes."""
    options = options or Options()
    if kind not in formats(thing):
        raise InputError(f"Cannot export this as {kind!r}. It goes to: {', '.join(formats(thing))}.")
    if isinstance(thing, Evaluation | pd.DataFrame):
        options.only("a table")
        return csv_bytes(thing.table.drop(columns="scene") if isinstance(thing, Evaluation) else thing)
    if isinstance(thing, go.Figure):
        options.only("a figure", "width", "font_size", "models", "steps", "captions")
        figure = thing if options.models is None else selection.with_models(thing, options.models)
        figure = figure if options.steps is None else selection.with_steps(figure, options.steps)
        return figure_bytes(
            figure,
            kind,
            options.width,
            options.font_size or FONT_SIZE,
            captions=options.captions is not False,
        )
    if isinstance(thing, StepView):
        if kind in PRINT and options.chart is None:
            options = replace(options, chart="view")
        return view_exports.view_bytes(thing, kind, options)
    return view_exports.view_bytes(_view(thing), kind, options)


def _view(thing: Trace | Sequence[Trace] | StepView) -> StepView:
    if isinstance(thing, StepView):
        return thing
    return StepView.of([thing] if isinstance(thing, Trace) else thing)


def offer(thing: Exportable, kind: str) -> Offer:
    """For a form that shows only the settings that apply."""
    if isinstance(thing, Evaluation | pd.DataFrame):
        return Offer({}, [], steps=False, sized=False)
    if isinstance(thing, go.Figure):
        return Offer(
            {},
            selection.model_names(thing),
            steps=bool(selection.step_axes(thing)),
            sized=True,
            captions=True,
        )
    view, usable = _view(thing), view_exports.usable(kind)
    charts = view_exports.chart_titles(view) if "chart" in usable else {}
    models = [side.name for side in view.sides]
    return Offer(charts, models, "steps" in usable, "width" in usable, "captions" in usable)


def file_name(thing: Exportable, kind: str, options: Options, stem: str = "") -> str:
    """A view's file is named after its models, its part and its step."""
    words = [stem]
    if isinstance(thing, StepView):
        view = thing if options.models is None else thing.with_models(options.models)
        words.append("-vs-".join(side.name for side in view.sides))
        if options.chart not in (None, "view"):
            words.append(str(options.chart))
        elif kind in ("html", *PRINT):
            words.append(f"step-{view.shown_step}")
    name = re.sub(r"[^\w.]+", "-", " ".join(words)).strip("-.")
    return f"{name[:200] or 'adaptviz'}.{kind}"
