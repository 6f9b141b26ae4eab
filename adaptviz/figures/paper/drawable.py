"""What of a Plotly figure we can draw. Anything else is refused by name, never left out."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import plotly.graph_objects as go
from PIL import ImageColor

from adaptviz.errors import InputError
from adaptviz.figures.paper.sheet import legible
from adaptviz.figures.plotly_figures import SOFT_BREAK

T = TypeVar("T")
Color = tuple[float, float, float, float]
DASHES = {
    "solid": "-",
    "dash": "--",
    "dot": ":",
    "dashdot": "-.",
    "longdash": (0, (8, 3)),
    "longdashdot": (0, (8, 3, 1, 3)),
}

# Each lists the properties that are drawn, and those that change only the styling or the screen.
_ANY_MARK = r"type name x y [xy]axis visible opacity showlegend legend\w* hover\w* [xy]hoverformat customdata meta uid ids text textfont cliponaxis zorder"
_ERRORS = r"error_[xy]\.(type|array|arrayminus|symmetric|visible|color|thickness|width)"
_SCATTER = rf"{_ANY_MARK} {_ERRORS} mode orientation fill fillcolor textposition connectgaps line\.(color|dash|width|shape) marker\.(color|size|symbol|opacity|line)"
_PROPERTIES = {
    "scatter": _SCATTER,
    "scattergl": _SCATTER,  # Plotly Express changes to it past 1,000 points
    "bar": rf"{_ANY_MARK} {_ERRORS} orientation width textposition alignmentgroup offsetgroup marker\.(color|opacity|line|cornerradius)",
    "heatmap": rf"{_ANY_MARK} z zmin zmax zmid zsmooth [xy]gap colorscale coloraxis reversescale showscale colorbar texttemplate",
    "layout": r"template title font margin height width autosize legend showlegend hover\w* dragmode clickmode uirevision modebar meta \w+_bgcolor colorway barmode bar(group)?gap shapes annotations "
    r"coloraxis\.(colorscale|autocolorscale|cmin|cmax|cmid|colorbar|showscale) "
    r"[xy]axis\d*\.(title|type|range|rangemode|autorange|dtick|nticks|tick(vals|text|mode|font|angle|s|len|suffix|format)|showticklabels|visible|domain|anchor|side|overlaying|matches|categoryarray|categoryorder|automargin|fixedrange|scaleanchor|constrain|showline|mirror|\w*grid\w*|zeroline\w*|line\w*|hoverformat)",
    "shape": r"type name [xy][01] [xy]ref line fillcolor opacity layer",
    "annotation": r"text name [xy] [xy]ref [xy]anchor [xy]shift a[xy] showarrow arrow\w* font align textangle bgcolor opacity",
}


def refusal(what: str) -> InputError:
    return InputError(
        f"Cannot draw this figure's {what}, and will not leave it out. Plotly's own figure.write_html() keeps it."
    )


def choice(what: str, value: str, known: Mapping[str, T]) -> T:
    if value not in known:
        raise refusal(f"{what} {value!r}")
    return known[value]


def _paths(settings: Mapping[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from (f"{name}.{path}" for path in _paths(value))
        elif not (value is None or (isinstance(value, str) and not value)):
            yield name


def check_drawable(figure: go.Figure) -> None:
    if figure.frames:
        raise refusal("animation frames")
    layout = figure.layout
    parts = [(mark.type, mark) for mark in figure.data] + [("layout", layout)]
    parts += [("shape", shape) for shape in layout.shapes] + [("annotation", a) for a in layout.annotations]
    for kind, part in parts:
        known = choice("mark of type", kind, _PROPERTIES).replace(" ", "|")
        for path in _paths(part.to_plotly_json()):
            if not re.fullmatch(rf"({known})(\..*)?", path):
                raise refusal(f"{kind}.{path}")


def plain(label: object, weight: str = "normal") -> str:
    """A Plotly label without its tags."""
    text = "" if label is None else str(label).replace(SOFT_BREAK, " ").replace("<br>", "\n")
    text = text.replace("<sub>", "_").replace("<sup>", "^")
    return legible(html.unescape(re.sub(r"</?(b|i|em|sub|sup|span)( [^>]*)?>", "", text)), weight)


def color(css: object) -> Color:
    if not isinstance(css, str):
        raise refusal("colours given as numbers")
    if css.startswith("rgb"):
        red, green, blue, *alpha = map(float, re.findall(r"[\d.]+", css))
        return red / 255, green / 255, blue / 255, alpha[0] if alpha else 1.0
    red, green, blue = ImageColor.getrgb(css)[:3]
    return red / 255, green / 255, blue / 255, 1.0
