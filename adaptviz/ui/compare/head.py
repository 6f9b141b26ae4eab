"""What stands above every view: how the first two models differ, how each was trained, and their faults."""

from functools import lru_cache, partial

import streamlit as st

from adaptviz.analysis.comparison import FamilyDifference, Verdict
from adaptviz.analysis.diagnosis import Finding, diagnose
from adaptviz.analysis.grouping import Grouping, groupings, of_whole_examples
from adaptviz.analysis.measures import Paired
from adaptviz.analysis.stops import typical_example, verdict_on
from adaptviz.errors import InputError
from adaptviz.ui import view
from adaptviz.ui.compare.examples import case, dialog, example_list, open_list
from adaptviz.ui.compare.selection import MOST_RUNS, Entry, Selection
from adaptviz.ui.parts import plain

LINKED_FAMILIES = 2
diagnosed = lru_cache(maxsize=MOST_RUNS)(diagnose)
_typical = lru_cache(maxsize=64)(typical_example)


def chosen_grouping(selection: Selection) -> Grouping:
    """What the heatmaps' rows are. The verdict's families follow them."""
    ways, now = groupings(selection.runs), view.current()
    wanted = now.get("rows", "group" if now.get("fold").lower() == "true" else "")  # as older links say it
    return next((way for way in ways if way == wanted), ways[0])


def pair_verdict(selection: Selection) -> Verdict:
    """On the first two models."""
    first, second = selection.entries[:2]
    return verdict_on(first.runs, second.runs, chosen_grouping(selection))


def verdict(selection: Selection) -> None:
    """One sentence on the first two models, and the families in which they differ."""
    if len(selection.entries) < 2:
        st.markdown(_alone(selection.entries[0]))
        return
    try:
        found = pair_verdict(selection)
    except InputError as error:
        st.markdown(f"**No verdict.** {plain(error)}")
        return
    lead = "Of the first two: " if len(selection.entries) > 2 else ""
    st.markdown(f"{lead}**{plain(found.finding)},** {plain(found.conditions)}.")
    if selection.cost and found.cost:
        st.markdown(plain(found.cost_finding))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="differing"):
        tally, found = _where(selection, found)
        clear = [family for family in found.families if family.clear][:LINKED_FAMILIES]
        offer = " See both on:" if clear else " See both on the widest gap, which may be chance:"
        if tally:
            st.markdown(plain(tally + (offer if found.families else "")), width="content")
        for family in clear or found.families[:1]:
            label = f"{'◆ ' * family.clear}{plain(family.family)}: {plain(family)} **→**"
            link_to_both(selection, family, label, by=found.by)


def _where(selection: Selection, found: Verdict) -> tuple[str, Verdict]:
    """A difference that is too slight to show in any one family may show in their groups."""
    if (
        found.by == "family"
        and "group" in groupings(selection.runs)
        and not any(f.clear for f in found.families)
    ):
        first, second = selection.entries[:2]
        grouped = verdict_on(first.runs, second.runs, "group")
        if any(group.clear for group in grouped.families):
            return f"{found.tally} Taken together, {grouped.tally}", grouped
    return found.tally, found


def link_to_both(
    selection: Selection,
    family: FamilyDifference,
    label: str,
    width: str = "content",
    by: Grouping | None = None,
) -> None:
    """To the first two models, side by side on a typical example of this family. `by` says what kind it is."""
    first, second = selection.entries[:2]
    by = by or chosen_grouping(selection)
    example = _typical(
        first.first, second.first, by if of_whole_examples(selection.runs, by) else "family", family
    )
    view.link(
        "Ask", label, {"case": case(first.name, first.first, example), "beside": second.name}, width=width
    )


def _alone(entry: Entry) -> str:
    paired = Paired.of(entry.runs)
    steps, score = paired.estimate("steps"), paired.score
    scored = f", and has {paired.estimate(score).brief}" if score else ""
    return f"**{plain(f'{entry.title} takes {steps.brief}{scored}')},** {plain(steps.conditions)}\\. Intervals are 95%."


def training(selection: Selection) -> None:
    """How each model was trained, where its evaluation says."""
    lines: dict[str, list[str]] = {}
    for entry in selection.entries:
        if line := entry.first.details.get("training"):
            lines.setdefault(line, []).append(entry.title)
    if lines:
        st.caption(
            "  \n".join(f"**{plain(', '.join(titles))}:** {plain(line)}" for line, titles in lines.items())
        )


def findings(selection: Selection) -> None:
    """A line for each fault, and one for the models that have none."""
    healthy, unchecked = [], dict[str, list[str]]()
    for entry in selection.entries:
        by_kind: dict[str, list[tuple[int, Finding]]] = {}
        for seed, run in enumerate(entry.runs):
            for finding in diagnosed(run):
                by_kind.setdefault(finding.kind, []).append((seed, finding))
        for kind, found in by_kind.items():
            if kind == "unchecked":
                unchecked.setdefault(found[0][1].message, []).append(entry.title)
            else:
                _line(entry, *found[0], len(found))
        if not by_kind:
            healthy.append(entry.title)
    notes = [f"No fault found in how these stop: {', '.join(healthy)}."] if healthy else []
    notes += [f"{', '.join(names)}: {message}" for message, names in unchecked.items()]
    if notes:
        st.caption(plain(" ".join(notes)))


def _line(entry: Entry, seed: int, finding: Finding, seeds: int) -> None:
    key, title = f"{entry.name}:{finding.kind}", entry.title
    if len(entry.runs) > 1:
        title += f", in {seeds} of {len(entry.runs)} seeds{', such as this one' if seeds > 1 else ''}"
    icon = ":gray[:material/info:]" if finding.avoided else ":orange[:material/warning:]"
    with st.container(horizontal=True, vertical_alignment="center", gap=None):
        st.markdown(f"{icon} **{plain(title)}:** {plain(finding.message)}", width="stretch")
        st.button(
            "What to try →", f"finding-{key}", on_click=open_list, args=[{"finding": key}], type="tertiary"
        )
    if view.current().get("finding") == key:
        dialog("What to try", partial(_details, entry, seed, finding))


def _details(entry: Entry, seed: int, finding: Finding) -> None:
    run = entry.runs[seed]
    st.markdown(f"**{plain(entry.title)}, {plain(finding.kind)}.** {plain(finding.message)}")
    st.info(plain(finding.advice))
    st.caption("Examples that show it. Click one to see its steps.")
    rows = run.table.iloc[finding.examples].assign(example=finding.examples)
    example_list([(entry.sources[seed], run)], rows, key="listed-finding")
