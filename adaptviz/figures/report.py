"""A comparison, or training runs, as one offline page: the verdict, the heatmaps and the frontier.

A click on a cell opens some of its examples in the viewer. The page says what it left out to stay small.
"""

import html
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import pandas as pd

from adaptviz.analysis.estimates import counted
from adaptviz.analysis.grouping import Grouping, groupings
from adaptviz.analysis.measures import Paired, estimate
from adaptviz.analysis.series import distinct_names
from adaptviz.analysis.stops import Stops, stops, verdict_on
from adaptviz.chart import Chart, Series
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.pictures import Picture
from adaptviz.core.trace import Trace
from adaptviz.core.training_run import TrainingRun
from adaptviz.errors import InputError
from adaptviz.figures import web, wording
from adaptviz.figures.axes import chart_data, numbered_axis
from adaptviz.figures.frontiers import frontier_chart
from adaptviz.figures.heatmaps import heatmap_data
from adaptviz.figures.training_runs import training_data
from adaptviz.figures.viewer import viewer_data
from adaptviz.figures.viewer_state import StepView
from adaptviz.halting import Fixed

Json = dict[str, Any]
Models = Sequence[Sequence[Evaluation]]
"""The seeds of each."""
MOST_PANELS, PER_CELL, PICTURE_SIDE = 4, 3, 360
MOST_REPLAYED = 200_000
"""Of an evaluation with more answers, the frontier has its own stop alone, which is quick."""


class Budget(NamedTuple):
    """Of the whole traces that a page holds. Other examples have only each step's guess."""

    traces: int
    megabytes: float


FILE, NOTEBOOK = Budget(240, 5), Budget(40, 0.8)


def report_html(
    models: Models, runs: Sequence[TrainingRun] = (), *, cost: bool = False, budget: Budget = FILE
) -> str:
    """With `runs`, `models` are their probes at the last record, and the page ends with the whole training."""
    shown, names = [tuple(seeds) for seeds in models[:MOST_PANELS]], distinct_names(models)
    by = groupings([run for seeds in shown for run in seeds])[0]
    table = stops(shown, by, "family", False, settles=len(shown) <= 2)
    examples = _Examples(table, budget)
    frontier, no_frontier = _frontier(models, cost)
    left_out = [*table.notes, *examples.notes(), no_frontier]
    if len(models) > len(shown):
        left_out.append(
            f"Only the first {MOST_PANELS} have a heatmap and a verdict; not {', '.join(names[MOST_PANELS:])}."
        )
    if len(runs) > MOST_PANELS:
        left_out.append(f"Training is shown for the first {MOST_PANELS} of {len(runs)} runs.")
    data = {
        "heatmap": heatmap_data(table, cost),
        "cells": examples.cells,
        "examples": web.deflated(examples.listed),
        "frontier": frontier,
        "training": training_data(runs[:MOST_PANELS]) if runs else None,
    }
    title = " against ".join(names) if len(names) < 3 else f"{len(names)} models"
    body = f"""<main class="report"><h1>{html.escape(title)}{", at the end of training" if runs else ""}</h1>
{_tagged("p class='finding'", _findings(shown, by))}
{_tagged("p class='aside'", _about(shown))}
<h2>Where the stops fall</h2><div id="heatmap"></div>
<div id="frontier"></div>{"<h2>During training</h2>" if runs else ""}<div id="training"></div>
<h2>What this page leaves out</h2><ul>{_tagged("li", left_out)}</ul></main>"""
    call = f"mountReport(document.querySelector('main'), {web.as_script(data)});"
    return web.page(title, body, ("viewer", "training", "heatmap", "report"), "report.js", call)


def notebook_html(thing: Evaluation | TrainingRun) -> str:
    """A smaller page, in a frame."""
    models, runs = ([[thing]], []) if isinstance(thing, Evaluation) else ([[thing.evaluation()]], [thing])
    return web.framed(report_html(models, runs, budget=NOTEBOOK), "Where the stops fall")


