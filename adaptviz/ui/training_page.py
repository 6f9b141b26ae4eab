"""Training: train a small network here, or follow your own, and see its halting change on one scrubber."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from adaptviz.analysis import stored
from adaptviz.analysis.diagnosis import Finding, diagnose
from adaptviz.core.training_run import TrainingRun
from adaptviz.errors import InputError
from adaptviz.figures import frontier
from adaptviz.figures.training_runs import training_data, training_figures, training_table
from adaptviz.figures.web import stylesheet
from adaptviz.ui import controls, view
from adaptviz.ui.export_menu import export_menu
from adaptviz.ui.lesson import Trainer, trainer
from adaptviz.ui.opened import not_open, own, uploaded
from adaptviz.ui.parts import Waiting, chart, plain, refusals, remembered
from adaptviz.ui.step_viewer import mount

if TYPE_CHECKING:
    from adaptviz.figures.exports import Exportable

MOST_RUNS = 3
PAGE, TABLE = "Everything, as one page", "All numbers, as a table"
_HOW = """with adaptviz.TrainingLogger("mine.run", model, probe, labels, groups) as log:
    for batch in batches:
        ...  # one update
        log.step(loss=loss)

# With Lightning: Trainer(callbacks=[log.callback()])"""


def show() -> None:
    lesson = trainer()
    followed = [run.path for run in own(TrainingRun).values() if run.path]
    seen = _moment(lesson, followed)  # before anything is read, so that no change is missed
    st.markdown(f"**Watch a network learn when to stop.** {lesson.lesson.about} Choose what a step costs it.")
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        _lesson_controls(lesson)
        names = _chosen_names(lesson)
    with refusals():
        with st.container():
            runs, settled = _runs(names, lesson)
            _findings(settled)
        _scrubber_and_export(runs, bar)
    _frontier(lesson)
    with st.expander("Follow your own training"):
        st.code(_HOW, "python", wrap_lines=True)
        view.link(
            "Open",
            "Start with `adaptviz mine.run` to follow it as it is written, or open a finished run →",
            {},
        )
    if followed or lesson.costs("training"):
        _follow(lesson, followed, seen)
    if "runs" not in view.current() and uploaded().keys() & names:
        view.complete({"runs": names})


def _lesson_controls(lesson: Trainer) -> None:
    def if_tried(cost: float) -> view.Changes:
        return {} if lesson.state(cost) == "untried" else _showing(lesson, cost)

    cost = controls.select_slider(
        "Cost of a step",
        "cost",
        lesson.lesson.costs,
        lesson.lesson.first_cost,
        along=if_tried,
        format_func="{:g}".format,
        width=240,
        help="What training charges for each step. PonderNet has no such charge: there, it is the pull towards a prior that stops at once.",
    )
    if lesson.costs("training"):
        st.button("Stop training", "lesson-stop", on_click=lesson.stop)
    else:
        st.button(
            "Train",
            "lesson-train",
            type="primary",
            on_click=lambda: view.change(_showing(lesson, lesson.start(cost))),
        )


def _showing(lesson: Trainer, cost: float) -> view.Changes:
    return {"cost": cost, "runs": list(lesson.runs(cost)), "figure": None}


def _chosen_names(lesson: Trainer) -> list[str]:
    shipped, yours = stored.training_runs(), own(TrainingRun)
    trained = [
        name for cost in lesson.lesson.costs if lesson.state(cost) != "untried" for name in lesson.runs(cost)
    ]
    return controls.multiselect(
        "Runs",
        "runs",
        dict.fromkeys([*shipped, *yours, *trained, *view.current().get_all("runs")]),
        list(yours or shipped)[-2:],
        drops=["figure"],
        max_selections=MOST_RUNS,
        width=560,
    )


def _runs(names: Sequence[str], lesson: Trainer) -> tuple[list[TrainingRun], list[TrainingRun]]:
    """The named runs as they are now, and those of them that are ready to be judged. Says what is amiss."""
    known, runs, settled = stored.training_runs() | own(TrainingRun), [], []
    of_lesson = {
        name: cost for cost in lesson.lesson.costs for name in lesson.runs(cost) if name not in known
    }
    for cost in dict.fromkeys([*lesson.costs("training"), *(of_lesson[n] for n in names if n in of_lesson)]):
        _say_state(lesson, cost)
    for name in names:
        if name in known:
            runs.append(_as_it_is_now(name, known[name]) if name in own(TrainingRun) else known[name])
            settled.append(runs[-1])
        elif name not in of_lesson:
            st.warning(plain(not_open(name)))
        elif (path := lesson.runs(of_lesson[name])[name]).exists():
            runs.append(_read(path, name))
            settled += runs[-1:] * (lesson.state(of_lesson[name]) == "finished")
    waiting = any(lesson.state(of_lesson[name]) == "training" for name in names if name in of_lesson)
    if (
        not runs
        and waiting
        and (start := lesson.folder / "start.run").exists()
        and not lesson.costs("finished")
    ):
        runs = [_read(start)]
    if not runs:
        raise Waiting("" if names else "Press Train, or choose a run.")
    return runs, settled


