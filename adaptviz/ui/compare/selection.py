"""Which evaluations the Compare page shows: shipped ones, the user's own, or both, with their seeds pooled."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from adaptviz.analysis import stored
from adaptviz.analysis.measures import can_show_cost, shared_rows
from adaptviz.analysis.series import distinct_names, series
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.evaluation_table import natural_key
from adaptviz.core.task import Comparison
from adaptviz.errors import InputError
from adaptviz.tasks import registry
from adaptviz.ui import controls, data_folder, opened, view
from adaptviz.ui.compare.examples import LIST_KEYS
from adaptviz.ui.parts import Waiting, plain

MOST_MODELS, MOST_RUNS = 6, 40
YOURS = Comparison(title="Your evaluations", key="yours", first=(), data="")
_ABOUT_THE_MODELS = ("of", "replay", "loss", "pool", *LIST_KEYS)
_ABOUT_THE_SET = ("rows", "fold", "sort", "all", "cost", *_ABOUT_THE_MODELS)


@dataclass(frozen=True)
class Entry:
    """One model on the page: an evaluation for each of its seeds."""

    title: str
    """What the page and its figures call it, and no other."""
    runs: tuple[Evaluation, ...]
    sources: tuple[str, ...]
    """Each run's name in links."""
    shipped: bool

    @property
    def name(self) -> str:
        return self.sources[0]

    @property
    def first(self) -> Evaluation:
        return self.runs[0]


@dataclass(frozen=True)
class Selection:
    """What the pickers at the top of the page say."""

    comparison: Comparison
    entries: Sequence[Entry]
    cost: bool
    """Whether cost stands in for steps."""

    @property
    def runs(self) -> list[Evaluation]:
        return [run for entry in self.entries for run in entry.runs]

    def whole_set(self) -> list[Entry]:
        """The chosen models, and all the others of their set that have some of the same examples."""
        chosen = {source for entry in self.entries for source in entry.sources}
        others = [
            name for name in names_in(self.comparison) if not chosen & {name, *stored.set_ups().get(name, ())}
        ]
        taken = [entry.title for entry in self.entries]
        with st.spinner("Opening the set’s other models"):
            found = _entries(_pooled(others), self.comparison, taken)
        return [*self.entries, *(e for e in found if shared_rows([self.entries[0].first, e.first]).size)]


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=natural_key)


def names_in(comparison: Comparison) -> list[str]:
    """The user's files, or the shipped set-ups of one set."""
    if comparison is YOURS:
        return _in_order(opened.own(Evaluation))
    return _in_order(name for name, seeds in stored.set_ups().items() if _belongs(seeds[0], comparison))


def _belongs(name: str, comparison: Comparison) -> bool:
    """Whether this shipped evaluation has any of the set's examples."""
    if not name.startswith(f"{comparison.key}-"):
        return False
    return not comparison.families or not stored.families(name).isdisjoint(map(str, comparison.families))


def shipped_sets() -> list[Comparison]:
    """Those that have evaluations."""
    return [comparison for comparison in registry.comparisons().values() if names_in(comparison)]


def pick(row: DeltaGenerator) -> Selection:
    """The pickers in this row, and under it what is missing of what the view names."""
    with row:
        comparison = _pick_set()
        names = _pick_models(comparison)
        known = {*opened.own(Evaluation), *stored.evaluation_names(), *stored.set_ups()}
        groups = _pick_pooling(_pooled([name for name in names if name in known]))
        entries = _entries(groups[:MOST_MODELS], comparison)
        countable = can_show_cost([run for entry in entries for run in entry.runs])
        cost = controls.toggle(
            "Show cost",
            "cost",
            disabled=not countable and not controls.is_on("cost"),
            help="Counted arithmetic in place of steps, exit heads included. All the chosen evaluations need costs, in one unit.",
        )
    for name in names:
        if name not in known:
            st.warning(plain(f"The evaluation {opened.not_open(name)}"))
    if not entries:
        raise Waiting("Pick a model, or open an evaluation on the Open page.")
    if len(groups) > MOST_MODELS:
        st.warning(f"Only the first {MOST_MODELS} of these {len(groups)} fit side by side.")
    if cost and not countable:
        st.warning("These evaluations do not all have costs in one unit, so steps are shown.")
    return Selection(comparison, _with_questions(entries), cost and countable)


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
    if comparison is YOURS:
        first = [name for seeds in _pooled(members)[:3] for name in seeds][:MOST_RUNS]
        if key not in view.current() and set(first) & set(opened.uploaded()):
            # A reload loses uploads, and can say so only if the view names them.
            view.complete({"questions": YOURS.title, key: first})
    others = _in_order(stored.set_ups()) if comparison is YOURS else names_in(YOURS)
    wanted = {name: registry.current_name(name) for name in view.current().get_all(key)}
    return controls.multiselect(
        "Models",
        key,
        dict.fromkeys([*members, *others, *wanted.values()]),
        first,
        drops=_ABOUT_THE_MODELS,
        formerly=wanted,
        max_selections=MOST_RUNS,
        placeholder="Pick models",
        label_visibility="collapsed",
    )


