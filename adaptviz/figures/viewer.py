"""The step viewer's data, and the page that holds it. The app, exports and notebooks share both."""

import base64
import hashlib
import html
import io
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import torch
from PIL import Image
from torch import Tensor

from adaptviz.core.trace import Trace
from adaptviz.figures import overlay
from adaptviz.figures.palette import AMBER, VIOLET, method_color, rgb
from adaptviz.figures.steps import step_charts
from adaptviz.halting import PonderNet

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution

DRAWS = 3000
_SIDE = 900


@cache
def script(parts: tuple[str, ...] = ("dom", "picture", "charts", "panel", "viewer")) -> str:
    return "\n".join((files("adaptviz.figures") / "web" / f"{name}.js").read_text("utf-8") for name in parts)


@cache
def stylesheet() -> str:
    return (files("adaptviz.figures") / "web" / "viewer.css").read_text("utf-8")


def _numbers(values: Tensor | None) -> Any:
    return None if values is None else values.double().round(decimals=4).tolist()


def data_url(image: Image.Image) -> str:
    kind = "jpeg" if image.mode == "RGB" and max(image.size) > 128 else "png"
    image.save(file := io.BytesIO(), kind, quality=92, subsampling=0)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _picture(trace: Trace) -> dict[str, Any] | None:
    small = trace.picture and max(trace.picture.image.size) <= _SIDE
    image = trace.picture.image if trace.picture and small else overlay.backdrop(trace, _SIDE)
    if image is None:
        return None
    return {
        "url": data_url(image),
        "size": trace.picture.size if trace.picture else image.size,
        "dim": overlay.DIM,
    }


def _credit(attribution: "Attribution") -> dict[str, Any]:
    maps = []
    for heat in () if attribution.pixels is None else attribution.pixels:
        share = heat / heat.abs().flatten().quantile(0.995).clamp(min=1e-9)
        colors = torch.where(share[..., None] > 0, torch.tensor(rgb(AMBER)), torch.tensor(rgb(VIOLET)))
        maps.append(
            data_url(
                Image.fromarray(
                    torch.cat([colors, 235 * share.abs().clamp(max=1)[..., None]], -1).byte().numpy()
                )
            )
        )
    return {
        "title": attribution.title,
        "poles": attribution.poles,
        "colors": [VIOLET, AMBER],
        "method": "Integrated Gradients" if attribution.method == "gradients" else "Ablation",
        **{name: _numbers(getattr(attribution, name)) for name in ("change", "error", "words", "objects")},
        "attributes": {name: _numbers(credit) for name, credit in attribution.attributes.items()},
        "maps": maps,
        "frame": attribution.frame,
    }


def _draws(trace: Trace) -> list[int] | None:
    """Where PonderNet stops under further coins, for the viewer to reveal."""
    if not isinstance(trace.rule, PonderNet) or trace.rule.decide != "draw" or trace.gate_logits is None:
        return None
    gates = trace.gate_logits.expand(DRAWS, -1)
    return trace.rule.replay(
        torch.zeros(*gates.shape, 1), gates, trace.key + 1 + torch.arange(DRAWS)
    ).steps.tolist()


def _panel(trace: Trace, title: str, attribution: "Attribution | None") -> dict[str, Any]:
    return {
        "title": title,
        "model": trace.model,
        "rule": trace.rule.label,
        "color": method_color(trace.rule.name),
        "question": trace.question,
        "answer": trace.answer,
        "confidence": trace.probabilities[trace.answer],
        "label": trace.label,
        "guesses": [trace.answers[i] for i in trace.curves["answer"].argmax(-1)],
        "stop": trace.steps,
        "forced": trace.stop_at is not None,
        "warnings": trace.warnings,
        "words": trace.words,
        "wordAttention": _numbers(trace.word_attention),
        "picture": _picture(trace),
        "objects": [
            {"name": o.name, "outline": o.outline, "confidence": o.confidence} for o in trace.objects
        ],
        "order": overlay.paint_order(trace),
        "solid": overlay.is_solid(trace),
        "attention": _numbers(trace.image_attention),
        "light": _numbers(overlay.light(trace)),
        "matches": _numbers(trace.matches),
        "charts": [
            chart._asdict() | {"series": [s._asdict() for s in chart.series]} for chart in step_charts(trace)
        ],
        "draws": _draws(trace),
        "credit": _credit(attribution) if attribution else None,
    }


def viewer_data(
    traces: Sequence[Trace], titles: Sequence[str] = (), attribution: "Attribution | None" = None
) -> dict[str, Any]:
    """One or two traces on one scrubber. The attribution belongs to the first."""
    panels = [
        _panel(trace, titles[i] if titles else "", None if i else attribution)
        for i, trace in enumerate(traces)
    ]
    identity = hashlib.sha1(traces[0].logits.numpy().tobytes()).hexdigest()
    return {"id": identity, "panels": panels}


def viewer_html(*traces: Trace, attribution: "Attribution | None" = None, titles: Sequence[str] = ()) -> str:
    """The viewer as one page that works offline, and that is not allowed to fetch anything."""
    data = json.dumps(viewer_data(traces, titles, attribution)).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{html.escape(traces[0].question or traces[0].model)} · adaptviz</title>
<style>:root {{ color-scheme: light dark; }} body {{ margin: 0 auto; padding: 16px; max-width: 1280px; }}
{stylesheet()}</style></head>
<body><div id="viewer"></div>
<script type="module">{script()}
mountViewer(document.getElementById("viewer"), {data}, {{ showQuestion: true }});
const fit = () => window.frameElement?.style.setProperty("height", `${{document.body.offsetHeight + 4}}px`);
new ResizeObserver(fit).observe(document.body);
</script></body></html>
"""


def notebook_html(trace: Trace) -> str:
    return f'<iframe title="Reasoning steps" style="width: 100%; height: 760px; border: 0" srcdoc="{html.escape(viewer_html(trace))}"></iframe>'
