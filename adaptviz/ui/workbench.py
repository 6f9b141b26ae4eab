"""The step viewer, with the tools that act on its traces. The export holds what the viewer holds."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import streamlit as st

from adaptviz.analysis import whatif
from adaptviz.core.capabilities import Differentiable, EditsObjects
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.ui import controls, edit_controls, rules, view
from adaptviz.ui.components import step_viewer
from adaptviz.ui.export_menu import export_menu
from adaptviz.ui.parts import plain, refusals

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution

STEPS, WHY, WHAT_IF, FAITHFUL, EXPORT = "Steps", "Why?", "What if", "Is attention faithful?", "Export"
_EXPLANATIONS = {
    STEPS: "A step is one round of thought. Drag the slider, or press ← and →.",
    WHY: "Attribution: how much each part of the input moved the answer.",
    WHAT_IF: "Change the input or the stop, and run the model again.",
    FAITHFUL: "Do the objects that it looks at really decide its answer?",
}


@dataclass(frozen=True)
class Side:
    """One trace on screen. Without its model it can be viewed and exported, but not run again."""

    trace: Trace
    model: Model | None = None


def under_chosen_rules(sides: list[Side]) -> list[Side]:
    """Offer each side its own choice of stopping rule."""
    pickers = [("Stopping rule", ""), ("The second’s stopping rule", "versus-")]
    return [
        replace(s, trace=rules.replayed(s.trace, *picker)) for s, picker in zip(sides, pickers, strict=False)
    ]


def _tools(side: Side) -> list[str]:
    if side.model is None:
        return [STEPS]
    tools = [STEPS, WHAT_IF] if side.trace.positions else [STEPS, WHY, WHAT_IF]
    # As `faithfulness.can_delete` asks, which cannot be loaded without Captum.
    if isinstance(side.model, EditsObjects) and isinstance(side.model, Differentiable) and side.trace.objects:
        tools.append(FAITHFUL)
    return tools


def _pick_tool(sides: list[Side]) -> tuple[str, int]:
    """The tool, and the place of the side that it acts on."""

    def model_name(number: int) -> str:
        return f"{number}: {plain(sides[number - 1].trace.model)}"

    tool = controls.tabs("Tool", "tool", _tools(sides[0]), formerly={EXPORT: STEPS})
    able = [number for number, side in enumerate(sides, 1) if tool in _tools(side)]
    if tool != STEPS and len(able) > 1:
        return tool, controls.tabs(
            "Of which model", "side", able, drops=["against"], format_func=model_name
        ) - 1
    st.caption(_EXPLANATIONS[tool], width="stretch")
    return tool, 0


def workbench(sides: list[Side]) -> None:
    """One or two sides, with the tools that their models allow."""
    with st.container(horizontal=True, vertical_alignment="center", key="tools"):
        with st.container(horizontal=True, vertical_alignment="center"):
            tool, chosen = _pick_tool(sides)
        export_place = st.container(width="content")
    model, trace = sides[chosen].model, sides[chosen].trace
    traces, titles = [side.trace for side in sides], []
    attributions: list[Attribution | None] = [None] * len(sides)
    with st.container(key="tool-controls"), refusals():
        if model and tool == WHAT_IF and (after := edit_controls.edited(model, trace)):
            traces, titles, attributions = [trace, after], ["Before", "After"], [None, None]
        elif model and tool in (WHY, FAITHFUL):
            from adaptviz.ui import why  # Captum loads only when it is needed

            if tool == WHY:
                attributions[chosen] = why.attribution(model, trace)
            else:
                why.faithfulness(model, trace)
    edits = whatif.possible_edits(model, trace) if model else []
    shown = step_viewer(
        traces,
        titles,
        attributions,
        on_pick=_pick_object if whatif.Remove in edits else None,
        on_cover=edit_controls.cover if whatif.Cover in edits and tool == WHAT_IF else None,
        show_question=sides[0].model is None,
    )
    if titles:
        shown = replace(shown, remark=edit_controls.described(trace))
    with export_place:
        export_menu(shown, opened=view.current().get("tool") == EXPORT)


def _pick_object(index: int) -> None:
    view.change({"tool": WHAT_IF, "change": edit_controls.AN_OBJECT, "object": index})
