"""Where each family of questions stops, for several models on one colour scale."""

import textwrap
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd
import plotly.graph_objects as go

from adaptviz.analysis.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.figures.base import Mark, figure, text
from adaptviz.figures.palette import AMBER, VIOLET

Order = Literal["family", "length", "steps"]
MOST_ROWS = 160
_SHARES = [[0, "rgba(86,110,170,0.05)"], [0.25, "rgba(112,120,224,0.45)"], [1, "#5B4BE0"]]
_DIFFERENCES = [[0, VIOLET], [0.5, "rgba(128,128,128,0.05)"], [1, AMBER]]


def row_labels(result: Evaluation, folded: bool) -> "pd.Series[str]":
    """The heatmap row that each question belongs to."""
    family, name, group = (result.table[column].fillna("") for column in ("family", "family_name", "group"))
    labels = (family + " " + name.where(name != family, "")).str.strip()
    labels = group.str.replace("_", " ").where(group != "", labels) if folded else labels
    return labels.where(labels != "", "all questions")


def _rows(results: Sequence[Evaluation], folded: bool, order: Order) -> list[str]:
    table = pd.concat(
        [r.table[["family", "program_length", "steps"]].assign(row=row_labels(r, folded)) for r in results]
    )
    table["key"] = table["family"].fillna("").str.rjust(6, "0")
    rows = table.groupby("row").agg(
        family=("key", "min"),
        length=("program_length", "mean"),
        steps=("steps", "mean"),
        size=("steps", "size"),
    )
    return list(rows.nlargest(MOST_ROWS, "size").sort_values([order, "family"]).index)


def _shares(
    result: Evaluation, folded: bool, rows: list[str], last: int
) -> tuple[pd.DataFrame, dict[Any, str]]:
    """[rows, steps]: the percentage of each row's questions that stop there; and one of them."""
    cells = result.table.assign(row=row_labels(result, folded)).groupby(["row", "steps"])["question"]
    counts = cells.size().unstack().reindex(index=rows, columns=range(1, last + 1)).fillna(0)
    return 100 * counts.div(counts.sum(axis=1), axis=0), cells.first().fillna("").to_dict()


def step_heatmaps(
    results: Sequence[Evaluation], *, folded: bool = False, order: Order = "family", difference: bool = False
) -> go.Figure:
    """Families by stopping step. `difference` shows each further model less the first.

    A point's `customdata` is its model's place in `results`, its row's label and its step.
    """
    if len(results) < 1 + difference:
        raise InputError("A difference needs two models." if difference else "Pick a model.")
    rows, last = _rows(results, folded, order), max(r.max_steps for r in results)
    tables, labels = (
        [_shares(r, folded, rows, last) for r in results],
        [text(textwrap.shorten(row, 44, placeholder="…")) for row in rows],
    )
    shown, marks, layout, titles = range(int(difference), len(results)), list[Mark](), {}, []
    for panel, i in enumerate(shown):
        shares, examples = tables[i]
        values = shares - tables[0][0] if difference else shares
        axis, left = f"x{panel + 1 if panel else ''}", panel / len(shown)
        scale = (
            {"colorscale": _DIFFERENCES, "zmin": -100} if difference else {"colorscale": _SHARES, "zmin": 0}
        )
        bar = {
            "title": {"text": "Difference (points)" if difference else "Questions (%)", "side": "right"},
            "thickness": 10,
            "lenmode": "pixels",
            "len": 170,
            "y": 1,
            "yanchor": "top",
        }
        marks.append(
            {
                "type": "heatmap",
                "z": values.round(1).to_numpy().tolist(),
                "x": list(values.columns),
                "y": list(range(len(rows))),
                "xaxis": axis,
                "zmax": 100,
                "xgap": 1,
                "ygap": 1,
                "hoverinfo": "skip",
                "showscale": not panel,
                "colorbar": bar,
                **scale,
            }
        )
        # Heatmaps report no clicks, so each filled cell has an unseen point over it.
        grid = values.to_numpy()
        cells = [
            (y, step) for y, row in enumerate(rows) for step in range(1, last + 1) if (row, step) in examples
        ]
        hover = [
            f"{text(rows[y])}<br>step {step}: {grid[y, step - 1]:{'+' * difference}.0f}%<br><i>{'<br>'.join(map(text, textwrap.wrap(examples[rows[y], step][:300], 50)))}</i>"
            for y, step in cells
        ]
        marks.append(
            {
                "type": "scatter",
                "mode": "markers",
                "meta": "unseen",
                "x": [step for _, step in cells],
                "y": [y for y, _ in cells],
                "xaxis": axis,
                "marker": {"symbol": "square", "size": 13, "color": "rgba(0,0,0,0)"},
                "customdata": [[i, rows[y], step] for y, step in cells],
                "hovertext": hover,
                "hoverinfo": "text",
                "showlegend": False,
            }
        )
        layout[f"xaxis{axis[1:]}"] = {
            "domain": [left, left + 0.95 / len(shown)],
            "side": "top",
            "range": [0.5, last + 0.5],
            "dtick": 1 + last // 13,
            "tickangle": 0,
            "ticks": "",
            "showgrid": False,
            "fixedrange": True,
            "anchor": "y",
        }
        detail = f"less {text(results[0].model)}" if difference else f"{results[i].mean_steps:.1f} mean steps"
        titles.append(
            {
                "text": f"<b>{text(results[i].model)}</b><br>{detail}",
                "x": left + 0.475 / len(shown),
                "xref": "paper",
                "xanchor": "center",
                "y": 1,
                "yref": "paper",
                "yanchor": "bottom",
                "yshift": 24,
                "showarrow": False,
            }
        )
    y = {
        "tickvals": list(range(len(rows))),
        "ticktext": labels,
        "range": [len(rows) - 0.5, -0.5],
        "tickfont": {"size": 11},
        "showgrid": False,
        "fixedrange": True,
    }
    height = 130 + max(180, len(rows) * (14 if len(rows) > 30 else 22))
    title = {
        "text": "The step at which each kind of question stops",
        "font": {"size": 16},
        "x": 0,
        "y": 1,
        "yanchor": "top",
        "pad": {"t": 8, "l": 6},
    }
    built = figure(
        "",
        marks,
        layout.pop("xaxis"),
        y,
        height,
        annotations=titles,
        margin={"l": 10, "r": 10, "t": 110, "b": 10},
        hovermode="closest",
        dragmode=False,
        **layout,
    )
    return built.update_layout(title=title)
