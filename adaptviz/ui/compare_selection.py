"""Which evaluations the Compare page shows: shipped ones, the user's own, or both."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import streamlit as st

from adaptviz.analysis import stored
from adaptviz.analysis.stops import distinct_names
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_table import natural_key
from adaptviz.core.task import Comparison
from adaptviz.errors import InputError
from adaptviz.figures.measures import can_show_cost
from adaptviz.tasks import registry
from adaptviz.ui import controls, example, opened, view
from adaptviz.ui.compare_examples import LIST_KEYS
from adaptviz.ui.parts import Waiting, plain

MOST_MODELS = 6
YOURS = Comparison(title="Your evaluations", key="yours", first=(), data="")
_ABOUT_THE_MODELS = ("of", "replay", "loss", *LIST_KEYS)
_ABOUT_THE_SET = ("rows", "fold", "sort", "all", "cost", *_ABOUT_THE_MODELS)


@dataclass(frozen=True)
class Selection:
    """What the pickers at the top of the page say."""

    comparison: Comparison
    chosen: dict[str, Evaluation]
    """By the name that links use."""
    cost: bool
    """Whether cost stands in for steps."""

    @property
    def results(self) -> list[Evaluation]:
        return list(self.chosen.values())

    @property
    def titles(self) -> dict[str, str]:
        """What the figures call each, by its name: its model, told apart from any other of that name."""
        return dict(zip(self.chosen, distinct_names(self.results), strict=True))

    def whole_set(self) -> list[Evaluation]:
        """The chosen evaluations, and all the others of their set."""
        others = [name for name in names_in(self.comparison) if name not in self.chosen]
        return [*self.results, *(load(name, self.comparison) for name in others)]


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=natural_key)


def names_in(comparison: Comparison) -> list[str]:
    """The evaluations of one set."""
    if comparison is YOURS:
        return _in_order(opened.own(Evaluation))
    return _in_order(name for name in stored.evaluation_names() if name.startswith(f"{comparison.key}-"))


def shipped_sets() -> list[Comparison]:
    """Those that have evaluations."""
    return [comparison for comparison in registry.comparisons().values() if names_in(comparison)]


@lru_cache(maxsize=64)
def _shipped(name: str, families: range | None) -> Evaluation:
    result = stored.evaluation(name)
    return result.select(result.table["family"].isin(map(str, families))) if families else result


def load(name: str, comparison: Comparison) -> Evaluation:
    """One of the user's, whole, or a shipped one with only this set's families."""
    if name not in stored.evaluation_names():
        return opened.own(Evaluation)[name]
    return _shipped(name, comparison.families if name in names_in(comparison) else None)


def pick() -> Selection:
    """The pickers, and what is missing of what the view names."""
    with st.container(horizontal=True, vertical_alignment="center", key="pickers"):
        comparison = _pick_set()
        names = _pick_models(comparison)
        here = [name for name in names if name in opened.own(Evaluation) or name in stored.evaluation_names()]
        chosen = {name: load(name, comparison) for name in here}
        countable = can_show_cost(list(chosen.values()))
        cost = controls.toggle(
            "Show cost",
            "cost",
            disabled=not countable and view.current().get("cost") != "true",
            help="Counted arithmetic in place of steps, exit heads included. All the chosen evaluations need costs, in one unit.",
        )
    for name in names:
        if name not in chosen:
            st.warning(plain(f"The evaluation {opened.not_open(name)}"))
    if not chosen:
        raise Waiting("Pick a model, or open an evaluation on the Open page.")
    if cost and not countable:
        st.warning("These evaluations do not all have costs in one unit, so steps are shown.")
    return Selection(comparison, _with_questions(chosen), cost and countable)


def _pick_set() -> Comparison:
    sets = {comparison.title: comparison for comparison in shipped_sets()}
    now = view.current()
    if names_in(YOURS) or YOURS.key in now or now.get("questions") == YOURS.title:
        sets = {YOURS.title: YOURS} | sets
    named = next((title for title, comparison in sets.items() if comparison.key in now), None)

    def fitting(title: str) -> dict[str, view.Value]:
        return {"view": None} if now.get("view") == "Attention" and not sets[title].attention else {}

    title = controls.select(
        "Examples",
        "questions",
        sets,
        named,
        drops=_ABOUT_THE_SET,
        along=fitting,
        width=230,
        label_visibility="collapsed",
    )
    return sets[title]


def _pick_models(comparison: Comparison) -> list[str]:
    """A name that is missing stays chosen, so that no other model stands in for it."""
    members, key = names_in(comparison), comparison.key
    first = [name for name in comparison.first if name in members] or members[:3]
    if comparison is YOURS and key not in view.current() and set(first) & set(opened.uploaded()):
        # A reload loses uploads, and can say so only if the view names them.
        view.complete({"questions": YOURS.title, key: first})
    others = _in_order(stored.evaluation_names()) if comparison is YOURS else names_in(YOURS)
    wanted = {name: registry.current_name(name) for name in view.current().get_all(key)}
    return controls.multiselect(
        "Models",
        key,
        dict.fromkeys([*members, *others, *wanted.values()]),
        first,
        drops=_ABOUT_THE_MODELS,
        formerly=wanted,
        max_selections=MOST_MODELS,
        placeholder="Pick models",
        label_visibility="collapsed",
    )


def _with_questions(chosen: dict[str, Evaluation]) -> dict[str, Evaluation]:
    """Where shipped evaluations hold only ids, offer to read the questions from the user's folder."""
    needing = next((c for c in shipped_sets() if c.folder and set(names_in(c)) & set(chosen)), None)
    if needing is None:
        return chosen
    with st.container(horizontal=True, vertical_alignment="center"):
        example.folder_control(width=230, label_visibility="collapsed", placeholder="Data folder")
        st.caption(plain(needing.folder), width="stretch")
    if not needing.questions:
        return chosen

    def read_from(folder: Path) -> dict[str, Evaluation]:
        names = set(names_in(needing)) & set(chosen)
        return chosen | {name: _read(chosen[name], needing, folder) for name in names}

    if typed := example.typed_folder():
        try:
            return read_from(typed)
        except InputError as error:
            st.warning(plain(error))
    for folder in opened.COMMAND_LINE.folders:
        with suppress(InputError):  # it may be a folder of evaluations
            return read_from(folder)
    return chosen


@lru_cache(maxsize=2 * MOST_MODELS)
def _read(result: Evaluation, comparison: Comparison, folder: Path) -> Evaluation:
    texts = comparison.questions(folder) if comparison.questions else {}
    questions = result.table["scene"].astype(object).map(texts.get)
    if questions.isna().all():
        raise InputError(f"{folder} has none of the examples that {result.model} was evaluated on.")
    return replace(result, table=result.table.assign(question=questions))
