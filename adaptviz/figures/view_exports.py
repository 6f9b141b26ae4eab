"""A view of traces in each of its formats."""

from dataclasses import replace

from adaptviz.errors import InputError
from adaptviz.figures.axes import costs_so_far
from adaptviz.figures.export_options import FONT_SIZE, Options
from adaptviz.figures.paper.sheet import blank_sheet
from adaptviz.figures.paper.views import draw_strip, draw_view, gif_bytes, side_panels
from adaptviz.figures.tables import csv_bytes, view_table
from adaptviz.figures.viewer import view_html
from adaptviz.figures.viewer_state import StepView

_USABLE = {
    "html": ("models", "step", "position", "cost"),
    "csv": ("models", "steps"),
    "gif": ("models", "steps", "width", "font_size", "cost", "captions"),
    "trace": ("models",),
}
_PAGE, _PANEL = 7.0, 4.5
"""The usual widths in inches: of a page, and of one panel alone."""


def usable(kind: str) -> tuple[str, ...]:
    """The settings that have an effect on this format."""
    return _USABLE.get(kind, (*_USABLE["gif"], "chart", "step", "position"))


def chart_titles(view: StepView) -> dict[str, str]:
    """What `chart` can name."""
    panels = {p.heading.name: p.heading.title for side in view.sides for p in side_panels(view, side)}
    return {"view": "This view, at this step", "strip": "Every step, as a strip"} | panels


def view_bytes(view: StepView, kind: str, options: Options) -> bytes:
    """The content of its file."""
    options.only(f"a .{kind} file", *usable(kind))
    view, steps, font_size = _chosen(view, options), options.steps, options.font_size or FONT_SIZE
    one_panel = options.width or min(_PAGE, _PANEL * len(view.sides))
    captions = options.captions is not False
    if kind == "html":
        return view_html(view).encode()
    if kind == "csv":
        table = view_table(view)
        return csv_bytes(table[table["step"].isin(steps)] if steps else table)
    if kind == "trace":
        if len(view.sides) > 1:
            raise InputError("A .trace file holds one model. Choose one.")
        return view.flipped(view.sides[0].trace).to_bytes()
    if kind == "gif":
        taken = range(1, max(view.flipped(side.trace).steps for side in view.sides) + 1)
        return gif_bytes(view, steps or taken, one_panel, font_size, captions=captions)
    chart = options.chart or _usual_chart(view, options)
    if chart not in (titles := chart_titles(view)):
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
