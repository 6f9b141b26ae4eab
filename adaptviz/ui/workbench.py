"""The step viewer, with the tools that act on its trace."""

from typing import TYPE_CHECKING, Any

import streamlit as st

import adaptviz
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.figures.steps import step_charts
from adaptviz.figures.viewer import viewer_html
from adaptviz.ui import edit_controls as whatif
from adaptviz.ui.components import step_viewer
from adaptviz.ui.parts import URL, chart, download, downloads, refusals, remembered

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution

STEPS, WHY, WHAT_IF, FAITHFUL, EXPORT = "Steps", "Why?", "What if", "Is attention faithful?", "Export"


def workbench(model: Model | None, trace: Trace, other: Trace | None = None) -> None:
    """Without its model, a trace can be viewed and exported but not run again."""
    runs, has_objects = model is not None and model.kind != "grid", model is not None and bool(trace.objects)
    tools = [STEPS, *[WHY] * runs, *[WHAT_IF] * bool(model), *[FAITHFUL] * has_objects, EXPORT]
    tool = st.segmented_control(
        "Tool", tools, default=STEPS, required=True, key="tool", bind=URL, label_visibility="collapsed"
    )
    traces, titles, attribution = [trace, *([other] if other else [])], [], None
    with st.container(), refusals():
        if tool == WHY and model:
            attribution = _why(model, trace)
        elif tool == WHAT_IF and model and (after := whatif.edited(model, trace)):
            traces, titles = [trace, after], ["Before", "After"]
        elif tool == FAITHFUL and model:
            _faithful(model, trace)
        elif tool == EXPORT:
            _export(traces)
    step_viewer(traces, titles, [attribution], _pick if has_objects else None, show_question=model is None)
    if attribution or titles:
        download(
            "Save this view as HTML",
            lambda: viewer_html(*traces, titles=titles, attribution=attribution).encode(),
            "view.html",
            type="tertiary",
        )


def _pick(index: int) -> None:
    st.session_state["tool"], st.session_state[whatif.OBJECT] = WHAT_IF, index
    st.session_state[whatif.PART] = whatif.AN_OBJECT


def _why(model: Model, trace: Trace) -> "Attribution":
    targets = {"The answer": "answer", "One answer against another": "contrast"}
    targets |= {"Going on or stopping": "halting"} if trace.rule.needs_gates else {}
    with st.container(horizontal=True):
        target: Any = targets[st.selectbox("Explain", targets, key="explain", bind=URL)]
        chances = trace.probabilities
        rivals = sorted((a for a in chances if a != trace.answer), key=lambda a: -chances[a])
        against = st.selectbox("Against", rivals, key="against", bind=URL) if target == "contrast" else None
        pixels = (
            model.kind == "clevr"
            and st.selectbox("By", ("Words and objects", "Pixels"), key="by", bind=URL) == "Pixels"
        )
        # Through the detector, gradients take several seconds and occlusion does not.
        methods = (
            {"Occlusion": "ablation", "Integrated Gradients (slower)": "gradients"}
            if pixels
            else {"Integrated Gradients": "gradients", "Ablation": "ablation"}
        )
        method: Any = methods[
            st.selectbox("Method", methods, key="occlude" if pixels else "method", bind=URL)
        ]
    bar = st.empty()
    attribution = remembered(
        "attribution",
        (trace, target, against, pixels, method),
        lambda: adaptviz.attribute(
            model,
            trace,
            target,
            method=method,
            pixels=pixels,
            against=against,
            progress=lambda share: bar.progress(share, "Explaining every step"),
        ),
    )
    bar.empty()
    return attribution


def _faithful(model: Model, trace: Trace) -> None:
    result = remembered("deletion", trace, lambda: adaptviz.deletion(model, trace))
    agreement = (
        ""
        if result.agreement is None
        else f" Attention and attribution agree on the order at a rank correlation of {result.agreement:.2f}."
    )
    hinted = any(stage.get("hints") for stage in model.card.training)
    caption = "The sooner a curve falls, the better that order finds the objects that matter." + agreement
    chart(
        adaptviz.figures.deletion_figure(result.curves),
        "deletion",
        caption + " This model’s attention had hints from the questions’ programs in training." * hinted,
    )


def _export(traces: list[Trace]) -> None:
    trace = traces[0]
    with st.container(horizontal=True):
        download(
            "Viewer (HTML)",
            lambda: viewer_html(*traces).encode(),
            "steps.html",
            help="One file that works offline.",
        )
        download("Trace", trace.to_bytes, "steps.trace", help="The Open page reads it back, with no model.")
    figures = adaptviz.figures.trace_figures(trace)
    with st.container(horizontal=True, gap=None):
        with st.container(width=350):
            downloads(trace, "steps", ("png", "svg", "pdf", "gif", "csv"), "All steps")
        for shown in step_charts(trace):
            with st.container(width=350):
                downloads(figures[shown.name], shown.name, lead=shown.title)
