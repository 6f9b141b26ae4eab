"""Open: your own traces, evaluations, training runs and models."""

import streamlit as st

from adaptviz.core.evaluation import Evaluation
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.core.training_run import TrainingRun
from adaptviz.tasks.opening import open_file
from adaptviz.ui import controls, model_lookup, opened, rules, uploads, view
from adaptviz.ui.model_lookup import NO_OTHER
from adaptviz.ui.opened import COMMAND_LINE, own
from adaptviz.ui.parts import Panes, Waiting, panes, plain, refusals
from adaptviz.ui.tools import Side, under_chosen_rules, workbench

_EXAMPLE = """import adaptviz

# logits: [steps, classes]. gate_logits: [steps]. Attention and words are optional.
trace = adaptviz.Trace(logits, gate_logits, rule=adaptviz.PonderNet(), model="mine")
trace.save("mine.trace")

adaptviz.Evaluation.from_traces(many_traces).save("mine.parquet")"""


def show() -> None:
    page = panes()
    with page.inputs:
        uploads.drop_zone(
            "Open traces, evaluations or checkpoints, or training runs", _take, accept_multiple_files=True
        )
    with page.notices:
        _notices()
        for name, thing in own(object).items():
            _listed(name, thing)
    with page.main, refusals():
        if own(Trace) or "trace" in view.current():
            _traces(page)
        elif not own(object):
            st.markdown(
                "A **trace** is the record of one example’s steps, and an **evaluation** that of many. "
                "Save a trace under Export on the Ask page, or an evaluation with `adaptviz evaluate --save`. "
                "Any model that works in steps can make both:"
            )
            st.code(_EXAMPLE, None, wrap_lines=True)  # Streamlit's syntax colours are too faint
    if opened.uploaded():
        view.complete({"files": _named_files()})


def _named_files() -> list[str]:
    """The view names this tab's files, so that a reload can say which are gone."""
    return list(dict.fromkeys([*view.current().get_all("files"), *opened.uploaded()]))


def _take(file_name: str, content: bytes) -> view.Changes:
    name, now = opened.add(file_name, open_file(content)), view.current()
    changes: dict[str, view.Value] = {"files": _named_files()}
    if name in own(Trace) and name not in (now.get("trace"), now.get("versus")):
        changes |= dict.fromkeys(rules.keys()) | {"trace": name}
    return changes


def _close(name: str) -> None:
    opened.uploaded().pop(name, None)
    now = view.current()
    changes: dict[str, view.Value] = {"files": [n for n in now.get_all("files") if n != name] or None}
    for key, prefix in (("trace", ""), ("versus", "versus-")):
        if now.get(key) == name:
            changes |= dict.fromkeys([key, *rules.keys(prefix)])
    view.change(changes)


def _notices() -> None:
    for reason in COMMAND_LINE.skipped:
        st.warning(plain(reason))
    now = view.current()
    for name in now.get_all("files"):
        if name not in own(object) and name not in (now.get("trace"), now.get("versus")):
            st.warning(plain(opened.not_open(name)))


def _listed(name: str, thing: object) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if isinstance(thing, Model):
            page = model_lookup.page_of(thing)
            label = (
                f"{name}: a model of {thing.max_steps} steps, under {thing.rule.label}. Use it in {page} →"
            )
            view.link(page, plain(label), {"model": name})
        elif isinstance(thing, Evaluation):
            label = f"{name}: {len(thing.table):,} examples, {thing.mean_steps:.2f} mean steps. See it in Compare →"
            view.link("Compare", plain(label), {"questions": "Your evaluations", "yours": [name]})
        elif isinstance(thing, TrainingRun):
            label = f"{name}: a run of {int(thing.updates[-1]):,} updates. See it in Training →"
            view.link("Training", plain(label), {"runs": [name]})
        elif name in opened.uploaded():
            st.caption(plain(f"{name}: a trace."), width="content")
        if name in opened.uploaded():
            st.button("× Close", f"close-{name}", on_click=_close, args=[name], type="tertiary")


def _traces(page: Panes) -> None:
    traces = own(Trace)
    with page.settings:
        first = controls.select(
            "Trace", "trace", model_lookup.with_wanted("trace", list(traces)), drops=rules.keys()
        )
        others = model_lookup.with_wanted("versus", [NO_OTHER, *traces])
        second = controls.select("Side by side with", "versus", others, drops=rules.keys("versus-"))
    names = [first] if second == NO_OTHER else [first, second]
    if missing := [name for name in names if name not in traces]:
        raise Waiting(" ".join(map(opened.not_open, missing)))
    with page.settings:
        sides = under_chosen_rules([Side(traces[name]) for name in names])
    workbench(sides)
