"""Where each family of questions stops, for several models on one colour scale."""

import textwrap
from collections.abc import Sequence

import plotly.graph_objects as go

from adaptviz.analysis.stops import Order, Panel, stops
from adaptviz.core.evaluation import Evaluation
from adaptviz.figures.base import Mark, figure, text
from adaptviz.figures.palette import AMBER, INDIGO, VIOLET

_SHARES = [[0, "rgba(86,110,170,0.05)"], [0.25, "rgba(112,120,224,0.45)"], [1, INDIGO]]
_DIFFERENCES = [[0, VIOLET], [0.5, "rgba(128,128,128,0.05)"], [1, AMBER]]


def _mark(panel: Panel, difference: bool) -> Mark:
    return {
        "type": "heatmap",
        "z": panel.values,
        "x": list(range(1, len(panel.values[0]) + 1)),
        "y": list(range(len(panel.values))),
        "colorscale": _DIFFERENCES if difference else _SHARES,
        "zmin": -100 * difference,
        "zmax": 100,
        "xgap": 1,
        "ygap": 1,
        "text": [["<br>".join(map(text, textwrap.wrap(q or "", 50))) for q in row] for row in panel.examples],
        "hovertemplate": "step %{x}: %{z:.0f}%<br><i>%{text}</i><extra></extra>",
        "colorbar": {
            "title": {"text": "Difference (points)" if difference else "Questions (%)", "side": "right"},
            "thickness": 10,
            "lenmode": "pixels",
            "len": 170,
            "y": 1,
            "yanchor": "top",
        },
    }


def step_heatmaps(
    results: Sequence[Evaluation], *, folded: bool = False, order: Order = "family", difference: bool = False
) -> go.Figure:
    """Families by stopping step. `difference` shows each further model less the first."""
    rows, last, panels = stops(results, folded, order, difference)
    marks, layout, titles = [], {}, []
    for i, panel in enumerate(panels):
        axis, left = f"{i + 1 if i else ''}", i / len(panels)
        marks.append(_mark(panel, difference) | {"xaxis": f"x{axis}", "showscale": not i})
        layout[f"xaxis{axis}"] = {
            "domain": [left, left + 0.95 / len(panels)],
            "side": "top",
            "range": [0.5, last + 0.5],
            "dtick": 1 + last * len(panels) // 30,
            "tickangle": 0,
            "ticks": "",
            "showgrid": False,
            "anchor": "y",
        }
        titles.append(
            {
                "text": f"<b>{text(panel.model)}</b><br>{text(panel.detail)}",
                "x": left + 0.475 / len(panels),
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
        "ticktext": [text(textwrap.shorten(row, 44, placeholder="…")) for row in rows],
        "range": [len(rows) - 0.5, -0.5],
        "tickfont": {"size": 11},
        "showgrid": False,
    }
    built = figure(
        "The step at which each kind of question stops",
        marks,
        layout.pop("xaxis"),
        y,
        130 + max(180, len(rows) * (14 if len(rows) > 30 else 22)),
        annotations=titles,
        margin={"l": 10, "r": 10, "t": 110, "b": 10},
        **layout,
    )
    return built.update_layout(title={"y": 1, "yanchor": "top", "pad": {"t": 8}})
