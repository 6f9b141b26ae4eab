"""The page that holds the step viewer. The app, exports and notebooks share its scripts."""

import html
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from adaptviz.core.trace import Trace
from adaptviz.figures.viewer_data import data_url as data_url
from adaptviz.figures.viewer_data import viewer_data
from adaptviz.figures.viewer_state import StepView
from adaptviz.figures.web import linked, stylesheet

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution


def view_html(view: StepView) -> str:
    """The view as one page that works offline, and that is not allowed to fetch anything."""
    position = None if view.position is None else view.position + 1
    state = {"step": view.step, "flip": view.flip, "position": position, "costs": int(view.cost)}
    options = {
        "showQuestion": True,
        "state": state,
    }
    data = json.dumps(viewer_data(view), separators=(",", ":")).replace("<", "\\u003c")
    title = [view.sides[0].trace.question[:80], ", ".join(side.name for side in view.sides), "adaptviz"]
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{html.escape(" · ".join(filter(None, title)))}</title>
<style>:root {{ color-scheme: light dark; background: Canvas; }} body {{ margin: 0 auto; padding: 12px; max-width: 1400px; }}
{stylesheet("viewer")}</style></head>
<body><main id="viewer"></main>
<script type="module">{linked("viewer.js")}
mountViewer(document.getElementById("viewer"), {data}, {{ ...{json.dumps(options)}, fit: window === top }});
const fit = () => window.frameElement?.style.setProperty("height", `${{document.body.offsetHeight + 4}}px`);
new ResizeObserver(fit).observe(document.body);
</script></body></html>
"""


def viewer_html(*traces: Trace, attribution: "Attribution | None" = None, titles: Sequence[str] = ()) -> str:
    """The traces side by side on one offline page. The attribution belongs to the first."""
    return view_html(StepView.of(traces, titles, [attribution]))


def notebook_html(trace: Trace) -> str:
    """The page in a frame, which keeps the notebook's styles and keys apart from ours."""
    return f'<iframe title="Reasoning steps" style="width: 100%; height: 760px; border: 0" srcdoc="{html.escape(viewer_html(trace))}"></iframe>'
