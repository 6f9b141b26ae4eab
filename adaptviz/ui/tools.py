"""The step viewer, with the tools that act on its traces. The export holds what the viewer holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from adaptviz.analysis import whatif
from adaptviz.core.capabilities import Differentiable, EditsObjects
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.figures.viewer_state import StepView
from adaptviz.ui import controls, rules, view, what_if
from adaptviz.ui.export_menu import export_menu
from adaptviz.ui.parts import plain, refusals
from adaptviz.ui.step_viewer import step_viewer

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


def workbench(sides: list[Side], asked_again: Callable[[], list[Trace]] | None = None) -> None:
    """One or two sides in the step viewer, with the tools that their models allow.

    `asked_again` gives their traces for a new question, where nothing else on the page depends on that.
    """
    with st.container(horizontal=True, vertical_alignment="center", key="tools"):
        with st.container(horizontal=True, vertical_alignment="center"):
            tool, chosen = _pick_tool(sides)
        export_place = st.container(width="content")
    model, trace = sides[chosen].model, sides[chosen].trace
    shown = StepView.of([side.trace for side in sides])
    with st.container(key="tool-controls"), refusals():
        if model and tool == WHAT_IF:
            shown = _before_and_after(model, trace) or shown
        elif model and tool != STEPS:
            shown = _explained(sides, chosen, tool)
        elif "edits" in view.current():
            st.caption("This is without your edits. What if shows them.")
    # Edits count the objects and pixels of the unedited trace, and the viewer those of its first.
    edits = whatif.possible_edits(model, trace) if model and shown.sides[0].trace is trace else []
    viewer = partial(
        step_viewer,
        on_pick=_pick_object if whatif.Remove in edits else None,
        on_cover=what_if.cover if whatif.Cover in edits and tool == WHAT_IF else None,
        show_question=sides[0].model is None,
    )
    redraw = (lambda: viewer(StepView.of(asked_again()))) if asked_again and tool == STEPS else None
    on_screen = view.follower("q", partial(viewer, shown), redraw)
    with export_place:
        export_menu(on_screen, opened=view.current().get("tool") == EXPORT)


def _before_and_after(model: Model, trace: Trace) -> StepView | None:
    what_if.edit_controls(model, trace)
    if not (after := what_if.edited(model, trace)):
        return None
    st.caption(plain(what_if.caption(trace)))
    return replace(StepView.of([trace, after], ["Before", "After"]), remark=what_if.described(trace))


def _explained(sides: list[Side], chosen: int, tool: str) -> StepView:
    """Why?, or the test of attention, of the chosen side with any edits in place."""
    from adaptviz.ui import why  # Captum loads only when it is needed

    model, traces = sides[chosen].model, [side.trace for side in sides]
    assert model
    titles, remark = [""] * len(sides), ""
    if "edits" in view.current():
        with st.container(horizontal=True, vertical_alignment="center", key="edited"):
            what_if.undo_button()
            if after := what_if.edited(model, traces[chosen]):
                remark = what_if.described(traces[chosen])
                traces[chosen], titles[chosen] = after, "After"
                st.caption(plain(f"{model.name}, with your edits in place: {remark}"), width="stretch")
    attributions: list[Attribution | None] = [None] * len(sides)
    with refusals():
        if tool == WHY:
            attributions[chosen] = why.attribution(model, traces[chosen])
        else:
            why.faithfulness(model, traces[chosen])
    return replace(StepView.of(traces, titles, attributions), remark=remark)


def _pick_object(index: int) -> None:
    view.change({"tool": WHAT_IF, "change": what_if.AN_OBJECT, "object": index})
