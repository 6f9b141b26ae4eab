"""Anything that the app shows, as a file. The suffix names the format."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import pandas as pd
import plotly.graph_objects as go

from adaptviz.analysis.series import distinct_names, series
from adaptviz.core import storage
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.labels import plain
from adaptviz.core.trace import Trace
from adaptviz.core.training_run import TrainingRun
from adaptviz.errors import InputError
from adaptviz.figures import compare, tables
from adaptviz.figures.axes import costs_so_far
from adaptviz.figures.export_options import (
    FONT_SIZE,
    Options,
    check_names,
    model_names,
    parse_steps,
    step_axes,
    with_models,
    with_steps,
)
from adaptviz.figures.frontiers import frontier, steps_against_cost
from adaptviz.figures.heatmaps import step_heatmaps
from adaptviz.figures.other_rules import rule_replay
from adaptviz.figures.paper.plots import figure_bytes
from adaptviz.figures.paper.sheet import blank_sheet
from adaptviz.figures.paper.views import draw_strip, draw_view, gif_bytes, side_panels
from adaptviz.figures.report import report_html
from adaptviz.figures.training_runs import training_figures, training_table
from adaptviz.figures.viewer import view_html
from adaptviz.figures.viewer_state import StepView

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution

Exportable: TypeAlias = (
    Trace
    | StepView
    | Evaluation
    | TrainingRun
    | go.Figure
    | pd.DataFrame
    | Sequence[Trace]
    | Sequence[TrainingRun]
    | Sequence[Evaluation | Sequence[Evaluation]]
)
PRINT = ("png", "svg", "pdf")
_SIZES = ("models", "steps", "width", "font_size", "captions")
_USABLE = {
    "html": ("models", "step", "position", "cost"),
    "csv": ("models", "steps"),
    "gif": (*_SIZES, "cost"),
    "trace": ("models",),
}
"""The settings that have an effect on a view of traces in each format but those for print."""
_PAGE, _PANEL = 7.0, 4.5
"""The usual widths in inches: of a page, and of one panel alone."""
_COMPARISONS: dict[str, Callable[..., go.Figure]] = {
    "heatmaps": step_heatmaps,
    "frontier": frontier,
    "settles": partial(step_heatmaps, settles=True),
    "difference": partial(step_heatmaps, difference=True),
    "accuracy": compare.accuracy_against_steps,
    "distributions": compare.halting_distributions,
    "cost": steps_against_cost,
    "length": compare.steps_against_length,
    "curves": lambda models, cost: compare.learning_curves(models),
    "replay": lambda models, cost: rule_replay(models[0][0], cost=cost),
}


class _Results(NamedTuple):
    """Evaluations, as the seeds of each model; or training runs."""

    models: list[list[Evaluation]]
    runs: list[TrainingRun]

    def names(self) -> list[str]:
        return [run.model for run in self.runs] or distinct_names(self.models)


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
    viewer). Evaluations or training runs go to .png, .svg, .pdf, .csv or .html (their verdict, heatmaps
    and frontier); a list within the list is one model's seeds. A Plotly figure goes to .png, .svg or .pdf,
    and a table to .csv.

    width, font_size  in inches and points: exactly those of the file
    models            the traces, or a figure's lines and heatmaps, to keep, by name
    steps             the steps to keep, from 1, or as "1-4,8"; a chart runs from the first of them to the last
    chart             of traces: "strip" for every step, "view" for the viewer's panels at one step,
                      or one panel's name, such as "gate"; of evaluations or runs, a figure's, such as "frontier"
    step, position    where the viewer stands: a step from 1, and a token or cell from 0
    cost              where costs are known, the charts run over cost, in place of steps
    captions          False leaves out the line that explains each panel; of a figure, its title and
                      conditions, which go into the file's properties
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
        traces: Any = [thing] if isinstance(thing, Trace) else thing  # `of` refuses what is no trace
        thing = StepView.of(traces, attributions=[attribution])
    storage.check_writable(path)
    storage.write_bytes(path, export_bytes(thing, Path(path).suffix[1:].lower(), options))


def _understood(thing: Exportable) -> StepView | _Results | go.Figure | pd.DataFrame:
    if isinstance(thing, StepView | go.Figure | pd.DataFrame):
        return thing
    given: Any = list(thing) if isinstance(thing, list | tuple) else [thing]
    if all(isinstance(each, Trace) for each in given):
        return StepView.of(given)
    if all(isinstance(each, TrainingRun) for each in given):
        return _Results([], given)
    if all(isinstance(each, Evaluation | list | tuple) for each in given):
        return _Results(compare.seed_lists(given), [])
    kinds = " and ".join(dict.fromkeys(f"a {type(each).__name__}" for each in given))
    raise InputError(
        f"Cannot export {kinds}. Give one or more traces, or evaluations, or training runs; or a figure or a table."
    )


def formats(thing: Exportable) -> tuple[str, ...]:
    """The suffixes that it can be written with."""
    match _understood(thing):
        case StepView():
            return ("html", *PRINT, "gif", "csv", "trace")
        case _Results():
            return ("html", *PRINT, "csv")
        case pd.DataFrame():
            return ("csv",)
    return PRINT


def export_bytes(thing: Exportable, kind: str, options: Options | None = None) -> bytes:
    """The content of the file that `export` writes."""
    options, given = options or Options(), _understood(thing)
    if kind not in formats(thing):
        raise InputError(f"Cannot export this as {kind!r}. It goes to: {', '.join(formats(thing))}.")
    if isinstance(given, StepView):
        as_on_screen = given is thing and kind in PRINT and options.chart is None
        return _view_bytes(given, kind, replace(options, chart="view") if as_on_screen else options)
    if isinstance(given, _Results):
        return _results_bytes(given, kind, options)
    if isinstance(given, pd.DataFrame):
        options.only("a table")
        return tables.csv_bytes(given)
    return _figure_bytes(given, kind, options)


def offer(thing: Exportable, kind: str) -> Offer:
    """For a form that shows only the settings that apply."""
    given = _understood(thing)
    if isinstance(given, StepView):
        usable, models = _usable(kind), [side.name for side in given.sides]
        charts = _chart_titles(given) if "chart" in usable else {}
        return Offer(charts, models, "steps" in usable, "width" in usable, "captions" in usable)
    if isinstance(given, pd.DataFrame) or kind not in PRINT:
        return Offer({}, [], steps=False, sized=False)
    if isinstance(given, _Results):
        return Offer({name: name.capitalize() for name in _charts(given)}, [], False, True, True)
    return Offer({}, model_names(given), bool(step_axes(given)), True, True)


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


def _figure_bytes(figure: go.Figure, kind: str, options: Options) -> bytes:
    options.only("a figure", *_SIZES)
    figure = figure if options.models is None else with_models(figure, options.models)
    figure = figure if options.steps is None else with_steps(figure, options.steps)
    captions = options.captions is not False
    return figure_bytes(figure, kind, options.width, options.font_size or FONT_SIZE, captions=captions)


def _charts(results: _Results) -> dict[str, Callable[..., go.Figure]]:
    """By name. Each takes `cost`."""
    if not results.runs:
        return {name: partial(draw, results.models) for name, draw in _COMPARISONS.items()}
    drawn = {title.lower(): figure for title, figure in training_figures(results.runs).items()}
    charts = {name: partial(lambda figure, cost: figure, figure) for name, figure in drawn.items()}
    return {**charts, "frontier": partial(frontier, results.runs)}


def _results_bytes(results: _Results, kind: str, options: Options) -> bytes:
    if kind in PRINT:
        charts = _charts(results)
        if (name := (options.chart or next(iter(charts))).lower()) not in charts:
            raise InputError(f"There is no chart {options.chart!r} here. There are: {', '.join(charts)}.")
        figure = charts[name](cost=bool(options.cost))
        return _figure_bytes(figure, kind, replace(options, chart=None, cost=None))
    options.only(f"a .{kind} file", "models", *["cost"] * (kind == "html"))
    if options.models is not None:
        check_names(options.models, results.names())
        kept = [name in options.models for name in results.names()]
        results = _Results(list(compress(results.models, kept)), list(compress(results.runs, kept)))
    models, runs = results
    if kind == "csv":
        return tables.csv_bytes(training_table(runs) if runs else tables.results_table(models))
    if runs or all(len(seeds) == 1 for seeds in models):  # nobody has said which are seeds
        models = series([run.evaluation() for run in runs] or [seeds[0] for seeds in models])
    return report_html(models, runs, cost=bool(options.cost)).encode()


def _usable(kind: str) -> tuple[str, ...]:
    return _USABLE.get(kind, (*_SIZES, "cost", "chart", "step", "position"))


def _chart_titles(view: StepView) -> dict[str, str]:
    """What `chart` can name."""
    panels = {p.heading.name: p.heading.title for side in view.sides for p in side_panels(view, side)}
    return {"view": "This view, at this step", "strip": "Every step, as a strip"} | panels


def _view_bytes(view: StepView, kind: str, options: Options) -> bytes:
    options.only(f"a .{kind} file", *_usable(kind))
    view, steps, font_size = _chosen(view, options), options.steps, options.font_size or FONT_SIZE
    one_panel = options.width or min(_PAGE, _PANEL * len(view.sides))
    captions = options.captions is not False
    if kind == "html":
        return view_html(view).encode()
    if kind == "csv":
        table = tables.view_table(view)
        return tables.csv_bytes(table[table["step"].isin(steps)] if steps else table)
    if kind == "trace":
        if len(view.sides) > 1:
            raise InputError("A .trace file holds one model. Choose one.")
        return view.flipped(view.sides[0].trace).to_bytes()
    if kind == "gif":
        taken = range(1, max(view.flipped(side.trace).steps for side in view.sides) + 1)
        return gif_bytes(view, steps or taken, one_panel, font_size, captions=captions)
    chart = options.chart or _usual_chart(view, options)
    if chart not in (titles := _chart_titles(view)):
        raise InputError(f"There is no chart {chart!r} here. There are: {', '.join(titles)}.")
    is_page = chart in ("view", "strip", "text", "table")
    with blank_sheet(options.width or _PAGE if is_page else one_panel, font_size, captions=captions) as page:
        if chart == "strip":
            draw_strip(page, view, steps)
        else:
            draw_view(page, view, steps, None if chart == "view" else {chart})
        return page.sheet.to_bytes(page.top, kind)


def _usual_chart(view: StepView, options: Options) -> str:
    """A strip, unless a setting asks for the charts, or all the steps of a text or board would run to pages."""
    if view.step or view.position is not None or view.cost:
        return "view"
    return "view" if view.sides[0].trace.positions and options.steps is None else "strip"


def _chosen(view: StepView, options: Options) -> StepView:
    step = view.step if options.step is None else options.step
    view = replace(view, step=step, cost=options.cost or view.cost)
    for wanted in (*(options.steps or ()), step):
        if wanted is not None and wanted not in range(1, view.last + 1):
            raise InputError(f"There is no step {wanted} here. They run from 1 to {view.last}.")
    if options.position is not None:
        count = next((len(side.trace.positions) for side in view.sides if side.trace.positions), 0)
        if options.position not in range(-count, count):
            raise InputError(f"There is no such position here. There are {count}.")
        view = replace(view, position=options.position % count)
    view = view if options.models is None else view.with_models(options.models)
    if view.cost:
        for side in view.sides:
            costs_so_far(side.trace)  # refuses a trace that has none
    return view
