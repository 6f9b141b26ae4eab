"""Open: your own traces, evaluations and checkpoints."""

from dataclasses import replace

import streamlit as st

from adaptviz.core.evaluation import Evaluation
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.tasks.opening import open_file
from adaptviz.ui.pages import pages
from adaptviz.ui.parts import own, plain, rule_picker
from adaptviz.ui.workbench import workbench

MOST_FILES = 12
_EXAMPLE = """import adaptviz

# logits: [steps, classes]. gate_logits: [steps]. Attention and words are optional.
trace = adaptviz.Trace(logits, gate_logits, rule=adaptviz.PonderNet(), model="mine")
trace.save("mine.trace")

adaptviz.Evaluation.from_traces(many_traces).save("mine.parquet")"""


def show() -> None:
    st.file_uploader(
        "Open traces, evaluations or checkpoints", accept_multiple_files=True, key="files", on_change=_take
    )
    with st.container():
        for refused in st.session_state.get("refused files", ()):
            st.error(plain(refused))
        _models_and_evaluations()
    if traces := own(Trace):
        _traces(traces)
    elif not st.session_state.get("own"):
        st.markdown(
            "Save a trace under **Export** on the Ask page, or an evaluation with `adaptviz evaluate --save`. Any model that works in steps can make both:"
        )
        st.code(_EXAMPLE, "python")


def _take() -> None:
    """Files stay open in this tab, also on the other pages. The oldest make room for new ones."""
    opened, seen, refused = st.session_state.get("own", {}), st.session_state.get("seen files", set()), []
    for file in st.session_state["files"]:
        if file.file_id in seen:
            continue
        try:
            thing, name = open_file(file.getvalue()), f"{file.name} (yours)"
        except InputError as error:
            refused.append(f"{file.name}: {error}")
            continue
        if isinstance(thing, Evaluation) and any(
            r.model == thing.model for key, r in own(Evaluation).items() if key != name
        ):
            thing = replace(thing, model=f"{thing.model} ({file.name})")
        opened.pop(name, None)
        opened[name] = thing
        st.session_state["own"] = opened = dict(list(opened.items())[-MOST_FILES:])
        seen.add(file.file_id)
    st.session_state["seen files"], st.session_state["refused files"] = seen, refused


def _models_and_evaluations() -> None:
    for name, model in own(Model).items():
        page, key = ("Digits", "network") if model.kind == "digits" else ("Ask", "model")
        st.page_link(
            pages()[page],
            label=plain(f"{name}: a {model.rule.label} model of {model.max_steps} steps. Use it in {page} →"),
            query_params={key: name},
        )
    for name, result in own(Evaluation).items():
        st.page_link(
            pages()["Compare"],
            label=plain(
                f"{name}: {len(result.table):,} examples, {result.mean_steps:.2f} mean steps. See it in Compare →"
            ),
        )


def _traces(traces: dict[str, Trace]) -> None:
    first, second, third = st.columns(3)
    trace = traces[first.selectbox("Trace", reversed(list(traces)))]
    other = second.selectbox("Side by side with", traces, None, placeholder="Nothing")
    with third:
        rule = rule_picker(trace.rule, len(trace.logits))
    workbench(
        None,
        trace if rule == trace.rule else trace.replace(rule=rule, stop_at=None),
        traces[other] if other else None,
    )
