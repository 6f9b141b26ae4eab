"""Choosing which models and steps of a Plotly figure to show."""

import copy
import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from adaptviz.errors import InputError


def _model(mark: Any) -> str:
    return html.unescape(mark.legendgroup or mark.name or "")


def model_names(figure: go.Figure) -> list[str]:
    """What can be shown or left out: each line, set of bars or heatmap, by its legend group or name."""
    return [name for name in dict.fromkeys(map(_model, figure.data)) if name]


def check_names(chosen: Sequence[str], known: Sequence[str]) -> None:
    if not chosen:
        raise InputError("Choose at least one model.")
    for name in chosen:
        if name not in known:
            raise InputError(f"There is no model {name!r} here. There are: {', '.join(known) or 'none'}.")


def with_models(figure: go.Figure, models: Sequence[str]) -> go.Figure:
    """A plot that is left empty goes, with its title."""
    check_names(models, model_names(figure))
    chosen = copy.deepcopy(figure)
    colorbars = [mark for mark in chosen.data if mark.type == "heatmap" and mark.showscale is not False]
    chosen.data = [mark for mark in chosen.data if _model(mark) in ("", *models)]
    heatmaps = [mark for mark in chosen.data if mark.type == "heatmap"]
    if colorbars and heatmaps and all(mark.showscale is False for mark in heatmaps):
        heatmaps[0].update(showscale=True, colorbar=colorbars[0].colorbar)
    emptied = {mark.xaxis or "x" for mark in figure.data} - {mark.xaxis or "x" for mark in chosen.data}
    spans = [figure.layout[f"xaxis{name[1:]}"].domain or (0, 0) for name in emptied]
    chosen.layout.annotations = [
        note
        for note in chosen.layout.annotations
        if not (note.xref == "paper" and any(left < note.x < right for left, right in spans))
    ]
    return chosen


def step_axes(figure: go.Figure) -> list[Any]:
    """The x axes that count steps."""
    return [axis for axis in figure.select_xaxes() if axis.title.text == "Step"]


def with_steps(figure: go.Figure, steps: Sequence[int]) -> go.Figure:
    """From the first of these steps to the last."""
    chosen = copy.deepcopy(figure)
    if not step_axes(chosen):
        raise InputError("This figure has no axis of steps to choose from.")
    last = max(max(mark.x) for mark in figure.data if mark.x is not None and len(mark.x))
    if min(steps) > last:
        raise InputError(f"There is no step {min(steps)} here. The last is {last}.")
    for axis in step_axes(chosen):
        axis.range = [min(steps) - 0.5, min(last, max(steps)) + 0.5]
    return chosen
