"""The step viewer's page, and the JSON that its scripts read. The app, exports and notebooks share them.

A part that a trace lacks is null, and gets no panel. web/types.d.ts has the shapes.
"""

import base64
import hashlib
import io
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from PIL import Image
from torch import Tensor

from adaptviz.chart import Chart, amount
from adaptviz.core.trace import Trace
from adaptviz.figures import overlay, positions, web, wording
from adaptviz.figures.axes import chart_data, has_costs, step_axis
from adaptviz.figures.palette import AMBER, VIOLET
from adaptviz.figures.trace_charts import find_curve, step_charts
from adaptviz.figures.viewer_state import Side, StepView, can_flip
from adaptviz.figures.wording import TERMS, terms_in

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution

Json = dict[str, Any]
_LONGEST_SIDE = 900
_LIGHTING = {"dim": overlay.DIM, "strong": overlay.STRONG}


def viewer_html(*traces: Trace, attribution: "Attribution | None" = None, titles: Sequence[str] = ()) -> str:
    """The traces side by side on one offline page. The attribution belongs to the first."""
    return view_html(StepView.of(traces, titles, [attribution]))


def notebook_html(trace: Trace) -> str:
    return web.framed(viewer_html(trace), "Reasoning steps")


def view_html(view: StepView) -> str:
    """It opens where the view stands."""
    position = None if view.position is None else view.position + 1
    state = web.as_script(
        {"step": view.step, "flip": view.flip, "position": position, "costs": int(view.cost)}
    )
    options = f"{{ state: {state}, showQuestion: true, fit: window === top }}"
    call = f"mountViewer(document.querySelector('main'), {web.as_script(viewer_data(view))}, {options});"
    title = [view.sides[0].trace.question[:80], ", ".join(side.name for side in view.sides)]
    return web.page(" · ".join(filter(None, title)), "<main></main>", ["viewer"], "viewer.js", call)


def viewer_data(view: StepView) -> Json:
    """`id` stays the same as long as the first trace and its stop do."""
    first = view.sides[0].trace
    identity = hashlib.sha1(first.logits.numpy().tobytes() + repr(first.rule).encode()).hexdigest()
    return {"id": identity, "remark": view.remark, "sides": [_side(view, side) for side in view.sides]}


def data_url(image: Image.Image) -> str:
    """The picture as text that a page can hold."""
    kind = "jpeg" if image.mode == "RGB" and max(image.size) > 128 else "png"
    image.save(file := io.BytesIO(), kind, quality=92, subsampling=0)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _side(view: StepView, side: Side) -> Json:
    trace, seen = side.trace, wording.seen_heading(side.trace)
    charts = step_charts(trace)
    endings = {trace.steps - 1: wording.headline(trace)}
    if can_flip(trace):
        endings = {step: wording.headline(trace, step + 1) for step in range(trace.max_steps)}
    guesses = [] if trace.positions else trace.leaders()[0][:, 0].tolist()
    return {
        "title": side.title,
        "name": side.name,
        "model": trace.model,
        "rule": trace.rule.label,
        "ruleMeaning": trace.rule.explanation,
        "color": trace.rule.color,
        "question": trace.question,
        "steps": trace.max_steps,
        "stop": trace.steps,
        "endings": {step: ending._asdict() for step, ending in endings.items()},
        "guesses": [wording.readable(trace.answers[i]) for i in guesses],
        "differences": view.differences(side),
        "stepAxis": step_axis(trace)._asdict(),
        "costAxis": _cost_axis(trace) if has_costs(trace) else None,
        "seen": seen and _heading(seen),
        "listed": _heading(wording.OBJECTS) if trace.objects or trace.removed else None,
        "words": trace.words,
        "wordAttention": _numbers(trace.word_attention),
        "picture": _picture(trace),
        "objects": [
            {"name": o.name, "outline": o.outline, "confidence": o.confidence} for o in trace.objects
        ],
        "removed": [{"name": o.name, "outline": o.outline} for o in trace.removed],
        "order": overlay.paint_order(trace),
        "solid": overlay.is_solid(trace),
        "attention": _numbers(trace.image_attention),
        "light": _numbers(overlay.light(trace)),
        "matches": _numbers(trace.matches),
        "charts": [_explained(chart) for chart in charts],
        "coins": _coins(trace, charts) if can_flip(trace) else None,
        "credit": side.attribution and _credit(side.attribution),
        "positions": _positions(trace) | {"matches": view.matches(trace)} if trace.positions else None,
    }


