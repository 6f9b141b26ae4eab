"""The step heatmaps as data for `web/heatmap.js`, which the app and the offline page both mount."""

from typing import Any

from adaptviz.analysis.estimates import amount
from adaptviz.analysis.grouping import ROW_NAMES
from adaptviz.analysis.measures import left_out_of_cost
from adaptviz.analysis.series import distinct_names
from adaptviz.analysis.stops import Stops
from adaptviz.figures.compare import cost_by_step
from adaptviz.figures.palette import AMBER, INDIGO, NEUTRAL, VIOLET


def heatmap_data(table: Stops, cost: bool = False) -> dict[str, Any]:
    """With `cost`, columns are labelled with what a stop there has cost."""
    firsts, names = [seeds[0] for seeds in table.runs], distinct_names(table.runs)
    left_out = dict.fromkeys(part for run in firsts for part in left_out_of_cost(run) if cost)
    panels = [
        panel._asdict()
        | {
            "color": firsts[panel.place].rule.color,
            "costs": cost and [amount(each) for each in cost_by_step(firsts[panel.place])],
            "score": "as at the last step" if firsts[panel.place].accuracy is None else "right",
        }
        for panel in table.panels
    ]
    return {
        "rows": table.rows,
        "columns": table.columns,
        "panels": panels,
        "difference": table.difference,
        "first": names[0],
        "differing": [
            f"{names[1]} minus {names[0]}: {table.differing[row]}" if row in table.differing else ""
            for row in table.rows
        ],
        "noun": ROW_NAMES[table.by][0],
        "unit": firsts[0].details.get("cost_unit", ""),
        "uncounted": ", nor ".join(left_out),
        "colors": [VIOLET, AMBER if table.difference else INDIGO, NEUTRAL],
    }