def _tagged(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{html.escape(text)}</{tag.split()[0]}>" for text in texts if text)


def _findings(models: Sequence[tuple[Evaluation, ...]], by: Grouping) -> list[str]:
    """Each further model against the first, or the figures of one alone."""
    if len(models) == 1:
        score = Paired.of(models[0]).score
        steps = estimate(models[0], "steps")
        return [f"{estimate(models[0], score).brief}, in {steps}." if score else f"{steps}."]
    found = []
    for other in models[1:]:
        try:
            verdict = verdict_on(models[0], other, by)
            found.append(f"{verdict} {verdict.where}")
        except InputError as refusal:
            found.append(str(refusal))
    return found


def _about(models: Models) -> list[str]:
    lines = []
    for name, (first, *_) in zip(distinct_names(models), models, strict=True):
        said = [first.details.get("training", ""), *first.details.get("warnings", ())]
        lines.append(f"{name}: {' '.join(said).strip()}" if any(said) else "")
    return lines


def _frontier(models: Models, cost: bool) -> tuple[Json | None, str]:
    """The chart, or why there is none. One model alone is set against itself, stopped at each step."""
    results = [run for seeds in models for run in seeds]
    if len(models) == 1 and all(run.signals and len(run.answered) <= MOST_REPLAYED for run in results):
        depths = range(results[0].max_steps, 0, -(1 + results[0].max_steps // 13))
        results += [run.replay(Fixed(threshold=depth)) for run in models[0] for depth in depths]
    try:
        return chart_data(frontier_chart(results, cost=cost)), ""
    except InputError as refusal:
        return None, f"There is no frontier. {refusal}"


class _Examples:
    """A few examples of every cell. The fullest cells get whole traces first, while the budget lasts."""

    def __init__(self, table: Stops, budget: Budget) -> None:
        self.table, self.traces_left, self.bytes_left = table, budget.traces, budget.megabytes * 1e6
        self.right = [[run.right.to_numpy(bool, na_value=False) for run in seeds] for seeds in table.runs]
        self.listed: list[Json] = []
        self.cells: dict[str, Json] = {}
        """By "place at row stop", with the row's number: how many it counts, and its examples in `listed`."""
        self.whole, self.shrunk = 0, False
        known: dict[tuple[int, ...], int] = {}
        cells = sorted(self._cells(), key=lambda cell: -cell[1])
        for turn in zip_longest(*(chosen for _, _, chosen in cells)):
            for (key, count, _), example in zip(cells, turn, strict=True):
                if example is not None:
                    if example[:3] not in known:
                        known[example[:3]] = len(self.listed)
                        self.listed.append(self._example(*example[:3]))
                    cell = self.cells.setdefault(key, {"count": count, "examples": []})
                    cell["examples"].append((known[example[:3]], example[3]))

    def _cells(self) -> Iterator[tuple[str, int, list[tuple[int, ...]]]]:
        """Each cell's key, its count, and (place, run, example, position) of its usual and its rarer outcome in turn."""
        rows, width = {row: y for y, row in enumerate(self.table.rows)}, self.table.columns[0][1]
        for place, at, *_ in self.table.panels:
            every = self.table.tables[place]
            shown = every[every["row"].isin(rows)]
            found = shown[["run", "example", "position"]].to_numpy(int)
            wrong = (shown["right"] == 0).to_numpy(bool, na_value=False)
            first = (shown[at].to_numpy(int) - 1) // width * width + 1
            cells: dict[Any, Any] = shown.groupby([shown["row"].to_numpy(), first]).indices
            for (row, stop), members in cells.items():
                usual, rarer = sorted(
                    [members[~wrong[members]], members[wrong[members]]], key=len, reverse=True
                )
                chosen = [*usual[:1], *rarer[:1], *usual[1:PER_CELL]][:PER_CELL]
                yield (
                    f"{place} {at} {rows[row]} {stop}",
                    len(members),
                    [(place, *found[i].tolist()) for i in chosen],
                )

    def _example(self, place: int, seed: int, number: int) -> Json:
        run = self.table.runs[place][seed]
        row = (
            run.table[name].iat[number] for name in ("question", "prediction", "answer", "steps", "max_steps")
        )
        text, answer, label, stop, last = (None if pd.isna(value) else str(value) for value in row)
        outcome = f"stopped at step {stop} of {last}"
        if label is not None:
            outcome += (
                " · right"
                if self.right[place][seed][number]
                else f" · should be {wording.opening(label, 40)}"
            )
        seeds = len(self.table.runs[place])
        which = f" · seed {seed + 1} of {seeds}" if seeds > 1 else ""
        return {
            "text": wording.opening(text or f"Example {number + 1}", 200),
            "outcome": f"{wording.opening(answer or '', 40)} · {outcome}{which}",
            "view": self._whole(run, number) or _outline(run, number, text or "", answer or "", outcome),
        }

    def _whole(self, run: Evaluation, number: int) -> Json | None:
        if not run.has_traces or self.traces_left <= 0 or self.bytes_left <= 0:
            return None
        trace = self._with_small_picture(run.trace(number))
        view, self.whole = viewer_data(StepView.of([trace])), self.whole + 1
        self.traces_left -= 1 + len(trace.positions) // 20  # each position has its own charts
        self.bytes_left -= len(web.deflated(view))
        return view

    def _with_small_picture(self, trace: Trace) -> Trace:
        if not trace.picture or max(trace.picture.image.size) <= PICTURE_SIDE:
            return trace
        self.shrunk, image = True, trace.picture.image.copy()
        image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
        return trace.replace(picture=Picture(image, trace.picture.size))

    def notes(self) -> list[str]:
        total = sum(len(run.table) for seeds in self.table.runs for run in seeds)
        outlines = sum(example["view"] is not None for example in self.listed) - self.whole
        said = [
            f"The heatmaps count all {total:,} results, and the page holds {len(self.listed):,} of them: "
            f"at most {PER_CELL} of each cell, with a right and a wrong one where it has both."
        ]
        if outlines:
            kept = all(run.has_traces for seeds in self.table.runs for run in seeds)
            why = "to keep the page small" if kept else "as no more was kept, or to keep the page small"
            said.append(
                f"For {counted(outlines, 'example')} it has only each step’s guess and confidence, {why}."
            )
        if closed := len(self.listed) - self.whole - outlines:
            said.append(
                f"It lists {counted(closed, 'example')} without the steps, which were not kept or did not fit."
            )
        return said + [f"Pictures are reduced to {PICTURE_SIDE} pixels."] * self.shrunk


def _outline(run: Evaluation, number: int, text: str, answer: str, detail: str) -> Json | None:
    """A view of what an evaluation knows of an example without its trace."""
    if not run.signals or run.positions is not None:
        return None
    last, stop = (int(run.table[name].iat[number]) for name in ("max_steps", "steps"))
    line = Series("confidence", run.signals["confidence"][number, :last].tolist(), "line", run.rule.color)
    caption = "The probability of each step’s own guess, which the strip above names."
    note = "The page has no more of this example: not its picture, attention, gate or doubts."
    side = {
        "name": run.model,
        "model": run.model,
        "rule": run.rule.label,
        "color": run.rule.color,
        "question": text,
        "steps": last,
        "stop": stop,
        "endings": {stop - 1: wording.Headline(wording.readable(answer), detail, [], [note])._asdict()},
        "guesses": [wording.readable(run.answers[i]) for i in run.signals["guess"][number, :last]],
        "differences": [],
        "stepAxis": numbered_axis(last)._asdict(),
        "charts": [chart_data(Chart("confidence", "How sure each step is", caption, [line]))],
    }
    return {"sides": [side]}
