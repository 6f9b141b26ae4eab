"""What a user can set for an export, and how a choice of models and steps applies to a Plotly figure."""

import copy
import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import plotly.graph_objects as go

from adaptviz.errors import InputError

WIDTHS, FONT_SIZES, FONT_SIZE = (1.5, 30.0), (4.0, 36.0), 9.0


@dataclass(frozen=True, kw_only=True)
class Options:
    """`adaptviz.export` says what each means. None stands for the usual."""

    width: float | None = None
    font_size: float | None = None
    models: Sequence[str] | None = None
    steps: Sequence[int] | None = None
    chart: str | None = None
    step: int | None = None
    position: int | None = None
    cost: bool | None = None
    captions: bool | None = None

    def __post_init__(self) -> None:
        for name, value, (least, most), unit in (
            ("width", self.width, WIDTHS, "inches"),
            ("font size", self.font_size, FONT_SIZES, "points"),
        ):
            if value is not None and not (isinstance(value, Real) and least <= float(value) <= most):
                raise InputError(f"The {name} is from {least:g} to {most:g} {unit}, not {value!r}.")
        if self.steps is not None and not self.steps:
            raise InputError("Choose at least one step.")
        for step in (*(self.steps or ()), self.step):
            if step is not None and not (isinstance(step, Integral) and step >= 1):
                raise InputError(f"Steps are whole numbers, counted from 1, not {step!r}.")

    def only(self, what: str, *usable: str) -> None:
        """Refuse a setting that would have no effect on `what`."""
        for field in fields(self):
            if field.name not in usable and getattr(self, field.name) is not None:
                raise InputError(f"The setting {field.name} does not apply to {what}.")


def parse_steps(text: str) -> list[int]:
    """Steps as people write them: "1-4, 8"."""
    steps: set[int] = set()
    for part in re.split(r"[,\s]+", re.sub(r"\s*[-–]\s*", "-", text).strip(", ")):
        found = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise InputError(f"Cannot read the steps {text!r}. Write them like 1-4,8.")
        steps.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(steps)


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
