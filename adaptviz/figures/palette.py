"""One colour for each method everywhere, from Okabe and Ito's set for colour-blind readers."""

from collections.abc import Sequence
from typing import NamedTuple

from adaptviz.halting import Rule

METHODS = {"dact": "#1F83C9", "act": "#D55E00", "pondernet": "#009E73", "fixed": "#85888E"}
OTHER_RULE = "#CC79A7"
NEUTRAL = "#85888E"
AMBER, VIOLET = "#E69F00", "#8662E0"
"""For and against, in attributions and differences."""
INDIGO = "#6A5CF0"
"""The step heatmaps."""
SERIES = (AMBER, VIOLET, "#56B4E9", OTHER_RULE, NEUTRAL)
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_MARKERS = ("square-open", "circle-open", "diamond-open", "triangle-up-open", "cross", "star")


class Look(NamedTuple):
    """What tells one model's marks from another's, also in grey."""

    color: str
    dash: str = "solid"
    marker: str = "circle"


def looks(rules: Sequence[Rule]) -> list[Look]:
    """Each with its method's colour, and a shade, dash and marker that none of its siblings has."""
    colors, found = [rule.color for rule in rules], []
    for i, rule in enumerate(rules):
        earlier, pairs = colors[:i].count(rule.color), max(1, colors.count(rule.color) // 2)
        # The first keeps the colour itself; the others go lighter and darker in turn.
        share = (0.4 if earlier % 2 else -0.4) * ((earlier + 1) // 2) / pairs
        marker = _MARKERS[(earlier - 1) % len(_MARKERS)] if earlier else rule.symbol
        found.append(Look(shade(rule.color, share), DASHES[earlier % len(DASHES)], marker))
    return found


def method_color(rule_name: str) -> str:
    return METHODS.get(rule_name, OTHER_RULE)


def rgb(color: str) -> tuple[int, int, int]:
    return int(color[1:3], 16), int(color[3:5], 16), int(color[5:7], 16)


def faded(color: str, opacity: float) -> str:
    """For the low end of a scale. It fades into the page, so more stands out on a dark page as on a light one."""
    return f"rgba({','.join(map(str, rgb(color)))},{opacity:g})"


def shade(color: str, share: float) -> str:
    """Towards white for a share above 0, and towards black below."""
    return "#" + "".join(f"{round(c + abs(share) * (255 * (share > 0) - c)):02X}" for c in rgb(color))