def _say_state(lesson: Trainer, cost: float) -> None:
    match lesson.state(cost):
        case "untried":
            st.info(f"Nothing has been trained at cost {cost:g} since the app started. Press Train.")
        case "training" if any(path.exists() for path in lesson.runs(cost).values()):
            st.caption(f"Training at cost {cost:g}: the gates are learning when to stop.")
        case "training":
            st.caption(
                f"Training at cost {cost:g}. All methods start from one network, which first learns the task with no gate."
            )
        case "stopped":
            st.caption(f"Training at cost {cost:g} was stopped before its end, so it is not on the frontier.")
        case "failed":
            st.error(plain(f"Training at cost {cost:g} failed. {lesson.failure(cost)}"))


def _as_it_is_now(name: str, run: TrainingRun) -> TrainingRun:
    try:
        return _read(run.path) if run.path else run
    except InputError as error:
        st.warning(plain(f"“{name}” is shown as it was when the app started. {error}"))
        return run


def _version(path: Path) -> tuple[int, int] | None:
    try:
        return path.stat().st_mtime_ns, path.stat().st_size
    except OSError:
        return None


def _read(path: Path, name: str = "") -> TrainingRun:
    return _read_version(path, _version(path), name)


@lru_cache(maxsize=48)
def _read_version(path: Path, version: object, name: str) -> TrainingRun:
    """Once, for all tabs."""
    run = TrainingRun.load(path)
    return replace(run, model=name or run.model)


def _moment(lesson: Trainer, followed: Iterable[Path]) -> object:
    """Changes whenever there is something new to show."""
    training = lesson.costs("training")
    written = [
        lesson.folder / "start.run",
        *(path for cost in training for path in lesson.runs(cost).values()),
    ]
    return training, [_version(path) for path in (*followed, *written)]


@st.fragment(run_every=1)
def _follow(lesson: Trainer, followed: Sequence[Path], seen: object) -> None:
    # The first call is part of the page's own run, which a busy file must not keep from ending.
    if st.session_state.get("training followed") is seen:
        view.from_a_timer()
        if _moment(lesson, followed) != seen:
            st.rerun()
    st.session_state["training followed"] = seen


def _findings(runs: Sequence[TrainingRun]) -> None:
    for run in runs:
        if finding := _gravest(run):
            st.warning(f"**{plain(run.model)}** at its last record, `{finding.kind}`: {plain(finding)}")


@lru_cache(maxsize=48)
def _gravest(run: TrainingRun) -> Finding | None:
    """Only faults of the stop itself: those that a cost can cause."""
    kinds = ("always-first", "collapsed", "stops-too-early", "never-stops", "ignores-input")
    return (
        next((found for found in diagnose(run.evaluation()) if found.kind in kinds), None)
        if run.outputs
        else None
    )


def _scrubber_and_export(runs: Sequence[TrainingRun], bar: Any) -> None:
    data = remembered("training data", runs, lambda: training_data(runs))
    step = mount("training", stylesheet("viewer", "training"), data).get("step")
    update = int(data["updates"][:step][-1]) if step else None
    with bar:
        titles = ["Stops", *["Gates"] * any(side["series"] for side in data["sides"])]
        titles += [*(curve["title"] for curve in data["curves"]), TABLE, PAGE]
        title = controls.select("To export", "figure", titles, width=200)
        export_menu(partial(_exported, runs, title, update), "training")


def _exported(runs: Sequence[TrainingRun], title: str, update: int | None) -> "Exportable":
    if title == PAGE:
        return list(runs)
    return training_table(runs) if title == TABLE else training_figures(runs, update)[title]


def _frontier(lesson: Trainer) -> None:
    finished = [
        _read(path, name) for cost in lesson.costs("finished") for name, path in lesson.runs(cost).items()
    ]
    if finished:
        figure = remembered("lesson frontier", finished, lambda: frontier(finished))
        chart(
            figure,
            "frontier",
            "Every cost that was trained here. Try a higher one, until accuracy collapses.",
        )