def _pooled(names: Sequence[str]) -> list[tuple[str, ...]]:
    """The runs' names, with the seeds of each set-up together."""
    own, shipped = opened.own(Evaluation), stored.set_ups()
    yours = _seeds_among(tuple((name, own[name]) for name in names if name in own))
    groups = {name: seeds for seeds in yours for name in seeds}
    return list(dict.fromkeys(groups.get(name) or tuple(shipped.get(name, [name])) for name in names))


@lru_cache(maxsize=4)
def _seeds_among(named: tuple[tuple[str, Evaluation], ...]) -> list[tuple[str, ...]]:
    names = {run: name for name, run in named}
    found = [tuple(names[run] for run in seeds) for seeds in series(list(names))]
    return found + [(name,) for name, _ in named if name not in names.values()]


def _pick_pooling(groups: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Runs that look like seeds of one set-up may be a user's before and after, so alone they stay apart."""
    if all(len(seeds) == 1 for seeds in groups):
        return groups
    pooled = controls.toggle(
        "Pool seeds",
        "pool",
        len(groups) > 1 or groups[0][0] not in opened.own(Evaluation),
        drops=["of", *LIST_KEYS],
        help="Runs with the same rule and examples, whose names differ only in a number, count as seeds of one model.",
    )
    return groups if pooled else [(name,) for seeds in groups for name in seeds]


def _entries(
    groups: Sequence[tuple[str, ...]], comparison: Comparison, taken: Sequence[str] = ()
) -> list[Entry]:
    own = opened.own(Evaluation)
    yours = [group for group in groups if group[0] in own]
    titles = dict(zip(yours, _titles(yours, taken), strict=True))
    return [
        Entry(titles[group], tuple(_shown(own[name], titles[group]) for name in group), group, shipped=False)
        if group in titles
        else _shipped_entry(group, comparison)
        for group in groups
    ]


def _titles(groups: Sequence[tuple[str, ...]], taken: Sequence[str]) -> list[str]:
    """A user's model by its name, with its rule or its file where that is another's too."""
    own = opened.own(Evaluation)
    runs = [[own[name] for name in group] for group in groups]
    files = [re.sub(r" \(yours,? ?(\d*)\)$", r" \1", group[0]).strip() for group in groups]
    names = distinct_names(runs, files)
    in_use = {*taken, *stored.set_ups(), *stored.evaluation_names()}
    return [f"{name} (yours)" if name in in_use else name for name in names]


def shipped_entry(name: str, comparison: Comparison) -> Entry:
    """A shipped set-up, with all of its seeds."""
    return _shipped_entry(tuple(stored.set_ups()[name]), comparison)


def _shipped_entry(sources: tuple[str, ...], comparison: Comparison) -> Entry:
    title = stored.set_up_of(sources[0]) if len(sources) > 1 else sources[0]
    of_the_set = comparison if _belongs(sources[0], comparison) else None
    return Entry(
        title, tuple(_shown(stored.evaluation(name), title, of_the_set) for name in sources), sources, True
    )


@lru_cache(maxsize=256)
def _shown(run: Evaluation, title: str, comparison: Comparison | None = None) -> Evaluation:
    """Under the page's title, by which figures also know its seeds, and with only the set's families."""
    if comparison and comparison.families:
        run = run.select(run.table["family"].isin(map(str, comparison.families)))
    data = comparison.data.rstrip(".") if comparison else run.data
    return replace(run, model=title, data=data, details=run.details | {"series": title})


def _with_questions(entries: list[Entry]) -> list[Entry]:
    """Where shipped evaluations hold only ids, offer to read the questions from the user's folder."""

    def in_set(entry: Entry, comparison: Comparison) -> bool:
        return entry.shipped and _belongs(entry.name, comparison)

    needing = next((c for c in shipped_sets() if c.folder and any(in_set(e, c) for e in entries)), None)
    if needing is None:
        return entries
    with st.container(horizontal=True, vertical_alignment="center"):
        data_folder.control(width=230, label_visibility="collapsed", placeholder="Data folder")
        st.caption(plain(needing.folder), width="stretch")
    if not needing.questions:
        return entries

    def read_from(folder: Path) -> list[Entry]:
        return [
            replace(entry, runs=tuple(_read(run, needing, folder) for run in entry.runs))
            if in_set(entry, needing)
            else entry
            for entry in entries
        ]

    if typed := data_folder.typed():
        try:
            return read_from(typed)
        except InputError as error:
            st.warning(plain(error))
    for folder in opened.COMMAND_LINE.folders:
        with suppress(InputError):  # it may be a folder of evaluations
            return read_from(folder)
    return entries


@lru_cache(maxsize=MOST_RUNS)
def _read(result: Evaluation, comparison: Comparison, folder: Path) -> Evaluation:
    texts = comparison.questions(folder) if comparison.questions else {}
    questions = result.table["scene"].astype(object).map(texts.get)
    if questions.isna().all():
        raise InputError(f"{folder} has none of the examples that {result.model} was evaluated on.")
    return replace(result, table=result.table.assign(question=questions))
