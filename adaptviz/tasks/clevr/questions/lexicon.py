"""CLEVR's words, with the ones that people use instead after the double bar."""

import re

from adaptviz.tasks.clevr.scenes import ATTRIBUTES, VALUES

LEXICON = {
    # Values
    "small": "{small|tiny||small|small|little|smaller|small sized}",
    "large": "{large|big||large|large|big|larger|bigger|huge|large sized}",
    "gray": "{gray||gray|silver|silver|gray colored}",
    "red": "{red||red|red|red|red|red colored}",
    "blue": "{blue||blue|blue|blue|blue colored|dark blue}",
    "green": "{green||green|green|green|green|green colored}",
    "brown": "{brown||brown|brown|brown|tan|bronze|copper}",
    "purple": "{purple||purple|purple|purple|violet|purple colored}",
    "cyan": "{cyan||cyan|teal|teal|aqua|turquoise|light blue|blue green}",
    "yellow": "{yellow||yellow|gold|gold|gold|golden|gold colored}",
    "rubber": "{rubber|matte||matte|matte|rubber|dull|plastic|non {metallic|shiny|reflective|metal}|matte {finish|finished}}",
    "metal": "{metal|metallic|shiny||metallic|metallic|shiny|shiny|reflective|glossy|shiny {metal|metallic}|{non {matte|rubber}|metal|metallic {finish|finished}}}",
    "cube": "{cube|block||cube|cube|square|square|box|square {block|$thing}|cube {shaped |}$thing}",
    "sphere": "{sphere|ball||sphere|ball|ball|circle|round {ball|$thing|$thing}|{spherical|circular|{sphere|ball} shaped} $thing}",
    "cylinder": "{cylinder||cylinder|cylinder|cylinder|cylinder|tube|{cylindrical|cylinder|cylinder shaped} $thing}",
    "thing": "{thing|object||object|object|item|item|shape}",
    "things": "{things|objects||objects|objects|items|items|shapes}",
    "cube_like": "{square|cube shaped|cubed|cubical|cubic|square shaped}",
    "sphere_like": "{round|round|spherical|circular|sphere shaped}",
    "cylinder_like": "{cylindrical|cylinder shaped}",
    # Attributes
    "size": "{size||size|size|size|size|size|height}",
    "color": "{color||color|color|color|color|color|color|shade}",
    "material": "{material||material|material|material|texture|finish|{type|kind} of material}",
    "shape": "{shape||shape|shape|shape|shape|shape|{type|kind} of {shape|object}}",
    "made": "{made of||made of|made from|made out of|composed of}",
    # Relations
    "just": "{directly|just|immediately|directly}",
    "left": "{left of|to the left of|on the left side of||to the left of|on the left of|to the left side of}",
    "right": "{right of|to the right of|on the right side of||to the right of|on the right of|to the right side of}",
    "front": "{in front of||in front of|in front of|in front of|in the front of}",
    "behind": "{behind||behind|behind|behind|behind|in back of}",
    "larger": "{larger|bigger||larger|taller} than",
    "smaller": "{smaller||smaller|smaller|shorter} than",
    "partly": "{ |partially|partly||partially|mostly|slightly}",
    "hidden": "{$partly {hidden|blocked} {by|behind}||{being|} $partly {obscured|blocked|covered|hidden} by|hiding behind}",
    "hiding": "{$partly {hiding|blocking|covering}}",
    "near": "{next to|beside||next to|near|by|close to|touching|adjacent to|right next to|next to}",
    "far": "{farthest|furthest}",
    "between": "{between||between|in between|{located|directly} between}",
    # Filler
    "that": "{that||that|which}",
    "picture": "{picture|image|image|photo|scene|picture|image|group|photograph}",
    "here": "{||in {the|this} $picture|in {the|this} $picture|in {the|this} $picture|here|shown|pictured|present|shown in {the|this} $picture|on the {table|floor|screen}}",
    "seldom_here": "{|| | | |$here}",
    "there": "{are there $here||are {present|shown|visible|pictured|represented|depicted} $here|{do|can} you {see|count|find} $here|are in {the|this} $picture|can be {seen|found}|appear $here|are there {in total|in all|altogether|total}|are here| |in the $picture|{can|do} you see|total are there|are in the $picture}",
    "placed": "{|| | | | |located|positioned|sitting|placed|standing}",
    "how_many": "{how many|what number of||how many|how many|how many|how many total}",
    "of_the": "{|| | |of the|of the|of these}",
    "number": "{number||number|amount|total number|quantity}",
    "what": "{what||what|what|which}",
    "same": "{the same||the same|the same|the same|the exact same|exactly the same|a similar}",
    "polite": "{|| | | | | | | | | | | | | | |please tell me|can you tell me|in {this|the} $picture,|do you know|{of|out of} all the $things $here,}",
}


def _words(*entries: str) -> frozenset[str]:
    return frozenset(word for entry in entries for word in re.findall(r"(?<![$\w])\w+", LEXICON[entry]))


_MODIFIERS = frozenset(("non", "dark", "light", "colored", "sized", "shaped", "finish", "finished"))
_SINGULARS = _words("cube", "sphere", "cylinder", "thing") - _words("sphere_like", "cylinder_like") | {
    "cylinder"
}
COLOR_WORDS = _words(*ATTRIBUTES["color"]) - _MODIFIERS
NOUNS = _SINGULARS | {"boxes"} | {noun + "s" for noun in _SINGULARS}
ADJECTIVES = _words(*VALUES, "cube_like") - NOUNS - _MODIFIERS
DESCRIBING = ADJECTIVES | NOUNS | _MODIFIERS
"""Every word that can stand between "the" and the end of its noun."""
ALIKE = {
    # Which colour or shape is named makes no new form of question. "Shape" is also an attribute's name.
    "<color>": COLOR_WORDS,
    "<adjective>": ADJECTIVES - COLOR_WORDS,
    "<noun>": NOUNS - {"shape", "shapes"},
    "<shown>": frozenset(("present", "shown", "visible", "pictured", "represented", "depicted")),
    "<article>": frozenset(("a", "an", "another")),
    **{f"<{entry}>": _words(entry) for entry in ("picture", "placed", "just", "far", "partly", "that")},
}
"""Words that can stand in for each other."""
