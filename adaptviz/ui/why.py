"""The tools that ask what an answer rests on: attribution, and the test of attention by deletion."""

import streamlit as st

import adaptviz
from adaptviz.analysis.attribution import Attribution, Method, Target, attribute, methods
from adaptviz.analysis.faithfulness import deletion
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.ui import controls
from adaptviz.ui.parts import Waiting, chart, remembered

_PARTS = {"words": "Words and objects", "pixels": "Pixels"}
_METHODS = "Integrated Gradients adds up gradients from an empty input to this one. Ablation and occlusion leave out one part at a time."


def _pick_method(trace: Trace, offered: dict[str, tuple[Method, ...]]) -> tuple[bool, Method]:
    """Whether to explain by pixels, and how."""
    parts = [_PARTS[part] for part in offered]
    words = "Words and objects" if trace.objects else "Words"
    by = parts[0]
    if len(parts) > 1:
        by = controls.select("By", "by", parts, format_func=lambda by: by if by == "Pixels" else words)
    pixels = by == "Pixels"
    names: dict[str, Method] = {"Integrated Gradients": "gradients", "Ablation": "ablation"}
    key = "method"
    if pixels and len(parts) > 1:
        # Through a whole perception, gradients take several seconds and occlusion does not.
        key, names = "occlude", {"Occlusion": "ablation", "Integrated Gradients (slower)": "gradients"}
    usable = [name for name, method in names.items() if method in offered["pixels" if pixels else "words"]]
    shown = {"Ablation": "Occlusion"} if pixels else {}
    name = controls.select(
        "Method", key, usable, format_func=lambda name: shown.get(name, name), help=_METHODS
    )
    return pixels, names[name]


def attribution(model: Model, trace: Trace) -> Attribution:
    """Show the controls, and return the credit that they ask for."""
    offered = methods(model, trace)
    if not offered:
        raise Waiting("This trace has no words and no picture to give credit to.")
    targets: dict[str, Target] = {"The answer": "answer"}
    if len(trace.probabilities) > 1:
        targets["One answer against another"] = "contrast"
    if trace.gate_logits is not None:
        targets["Going on or stopping"] = "halting"
    with st.container(horizontal=True):
        target, against = targets[controls.select("Explain", "explain", targets, drops=["against"])], None
        if target == "contrast":
            chances = trace.probabilities
            rivals = sorted((a for a in chances if a != trace.answer), key=lambda a: -chances[a])
            against = controls.select("Against", "against", rivals)
        pixels, method = _pick_method(trace, offered)
    bar = st.empty()
    credit = remembered(
        "attribution",
        (trace, target, against, pixels, method),
        lambda: attribute(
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
    return credit


def faithfulness(model: Model, trace: Trace) -> None:
    """The answer's probability as objects are taken away, in three orders."""
    result = remembered("deletion", trace, lambda: deletion(model, trace))
    caption = "The sooner a curve falls, the better that order finds the objects that matter."
    if result.agreement is not None:
        caption += (
            f" Attention and attribution agree on the order at a rank correlation of {result.agreement:.2f}."
        )
    if model.card and any(stage.get("hints") for stage in model.card.training):
        caption += " In training, this model was shown where to look."
    chart(adaptviz.figures.deletion_figure(result.curves), "deletion", caption)