def _cost_axis(trace: Trace) -> Json:
    axis = step_axis(trace, cost=True)
    return axis._asdict() | {"amounts": list(map(amount, axis.places)), "meaning": TERMS["cost"]}


def _numbers(values: Tensor | None) -> Any:
    return None if values is None else values.double().round(decimals=4).tolist()


def _heading(heading: wording.Heading, *more: str) -> Json:
    return heading._asdict() | {"terms": terms_in(heading.title, heading.caption, *more)}


def _explained(chart: Chart) -> Json:
    names = [] if chart.name == "answers" else [series.name for series in chart.series]
    return chart_data(chart) | {"terms": terms_in(chart.title, chart.caption, *names, *chart.formulas[:1])}


def _picture(trace: Trace) -> Json | None:
    if trace.picture:
        url = _picture_url(trace.picture.image.size, trace.picture.image.convert("RGB").tobytes())
        return {"url": url, "size": trace.picture.size} | _LIGHTING
    image = overlay.backdrop(trace, _LONGEST_SIDE)
    return None if image is None else {"url": data_url(image), "size": image.size} | _LIGHTING


@lru_cache(maxsize=2)  # a further question comes with the same picture
def _picture_url(size: tuple[int, int], pixels: bytes) -> str:
    image = Image.frombytes("RGB", size, pixels)
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return data_url(image)


def _credit(attribution: "Attribution") -> Json:
    checks = wording.credit_checks(attribution)
    maps = () if attribution.pixels is None else attribution.pixels
    return {
        "heading": _heading(wording.credit_heading(attribution), checks[0]),
        "poles": attribution.poles,
        "colors": [VIOLET, AMBER],
        "checks": checks,
        "words": _numbers(attribution.words),
        "objects": _numbers(attribution.objects),
        "attributes": {name: _numbers(credit) for name, credit in attribution.attributes.items()},
        "maps": [data_url(overlay.credit_map(heat)) for heat in maps],
        "frame": attribution.frame,
    }


def _coins(trace: Trace, charts: Sequence[Chart]) -> Json | None:
    """What the browser needs to draw new coins, and where in the charts they go."""
    if not (coins := find_curve(charts, trace.curves["coin"])):
        return None
    return {
        "gates": trace.curves["gate"].tolist(),
        "seed": str(trace.rule.parameters["seed"]),  # as text, because JavaScript's numbers have 53 bits
        "key": str(trace.key),
        "coinChart": coins[0],
        "coinSeries": coins[1],
    }


@lru_cache(maxsize=2)  # the app shows the same traces again at every click
def _positions(trace: Trace) -> Json:
    table, places = positions.positions_of(trace), range(len(trace.positions))
    charts = [[chart_data(chart) for chart in step_charts(trace, i)] for i in places]
    data = table._asdict() | {
        "first": positions.first_position(trace),
        "subjects": [positions.subject(trace, i) for i in places],
        "charts": web.deflated(charts),
        "settling": _explained(positions.settling_chart(trace, table)),
    }
    if trace.grid:
        del data["guesses"], data["chances"]
        board = {"board": _heading(positions.BOARD), "grid": trace.grid, "block": positions.block_side(trace)}
        return data | board
    del data["standing"], data["standing_chances"]
    return data | {"text": _heading(positions.TEXT), "table": _heading(positions.TABLE)}
